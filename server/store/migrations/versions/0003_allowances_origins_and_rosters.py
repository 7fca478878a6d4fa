"""The time allowed for drawing a question, and who and what made each version of a bank."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, column in (
        ("sessions", sa.Column("on_page", sa.Boolean(), nullable=False, server_default=sa.false())),
        ("sessions", sa.Column("allowance_seconds", sa.Double())),
        ("answers", sa.Column("allowance_seconds", sa.Double())),
        ("bank_versions", sa.Column("origin", sa.JSON(none_as_null=True))),
    ):
        op.add_column(table, column)
