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
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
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

logins = Table(
    "logins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("key_id", ForeignKey("api_keys.id"), nullable=False),
    Column("expires_at", Double, nullable=False),
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("key_id", ForeignKey("api_keys.id")),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "subject", "id"),
)

# An item as one row of a bank file, under the digest of that row, so that versions share it.
item_records = Table(
    "item_records",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("record", JSON, nullable=False),
    Column("images", JSON(none_as_null=True)),
)

# A record's `images` gives the digest of each picture that it names, and counts in its own digest.
images = Table(
    "images",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("media_type", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# `headers` are the columns of its file. It is `edited` if it was made on the server, not uploaded.
# `origin` says who made it, by what means and from which version. Release 0.1.0 kept none.
bank_versions = Table(
    "bank_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("series", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("headers", JSON, nullable=False),
    Column("edited", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("origin", JSON(none_as_null=True)),
    UniqueConstraint("name", "version"),
)

# An item has this place and record in the versions from `since` up to, but not including, `until`.
# Versions that differ little share a `series` of these rows, which is unseen until one names it.
bank_items = Table(
    "bank_items",
    metadata,
    Column("series", BigInteger, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("since", Integer, primary_key=True),
    Column("until", Integer, nullable=False),
    Column("place", Integer, nullable=False),
    Column("digest", ForeignKey("item_records.digest"), nullable=False),
    Index(None, "series", "place"),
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
# every item issued, the pending one last, and `issued_at` is when that one was issued. `reserved`
# has the rest of its testlet, and `seen` the items left out. An examinee's next `attempt` begins
# only after their last has ended, so its constraint allows them one active session.
#
# `issued_at` is null until the item after a timeout is shown, and `timed_out` lists positions.
# `ends_at` is when the test's time is up, and `due_at` when time next changes an active session.
# Every change raises `moves`, and is kept only if it was made from the row as it then stands.
#
# `outage_seconds` is how long no server could take an answer while a time limit ran, and
# `item_outage_seconds` the part of that since `issued_at`. `correction` is the number of the
# test's last correction that the result takes into account.
#
# A session is `on_page` once our own page has opened it. `allowance_seconds` is how long the page
# took to draw the pending item, and is null until it has said so.
#
# `attributes` has the roster's other columns for this person, such as their class, as text by
# header. `roster_number` is the roster that made the current link, if one did, and
# `listed_percent` is the extra time that a roster last gave them.
IS_ACTIVE = "state = 'active'"
HAS_RESULT = "state IN ('finished', 'expired')"
sessions = Table(
    "sessions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("token_digest", Text, nullable=False, unique=True),
    Column("test", Text, nullable=False),
    Column("test_version_id", ForeignKey("test_versions.id"), nullable=False),
    Column("examinee", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("start", Double),
    Column("extra_time_percent", Double, nullable=False),
    Column("seen", JSON, nullable=False),
    Column("engine_version", Integer, nullable=False),
    Column("started_at", Double),
    Column("ends_at", Double),
    Column("timed_out", JSON(none_as_null=True)),
    Column("rescorings", JSON(none_as_null=True)),
    Column("state", Text, nullable=False),
    Column("moves", Integer, nullable=False),
    Column("stop_reason", Text),
    Column("decision", Text),
    Column("finished_at", Double),
    Column("answered", Integer, nullable=False),
    Column("given", JSON, nullable=False),
    Column("reserved", JSON, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("issued_at", Double),
    Column("due_at", Double),
    Column("relaxed", Integer, nullable=False),
    Column("ability", Double),
    Column("see", Double),
    Column("extreme", Boolean),
    Column("outage_seconds", Double, nullable=False, server_default="0"),
    Column("item_outage_seconds", Double, nullable=False, server_default="0"),
    Column("correction", Integer, nullable=False, server_default="0"),
    Column("on_page", Boolean, nullable=False, server_default=false()),
    Column("allowance_seconds", Double),
    Column("attributes", JSON(none_as_null=True)),
    Column("roster_number", Integer),
    Column("listed_percent", Double),
    Index(None, "test", "number"),
    Index(
        None, "test", "correction", sqlite_where=text(HAS_RESULT), postgresql_where=text(HAS_RESULT)
    ),
    Index(None, "number", sqlite_where=text(IS_ACTIVE), postgresql_where=text(IS_ACTIVE)),
    UniqueConstraint("test", "examinee", "attempt"),
    Index(None, "examinee"),
    # An erased session's number must not pass to another, who could get an answer meant for it.
    sqlite_autoincrement=True,
)

# One request to invite people. Its links are shown to nobody until it has a `finished_at`.
# `owner_digest` is of the secret that its tokens are derived from, if the sender has kept that.
rosters = Table(
    "rosters",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("test", Text, nullable=False),
    Column("owner_digest", Text),
    Column("headers", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Index(None, "owner_digest", "test", "number"),
)

# Each row of a roster that has an owner: its cells as they were sent, and what came of it.
# The session is the person's latest, also if the row got no link.
roster_rows = Table(
    "roster_rows",
    metadata,
    Column("roster_number", ForeignKey("rosters.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("session_number", ForeignKey("sessions.number"), nullable=False),
    Column("cells", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("has_link", Boolean, nullable=False),
    Index(None, "session_number"),
)

# A test's rescorings, numbered from 1. `test_version_id` is the version that was then the newest.
corrections = Table(
    "corrections",
    metadata,
    Column("test", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("test_version_id", ForeignKey("test_versions.id"), nullable=False),
    Column("bank_version_id", ForeignKey("bank_versions.id")),
    Column("without", JSON, nullable=False),
    Column("reset", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

# One row: when a server was last known to be able to take answers, and when the last outage ended.
heartbeat = Table(
    "heartbeat",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("given_back_until", Double, nullable=False),
)

# A row for each test that has had an exposure cap. Writers lock it to take turns with the counts.
# `backfill` gives each band that is not yet complete the number of the last session counted.
ledgers = Table(
    "ledgers",
    metadata,
    Column("test", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("bands", JSON, nullable=False),
    Column("backfill", JSON(none_as_null=True)),
)

# How many of a band's sessions were issued an item. The item "" counts the sessions themselves.
exposure_counts = Table(
    "exposure_counts",
    metadata,
    Column("test", ForeignKey("ledgers.test"), primary_key=True),
    Column("band", Text, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("issued", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index(None, "test", "revision"),
    sqlite_with_rowid=False,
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
    Column("allowance_seconds", Double),
    sqlite_with_rowid=False,
)

# `claim` names the runner's hold on a running job, and `beat_at` is its last sign of life.
jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("request", JSON, nullable=False),
    Column("interface", Text, nullable=False, server_default="api"),  # its remedies are for this
    Column("state", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("error", JSON(none_as_null=True)),
    Column("claim", Text),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("beat_at", Double),
    Column("finished_at", Double),
    Index(None, "state", "number"),
)

# A job's upload and results, in parts. An upload is stored before its job is.
job_files = Table(
    "job_files",
    metadata,
    Column("job", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
