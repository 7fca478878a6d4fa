"""The keys of a design that only a server acts on. The engine and the simulator pass them by."""

from typing import Any

from cat.keys import kinds
from cat.keys.kinds import choice, number, whole

_DAY = 24 * 60 * 60
_YEAR = 366 * _DAY


class Delivery:
    """When, how long and how often a test may be taken, and how its result is told."""

    # The examinee's page
    title: str | None = kinds.text(200, "What examinees see the test called, if not its name.")
    instructions: str | None = kinds.text(
        10_000, "What examinees read before they start, in Markdown.", lines=True
    )
    language: str | None = kinds.language(
        "The language of the title, instructions and questions, for screen readers and numbers."
    )

    # Time
    time_limit: float | None = number(None, 1, _YEAR, "Seconds for the whole test.")
    item_time_limit: float | None = number(None, 1, _DAY, "Seconds for each item.")
    timed_out: str = choice(
        ("wrong", "ignored"), "Whether an item that ran out of time scores 0 in the final result."
    )
    abandoned_after: float = number(
        float(_DAY), 1, _YEAR, "Seconds without an answer that expire a test with no `time_limit`."
    )

    # Admission
    opens_at: str | None = kinds.moment("No session starts before this time.")
    closes_at: str | None = kinds.moment("Sessions end at this time, and none starts after it.")
    max_attempts: int = whole(1, 1, 1000, "How many sessions one examinee may have.")
    practice: bool = kinds.switch("Let anyone take the test, with no key.")
    pilot: bool = kinds.switch(
        "Give `length` items at random and score nobody, to calibrate a bank that has no measures."
    )

    # Questions
    shuffle_options: bool = kinds.switch("Give each session its own order of options.")

    # Reporting
    scale_origin: float | None = number(None, -1e6, 1e6, "The scaled score at 0 logits.")
    scale_unit: float | None = number(None, 0.001, 1e6, "Scaled score points per logit.")
    interval_level: float = number(0.95, 0.5, 0.9999, "The level of the reported interval.")
    show_result: str = choice(
        ("nothing", "decision", "score", "all"),
        "What the examinee sees at the end. By default `nothing`, or `all` in a practice test.",
        optional=True,
    )


DELIVERY_KEYS = kinds.keys_of(Delivery)
DELIVERY_NEEDS: dict[str, tuple[str, tuple[Any, ...], str]] = {
    "timed_out": ("item_time_limit", (None,), "`item_time_limit`"),
    "scale_origin": ("scale_unit", (None,), "`scale_unit`"),
    "scale_unit": ("scale_origin", (None,), "`scale_origin`"),
}
