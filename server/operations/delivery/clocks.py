"""The rules of time. They read no clock: each is told the moment that it judges."""

import math

from cat.design import Design
from server.errors import Code, Refusal
from server.operations.answering.records import Record
from server.times import seconds_at

# The server cannot tell a lost reply from a pretended one, so it waits no longer for the page.
MAX_ALLOWANCE_SECONDS = 15.0


def check_open(design: Design, now: float) -> None:
    if design.opens_at and now < seconds_at(design.opens_at):
        raise Refusal(Code.test_not_open, f"The test opens at {design.opens_at}.")
    check_not_closed(design, now)


def check_not_closed(design: Design, now: float) -> None:
    if design.closes_at and now >= seconds_at(design.closes_at):
        raise Refusal(Code.test_closed, f"The test closed at {design.closes_at}.")


def end_of_test(design: Design, extra_time_percent: float, now: float) -> float | None:
    """When a session that starts now must end, if ever."""
    end = latest_end(design, extra_time_percent)
    if design.time_limit is not None:
        end = min(end, now + design.time_limit + design.time_limit * extra_time_percent / 100)
    return None if end == math.inf else end


def latest_end(design: Design, extra_time_percent: float) -> float:
    """The closing time, or infinity. Extra time runs past it."""
    if not design.closes_at:
        return math.inf
    return seconds_at(design.closes_at) + (design.time_limit or 0) * extra_time_percent / 100


def item_seconds(design: Design, record: Record) -> float | None:
    """The time limit of each item, with this examinee's extra time."""
    limit = design.item_time_limit
    return None if limit is None else limit * (1 + record.extra_time_percent / 100)


def allowance(design: Design, record: Record) -> float:
    """The seconds from the pending item's issue to the start of its clock."""
    if not record.on_page or design.item_time_limit is None:
        return 0.0
    return MAX_ALLOWANCE_SECONDS if record.allowance_seconds is None else record.allowance_seconds


def expiry(design: Design, record: Record) -> float | None:
    """When an active session is abandoned if nothing more is answered, unless it ends first."""
    if design.time_limit or record.due_at is None:
        return None
    item_clock_runs = design.item_time_limit and not record.is_paused
    at = record.due_at + (design.abandoned_after if item_clock_runs else 0)
    return at if record.ends_at is None or at < record.ends_at else None


def deadline(design: Design, record: Record, issued_at: float | None) -> float | None:
    """When the pending item must be answered. Its own clock runs once it has been shown."""
    if issued_at is None or (allowed := item_seconds(design, record)) is None:
        return record.ends_at
    own = issued_at + allowance(design, record) + allowed + record.item_outage_seconds
    return own if record.ends_at is None else min(own, record.ends_at)


def due(design: Design, record: Record, issued_at: float | None, now: float) -> float:
    """When time will next change a session that nobody calls. Time once promised is never cut."""
    limit, abandoned = deadline(design, record, issued_at), now + design.abandoned_after
    if issued_at is None:
        # `now` is when an item timed out, and that may be recorded only after a later outage.
        abandoned += record.outage_seconds
    if limit is None:
        return abandoned
    promised = design.time_limit or (design.item_time_limit and issued_at is not None)
    return limit if promised else min(limit, abandoned)
