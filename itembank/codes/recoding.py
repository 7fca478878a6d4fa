"""What a user asks to have done with a file's codes: keyed, declared, reversed, joined, dropped."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cat.errors import InputError, Problem, refuse, suggest
from itembank.formats.codes import parse_codes
from itembank.formats.responses.answer_key import GivenKey, read_key, right_choices
from itembank.formats.tables.cells import LIST_SEPARATOR, quoted
from itembank.responses import Answers, Key, Recoding, Responses

# "2+3" for every item, "q1,q2:2+3" for some, several of those, or a mapping by item.
Rules = str | Iterable[str] | Mapping[str, str]
_Value = TypeVar("_Value")


def recode(
    responses: Responses,
    key: GivenKey | None,
    codes: Rules,
    reverse: Sequence[str],
    collapse: Rules,
    drop: Sequence[str],
) -> Responses:
    """The responses with these wishes checked and attached, and without the dropped items.

    On the items that they name, they overrule a control file's scoring.
    """
    ids = responses.item_ids
    dropped = _items(drop, ids, "drop")
    rights = {} if key is None else _rights(key, responses)
    rated = [item for item in ids if item not in rights]
    declared: dict[str, Key] = {}
    for items, rule in _rules(codes, rated, "codes"):
        declared |= dict.fromkeys(items, _scale(rule))
    joined: dict[str, list[frozenset[int]]] = {}
    for items, rule in _rules(collapse, rated, "collapse"):
        group = _group(rule)
        for item in items:
            joined.setdefault(item, []).append(group)
    turned = frozenset(_items(reverse, rated, "reverse"))
    own, plan = responses.recoding, responses.plan
    if plan:
        overruled = rights.keys() | declared.keys()
        rights = _except(own.key, overruled) | rights
        declared = _except(own.codes, overruled) | declared
        plan = plan._replace(codes=_except(plan.codes, overruled))
    recoding = Recoding(rights, declared, turned, joined, tuple(dropped))
    return without_items(replace(responses, recoding=recoding, plan=plan), set(dropped))


def _except(by_item: Mapping[str, _Value], items: Collection[str]) -> dict[str, _Value]:
    return {item: value for item, value in by_item.items() if item not in items}


def adjusted(key: Key, item: str, recoding: Recoding) -> Key:
    """An item's key after collapsing and reversing. Doing either twice changes nothing more."""
    for group in recoding.collapse.get(item, ()):
        if scores := {key[code] for code in group if code in key}:
            low, span = min(scores), max(scores) - min(scores)
            if span >= len(scores) or (span and span == max(key.values())):
                message = f"Codes {', '.join(map(str, sorted(group)))} cannot be joined."
                remedy = "Join neighbouring codes, and leave at least two categories."
                raise InputError(
                    Problem(message, remedy, f"{item}, collapse", code="invalid_value")
                )
            key = {c: s - span if s > low + span else min(s, low) for c, s in key.items()}
            key |= dict.fromkeys(group, low)
    if item in recoding.reverse and key[min(key)] < key[max(key)]:
        top = max(key.values())
        key = {code: top - score for code, score in key.items()}
    return key


def spelt_as(names: Iterable[str], ids: Collection[str]) -> list[str]:
    """Each name, or the one id that differs from it only in letter case."""
    exact, folded = set(ids), dict[str, str]()
    for known in exact:
        folded[known.casefold()] = "" if known.casefold() in folded else known
    return [name if name in exact else folded.get(name.casefold()) or name for name in names]


def _items(names: Iterable[str], ids: Sequence[str], option: str) -> list[str]:
    items, known = list(dict.fromkeys(spelt_as(names, ids))), set(ids)
    refuse(
        Problem(
            f"There is no item {quoted(item)} that this applies to.",
            suggest(item, ids),
            option,
            code="unknown_item",
        )
        for item in items
        if item not in known
    )
    return items


def _rights(key: GivenKey, responses: Responses) -> dict[str, frozenset[int]]:
    """A key may cover more items than the file has, as a bank does."""
    ids = responses.item_ids
    given = read_key(key, ids, [item for item in ids if item in responses.lettered])
    texts = dict(zip(spelt_as(given, ids), given.values(), strict=True))
    if rights := right_choices({item: texts[item] for item in ids if item in texts}):
        return rights
    remedy = "Name the items as the responses do."
    message = "The key has a right choice for none of the items."
    raise InputError(Problem(message, remedy, "key", code="invalid_answer_key"))


def _rules(rules: Rules, ids: Sequence[str], option: str) -> Iterator[tuple[Sequence[str], str]]:
    if isinstance(rules, Mapping):
        yield from ((_items([str(item)], ids, option), str(rule)) for item, rule in rules.items())
        return
    for text in [rules] if isinstance(rules, str) else rules:
        names, _, rule = str(text).rpartition(":")
        yield _items(map(str.strip, names.split(",")), ids, option) if names else ids, rule


def _scale(rule: str) -> Key:
    if max((key := parse_codes(rule)).values(), default=0):
        return key
    remedy = "Give the codes that score 0, 1, … in order, such as 1|2+3|4."
    message = f"{quoted(rule)} has fewer than two categories."
    raise InputError(Problem(message, remedy, "codes", code="invalid_value"))


def _group(rule: str) -> frozenset[int]:
    try:
        group = frozenset(parse_codes(rule))
    except InputError:
        group = frozenset()
    if len(group) < 2 or LIST_SEPARATOR in rule:
        remedy = "Write 2+3 for all items, or q1,q2:2+3 for some. For more, give a rule for each."
        message = f"{quoted(rule)} is not a set of codes."
        raise InputError(Problem(message, remedy, "collapse", code="invalid_value"))
    return group


def without_items(responses: Responses, dropped: set[str]) -> Responses:
    """The answers to all but these items."""
    if not dropped:
        return responses
    kept = np.array([item not in dropped for item in responses.item_ids])
    if not kept.any():
        message = "Every item is dropped."
        raise InputError(Problem(message, "Keep some.", "drop", code="empty_input"))
    number = np.cumsum(kept, dtype=np.int32) - 1
    cells, lines, zeros = responses.cells, responses.lines, responses.zeros
    if isinstance(cells, Answers):
        lines = None if lines is None else lines[kept[cells.items]]
        cells = cells.where(kept[cells.items])
        cells = cells._replace(items=number[cells.items])
    else:
        cells = cells[kept]
    if zeros is not None:
        persons, items = zeros[:, kept[zeros[1]]]
        zeros = np.array([persons, number[items]])
    ids = tuple(item for item in responses.item_ids if item not in dropped)
    return replace(responses, cells=cells, item_ids=ids, lines=lines, zeros=zeros)
