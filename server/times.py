"""Stored times as callers see them."""

from datetime import UTC, datetime


def seconds_at(text: str) -> float:
    """The moment that RFC 3339 text names."""
    return datetime.fromisoformat(text).timestamp()


def rfc3339(moment: float | None) -> str | None:
    if moment is None:
        return None
    text = datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")
