"""The rules of time. They read no clock: each is told the moment that it judges."""

import math

from cat.design import Design
from server.errors import Code, Refusal
from server.operations.answering.records import Record
from server.times import seconds_at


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


def deadline(design: Design, record: Record, issued_at: float | None) -> float | None:
    """When the pending item must be answered. Its own clock runs once it has been shown."""
    if design.item_time_limit is None or issued_at is None:
        return record.ends_at
    allowed = design.item_time_limit * (1 + record.extra_time_percent / 100)
    own = issued_at + allowed + record.item_outage_seconds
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
