"""The time allowed for drawing a question, the origins of banks' versions and jobs, and rosters."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, column in (
        ("sessions", sa.Column("on_page", sa.Boolean(), nullable=False, server_default=sa.false())),
        ("sessions", sa.Column("allowance_seconds", sa.Double())),
        ("sessions", sa.Column("attributes", sa.JSON(none_as_null=True))),
        ("sessions", sa.Column("roster_number", sa.Integer())),
        ("sessions", sa.Column("listed_percent", sa.Double())),
        ("answers", sa.Column("allowance_seconds", sa.Double())),
        ("bank_versions", sa.Column("origin", sa.JSON(none_as_null=True))),
        ("jobs", sa.Column("interface", sa.Text(), nullable=False, server_default="api")),
    ):
        op.add_column(table, column)
    op.create_table(
        "rosters",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("owner_digest", sa.Text()),
        sa.Column("headers", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.PrimaryKeyConstraint("number", name="pk_rosters"),
        sa.UniqueConstraint("id", name="uq_rosters_id"),
    )
    op.create_index(
        "ix_rosters_owner_digest_test_number", "rosters", ["owner_digest", "test", "number"]
    )
    op.create_table(
        "roster_rows",
        sa.Column("roster_number", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("session_number", sa.Integer(), nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("has_link", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("roster_number", "position", name="pk_roster_rows"),
        sa.ForeignKeyConstraint(
            ["roster_number"], ["rosters.number"], name="fk_roster_rows_roster_number"
        ),
        sa.ForeignKeyConstraint(
            ["session_number"], ["sessions.number"], name="fk_roster_rows_session_number"
        ),
    )
    op.create_index("ix_roster_rows_session_number", "roster_rows", ["session_number"])
