"""The schema. A change here needs a migration in migrations/versions; a test compares the two.

Times are seconds since 1970 in UTC. Keys and tokens are kept as SHA-256 digests only.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

# Named constraints can be altered by a later migration, on SQLite too.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("from_environment", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# An item as one row of a bank file, under the digest of that row, so that versions share it.
item_records = Table(
    "item_records",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("record", JSON, nullable=False),
)

bank_versions = Table(
    "bank_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    UniqueConstraint("name", "version"),
)

bank_items = Table(
    "bank_items",
    metadata,
    Column("bank_version_id", ForeignKey("bank_versions.id"), primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("digest", ForeignKey("item_records.digest"), nullable=False),
    sqlite_with_rowid=False,
)

test_versions = Table(
    "test_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("bank_version_id", ForeignKey("bank_versions.id"), nullable=False),
    Column("design", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    UniqueConstraint("name", "version"),
)

# One row holds all that the next answer needs, so that taking it costs one read. `given` lists
# every item issued, the pending one last, and `issued_at` is when that one was issued.
sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("token_digest", Text, nullable=False, unique=True),
    Column("test", Text, nullable=False),
    Column("test_version_id", ForeignKey("test_versions.id"), nullable=False),
    Column("examinee", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("start", Double, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("state", Text, nullable=False),
    Column("stop_reason", Text),
    Column("finished_at", Double),
    Column("answered", Integer, nullable=False),
    Column("given", JSON, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("issued_at", Double, nullable=False),
    Column("ability", Double),
    Column("see", Double),
    Column("extreme", Boolean),
    Index(None, "test", "number"),
    Index(
        "one_active_session",
        "test",
        "examinee",
        unique=True,
        sqlite_where=text("state = 'active'"),
        postgresql_where=text("state = 'active'"),
    ),
)

# The primary key is what makes a second answer to one position impossible.
answers = Table(
    "answers",
    metadata,
    Column("session_number", ForeignKey("sessions.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("item", Text, nullable=False),
    Column("response", JSON(none_as_null=True)),
    Column("score", Integer, nullable=False),
    Column("ability", Double),
    Column("see", Double),
    Column("extreme", Boolean),
    Column("issued_at", Double, nullable=False),
    Column("answered_at", Double, nullable=False),
    sqlite_with_rowid=False,
)
