"""Stored times as callers see them."""

from datetime import UTC, datetime, timedelta


def seconds_at(text: str) -> float:
    """The moment that RFC 3339 text names."""
    return datetime.fromisoformat(text).timestamp()


def datetime_at(seconds: float) -> datetime:
    """On Windows, `fromtimestamp` refuses a moment before 1970 or after 3000."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def rfc3339(moment: float | None) -> str | None:
    if moment is None:
        return None
    text = datetime_at(moment).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")
