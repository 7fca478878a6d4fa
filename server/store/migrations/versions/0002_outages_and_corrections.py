"""The heartbeat that dates outages, standing corrections, and exposure counts made in parts."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name, kind in (
        ("outage_seconds", sa.Double()),
        ("item_outage_seconds", sa.Double()),
        ("correction", sa.Integer()),
    ):
        op.add_column("sessions", sa.Column(name, kind, nullable=False, server_default="0"))
    has_result = sa.text("state IN ('finished', 'expired')")
    op.create_index(
        op.f("ix_sessions_test_correction"),
        "sessions",
        ["test", "correction"],
        sqlite_where=has_result,
        postgresql_where=has_result,
    )
    op.add_column("ledgers", sa.Column("backfill", sa.JSON(none_as_null=True)))
    op.create_table(
        "corrections",
        sa.Column("test", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("test_version_id", sa.Integer(), nullable=False),
        sa.Column("bank_version_id", sa.Integer()),
        sa.Column("without", sa.JSON(), nullable=False),
        sa.Column("reset", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["test_version_id"], ["test_versions.id"]),
        sa.ForeignKeyConstraint(["bank_version_id"], ["bank_versions.id"]),
    )
    op.create_table(
        "heartbeat",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("given_back_until", sa.Double(), nullable=False),
    )
