"""Keys, banks, tests, sessions, exposure counts and answers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("from_environment", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
    )
    op.create_table(
        "item_records",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_item_records"),
    )
    op.create_table(
        "bank_versions",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_bank_versions"),
        sa.UniqueConstraint("name", "version", name="uq_bank_versions_name_version"),
    )
    op.create_table(
        "bank_items",
        sa.Column("bank_version_id", sa.Integer, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("bank_version_id", "place", name="pk_bank_items"),
        _refers("bank_items", "bank_version_id", "bank_versions.id"),
        _refers("bank_items", "digest", "item_records.digest"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "test_versions",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("bank_version_id", sa.Integer, nullable=False),
        sa.Column("design", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_test_versions"),
        sa.UniqueConstraint("name", "version", name="uq_test_versions_name_version"),
        _refers("test_versions", "bank_version_id", "bank_versions.id"),
    )
    op.create_table(
        "sessions",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("token_digest", sa.Text, nullable=False),
        sa.Column("test", sa.Text, nullable=False),
        sa.Column("test_version_id", sa.Integer, nullable=False),
        sa.Column("examinee", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("start", sa.Double, nullable=False),
        sa.Column("seen", sa.JSON, nullable=False),
        sa.Column("engine_version", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("stop_reason", sa.Text),
        sa.Column("decision", sa.Text),
        sa.Column("finished_at", sa.Double),
        sa.Column("answered", sa.Integer, nullable=False),
        sa.Column("given", sa.JSON, nullable=False),
        sa.Column("reserved", sa.JSON, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
        sa.Column("issued_at", sa.Double, nullable=False),
        sa.Column("relaxed", sa.Integer, nullable=False),
        sa.Column("ability", sa.Double),
        sa.Column("see", sa.Double),
        sa.Column("extreme", sa.Boolean),
        sa.PrimaryKeyConstraint("number", name="pk_sessions"),
        sa.UniqueConstraint("id", name="uq_sessions_id"),
        sa.UniqueConstraint("token_digest", name="uq_sessions_token_digest"),
        sa.UniqueConstraint(
            "test", "examinee", "attempt", name="uq_sessions_test_examinee_attempt"
        ),
        _refers("sessions", "test_version_id", "test_versions.id"),
    )
    op.create_index("ix_sessions_test_number", "sessions", ["test", "number"])
    op.create_table(
        "ledgers",
        sa.Column("test", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("bands", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("test", name="pk_ledgers"),
    )
    op.create_table(
        "exposure_counts",
        sa.Column("test", sa.Text, nullable=False),
        sa.Column("band", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("issued", sa.Integer, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("test", "band", "item", name="pk_exposure_counts"),
        _refers("exposure_counts", "test", "ledgers.test"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_exposure_counts_test_revision", "exposure_counts", ["test", "revision"])
    op.create_table(
        "answers",
        sa.Column("session_number", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("response", sa.JSON),
        sa.Column("score", sa.Integer, nullable=False),
        sa.Column("ability", sa.Double),
        sa.Column("see", sa.Double),
        sa.Column("extreme", sa.Boolean),
        sa.Column("issued_at", sa.Double, nullable=False),
        sa.Column("answered_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("session_number", "position", name="pk_answers"),
        _refers("answers", "session_number", "sessions.number"),
        sqlite_with_rowid=False,
    )


def _refers(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=f"fk_{table}_{column}")
