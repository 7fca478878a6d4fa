"""Functions for a worker process to run, which must be able to import them."""

import os
import sys
import time

from sqlalchemy import func, select

from cat.errors import InputError, Problem
from server.errors import Code, Refusal
from server.jobs import resources
from server.operations.audit import audit
from server.store.tables import audit_events


def describe(database):
    print("This must not reach the pipe.", flush=True)
    return os.getpid(), os.nice(0)


def record(connection):
    audit(connection, None, "test.note", "subject")
    return os.getpid()


def record_and_count(database):
    count = select(func.count()).where(audit_events.c.action == "test.note")
    return database.write(record), database.row(count)[0]


def record_and_refuse(connection):
    record(connection)
    raise Refusal(Code.not_found, "Gone.")


def write_badly(database):
    database.write(record_and_refuse)


def fail(database, problems):
    if not problems:
        raise KeyError("a fault of ours")
    raise InputError((Problem(f"Fault {number}.") for number in range(problems)), "The file")


def allocate(database, size):
    return len(bytearray(size))


def abort(database):
    os.abort()


def wait_for(database, path, started=None):
    if started:
        started.write_text(str(os.getpid()))
    while not path.exists():
        time.sleep(0.01)


def outgrow_the_limit_as_on_macos():
    sys.platform = "darwin"
    resources.limit_memory(20 * 2**20)
    held = b"x" * 60 * 2**20
    time.sleep(60)
    return held
