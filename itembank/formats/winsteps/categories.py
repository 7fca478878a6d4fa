"""From the codes found in the data to our responses: each scale's categories, each item's key."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from cat.bank import MOST_STEPS
from cat.errors import InputError, Problem
from itembank.formats.codes import parse_code, parse_letter
from itembank.formats.winsteps.rescoring import ALONE
from itembank.responses import MISSING, Key

# The category of each code by its number, then of anything else, then of an omitted answer.
Earned = Sequence[int | None]


class Column(NamedTuple):
    """How an item's cells are kept: `cells` is each code's, and `zeros` those that just score 0.

    `stated` is the key that the control file spells out, if it changes the codes. `observed` is
    the key on the categories that the item's scale has in these data.
    """

    cells: list[int]
    zeros: list[int]
    lettered: bool
    stated: Key
    observed: Key


def scale_categories(
    groups: Mapping[int, str],
    earned: Mapping[int, Earned],
    used: Mapping[int, Collection[int]],
    anchored: Mapping[int, Collection[int]],
    keep_empty: bool,
) -> dict[int, list[int]]:
    """Each item's categories: its scale's anchored ones, or else from its lowest to its highest."""
    members: dict[str | int, list[int]] = {}
    for item, group in groups.items():
        members.setdefault(item if group == ALONE else group, []).append(item)
    found: dict[int, list[int]] = {}
    for items in members.values():
        seen = {earned[item][code] for item in items for code in used[item]} - {None}
        if len(seen) < 2:
            seen = {category for item in items for category in earned[item]}
        categories = sorted(category for category in seen if category is not None)
        if keep_empty and categories:
            categories = list(range(categories[0], categories[-1] + 1))
        categories = next((sorted(anchored[k]) for k in items if k in anchored), categories)
        if len(categories) > MOST_STEPS + 1:
            message = f"The scores run from {categories[0]} to {categories[-1]}."
            remedy = f"Give at most {MOST_STEPS} steps, and take codes for no answer out of CODES=."
            raise InputError(
                Problem(message, remedy, f"item {items[0] + 1}", code="limit_exceeded")
            )
        found |= dict.fromkeys(items, categories)
    return found


def column(
    codes: Sequence[str], earned: Earned, used: Collection[int], categories: Sequence[int]
) -> Column:
    """Keep an item's own numbers or letters if we can, so that the bank learns their scores."""
    rank = {category: score for score, category in enumerate(categories)}
    scored = {k: category for k, category in enumerate(earned) if category is not None}
    letters = {k: code for k, text in enumerate(codes) if (code := parse_letter(text))}
    numbers = {k: code for k, text in enumerate(codes) if (code := parse_code(text)) is not None}
    if not scored:
        return Column(_cells(letters, earned), [], bool(letters), {}, {})
    lettered = any(k in used and k in scored for k in letters) or not numbers.keys() & scored.keys()
    raw = {k: code for k, code in (letters if lettered else numbers).items() if k in scored}
    meaning = {code: scored[k] for k, code in raw.items()}
    zeros = [k for k in scored if k not in raw and k in used]
    faithful = all(meaning[code] == scored[k] for k, code in raw.items())
    faithful &= all(rank.get(scored[k]) == 0 for k in zeros)
    if faithful and not lettered and all(code == own for code, own in meaning.items()):
        return Column(_cells(raw, earned), zeros, False, {}, rank)
    span = range(min([*scored.values(), *categories]), max([*scored.values(), *categories]) + 1)
    if faithful and len(span) > 1 and set(meaning.values()) == set(span):
        stated = {code: own - span[0] for code, own in meaning.items()}
        observed = {code: rank[own] for code, own in meaning.items() if own in rank}
        return Column(_cells(raw, earned), zeros, lettered, stated, observed)
    return Column(_cells(scored, earned), [], False, {k: k - span[0] for k in span}, rank)


def _cells(kept: Mapping[int, int], earned: Earned) -> list[int]:
    return [kept.get(code, MISSING) for code in range(len(earned))]
