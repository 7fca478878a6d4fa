"""The cells that make one of our kinds of question score as an item's own rules do."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import combinations, groupby, pairwise
from string import ascii_uppercase
from typing import TypeVar

from cat.errors import InputError, Problem
from itembank.formats.qti.processing import Processing
from itembank.formats.qti.tree import unfit
from itembank.formats.tables.cells import LIST_SEPARATOR

MOST_LISTED_OPTIONS = 10

Cells = dict[str, str]
Answer = TypeVar("Answer", str, Fraction)

_FLOORED = "An answer that its rules put below a plain wrong one scores 0 as well."
_NO_KEY = "\0"
_DIGITS = Context(prec=60)


def choice_key(rules: Processing, options: Sequence[str]) -> Cells:
    """Each option is tried, so any rule that can be run is followed."""
    points = [rules.points(option) for option in options]
    if len(set(points)) == 1:
        unfit("Every option earns the same.")
    best = [place for place, point in enumerate(points) if point == max(points)]
    cells = {"kind": "choice", "key": _letters(best)}
    return cells if len(best) == 1 and len(set(points)) == 2 else cells | {"credit": _list(points)}


def multiple_key(rules: Processing, options: Sequence[str], most: int, notes: list[str]) -> Cells:
    """All or nothing, or a sum over the ticked options."""
    declared = rules.response
    if rules.template == "match":
        return _all_or_nothing(declared.correct, options)
    weights = [declared.worth(option) for option in options]
    best = sum(weight for weight in sorted(weights)[-most:] if weight > 0)
    is_cut = (declared.lower or 0) > 0 or (declared.upper is not None and declared.upper < best)
    if rules.template == "map" and not is_cut:
        if declared.lower != 0 and min(weights) < 0:
            notes.append(_FLOORED)
        return _summed(weights)
    if len(options) > MOST_LISTED_OPTIONS:
        unfit(f"Its own rules cannot be checked for more than {MOST_LISTED_OPTIONS} options.")
    ticks = [frozenset(some) for size in range(most + 1) for some in combinations(options, size)]
    points = {some: rules.points(some or None) for some in ticks}
    right = max(ticks, key=points.__getitem__)
    if right and len({points[some] for some in ticks if some != right}) == 1:
        return _all_or_nothing(right, options)
    # Each option's worth, as the difference that it makes to the best response.
    margins = [rules.points(right | {one}) - rules.points(right - {one} or None) for one in options]
    for tried in (weights, margins):
        worth = dict(zip(options, tried, strict=True))
        if all(max(sum(map(worth.__getitem__, s)), 0) == max(points[s], 0) for s in ticks):
            if min(points.values()) < 0:
                notes.append(_FLOORED)
            return _summed(tried)
    raise InputError(
        Problem(
            "It scores neither all or nothing, nor by a sum over the ticks.",
            code="unsupported_format",
        )
    )


def text_key(rules: Processing, notes: list[str]) -> Cells:
    """The answers that the rules name are tried, in their own letter case and in others."""
    named, wrong = [text for text in rules.landmarks() if text], rules.points(_NO_KEY)
    spellings = {form for text in named for form in (text, *_recased(text))}
    points = _above(wrong, {text: rules.points(text) for text in spellings}, notes)
    accepted = {text: points[text] for text in named if points[text]}
    if any(text.endswith("\\") for text in accepted):
        unfit("An accepted answer ends in a backslash.")
    keys = [text.replace(LIST_SEPARATOR, f"\\{LIST_SEPARATOR}") for text in accepted]
    cells = _typed("text", keys, list(accepted.values()))
    folded = {text.casefold(): point for text, point in accepted.items()}
    if all(folded.get(text.casefold(), 0) == point for text, point in points.items()):
        return cells
    if any(accepted.get(text, 0) != point for text, point in points.items()):
        unfit("Letter case counts for some of its answers and not for others.")
    return cells | {"scoring": "case_sensitive"}


def number_key(rules: Processing, notes: list[str]) -> Cells:
    """The points are tried at and between the numbers where they can change."""
    marks = sorted(rules.landmarks()) or [Fraction(0)]
    between = [(low + high) / 2 for low, high in pairwise(marks)]
    tried = sorted([marks[0] - 1, *marks, *between, marks[-1] + 1])
    points = _above(rules.points(tried[0]), {one: rules.points(one) for one in tried}, notes)
    spans = [(list(span), point) for point, span in groupby(tried, points.__getitem__) if point]
    halves = {(span[-1] - span[0]) / 2 for span, _ in spans}
    if len(halves) > 1 or not all({span[0], span[-1]} <= set(marks) for span, _ in spans):
        unfit("It accepts numbers that no one tolerance, with its edges, would describe.")
    keys = [_figure((span[0] + span[-1]) / 2) for span, _ in spans]
    cells = _typed("number", keys, [point for _, point in spans])
    return cells | {"tolerance": _figure(half)} if (half := halves.pop()) else cells


def _above(
    wrong: Fraction, points: Mapping[Answer, Fraction], notes: list[str]
) -> dict[Answer, Fraction]:
    if any(point < wrong for point in points.values()):
        notes.append(_FLOORED)
    return {answer: max(point - wrong, Fraction(0)) for answer, point in points.items()}


def _recased(text: str) -> tuple[str, ...]:
    return text.lower(), text.upper(), text.swapcase(), text[:-1] + text[-1].swapcase()


def _typed(kind: str, keys: Sequence[str], points: Sequence[Fraction]) -> Cells:
    if not keys:
        unfit("No answer earns more than a wrong one.")
    cells = {"kind": kind, "key": LIST_SEPARATOR.join(keys)}
    return cells | {"credit": _list(points)} if len(set(points)) > 1 else cells


def _all_or_nothing(right: frozenset[str], options: Sequence[str]) -> Cells:
    if not right <= set(options):
        unfit("Its key names an option that it does not have.")
    key = _letters(sorted(map(options.index, right)))
    return {"kind": "multiple", "key": key, "scoring": "all_or_nothing"}


def _summed(weights: Sequence[Fraction]) -> Cells:
    if not (key := _letters(place for place, weight in enumerate(weights) if weight > 0)):
        unfit("No option earns any points.")
    return {"kind": "multiple", "key": key, "credit": _list(weights)}


def _letters(places: Iterable[int]) -> str:
    return LIST_SEPARATOR.join(ascii_uppercase[place] for place in places)


def _list(points: Iterable[Fraction]) -> str:
    return LIST_SEPARATOR.join(map(_figure, points))


def _figure(value: Fraction) -> str:
    """A decimal if that is exact, and otherwise a fraction."""
    decimal = _DIGITS.divide(Decimal(value.numerator), Decimal(value.denominator))
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
