"""Rating scales: which items share one, and the thresholds that they turn out to have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cat.arrays import Flags, Floats, Ints, read_only
from cat.bank import Bank
from cat.errors import InputError, Problem, refuse, suggest
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.model import Model
from itembank.calibration.screening.scores import Scores
from itembank.formats.codes import format_codes, parse_codes
from itembank.interfaces import option
from itembank.questions.question import question_of
from itembank.responses import name_some

ScaleGroups = Mapping[str, str] | Sequence[str]

# A category that would have had this many answers is unused by chance once in a thousand times.
TOO_MANY_TO_MISS = 7.0


@dataclass(frozen=True, eq=False)
class RatingScale:
    """Items whose steps are their difficulty plus the same thresholds, which average 0.

    `threshold_se` is NaN where anchors set the thresholds.
    """

    name: str
    items: tuple[str, ...]
    thresholds: Floats
    threshold_se: Floats


def scale_labels(ids: tuple[str, ...], given: ScaleGroups | None, bank: Bank | None) -> list[str]:
    """Each item's group as the user or else the bank names it, with "" for none."""
    if given is None:
        column = bank.column("scale_group") if bank else ()
        return [column[bank.index[item]] if bank else "" for item in ids]
    if hasattr(given, "keys"):
        named = {str(item): label for item, label in dict(given).items()}
        refuse(
            Problem(
                f'There is no item "{item}".',
                suggest(item, ids),
                "scale_groups",
                code="unknown_item",
            )
            for item in sorted(named.keys() - set(ids))
        )
        given = [named.get(item, "") for item in ids]
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(ids):
        remedy = f"Give {len(ids):,} labels in column order, or a dict from item id to label."
        message = "This is not a label per item."
        raise InputError(Problem(message, remedy, "scale_groups", code="size_mismatch"))
    return ["" if label is None or label != label else str(label).strip() for label in given]


def share_scales(
    scores: Scores, labels: list[str], bank: Bank | None
) -> tuple[Scores, Ints, list[str]]:
    """The scores with their scales' tops, each item's scale number, and the scales' names.

    An item whose top the bank does not state may just have left its scale's top unused.
    """
    tops, ids = scores.tops.copy(), scores.responses.item_ids
    if not labels:
        return scores, np.full(len(ids), -1), []
    stated = scores.declared | [item in scores.responses.recoding.reverse for item in ids]
    if bank is not None:
        stated |= [question_of(bank, bank.index[item]) is not None for item in ids]
    names = np.array(labels, object)
    for label in dict.fromkeys(filter(None, labels)):
        members = names == label
        top = tops[members].max()
        if (short := members & stated & (tops < top)).any():
            raise InputError(
                Problem(
                    f'The scale group "{label}" has scores up to {top}, but the bank gives these '
                    f"items fewer categories: {name_some(list(compress(ids, short)))}.",
                    "Give them a scale_group of their own, or correct the codes.",
                    code="scoring_mismatch",
                )
            )
        tops[members] = top
    rest = names == ""
    longer = 0
    for top in np.unique(tops[rest])[::-1]:
        members = rest & (tops == top)
        if longer:
            chance = _unused_by_chance(scores.counts, rest & (scores.tops > top), top) & ~stated
            if 2 * chance[members].sum() >= members.sum():
                tops[members & chance] = longer
        if (members & (tops == top)).any():
            longer = top
    names[rest] = [f"scores 0 to {top}" for top in tops[rest]]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names[tops > 0]))}
    scales = [numbers[name] if top else -1 for name, top in zip(names, tops, strict=True)]
    return _lengthened(scores, tops), np.array(scales), list(numbers)


def _lengthened(scores: Scores, tops: Ints) -> Scores:
    """The scores with higher tops, and with codes on record for the categories that this adds."""
    ids, codes = scores.responses.item_ids, dict(scores.record.get("codes", {}))
    for item in np.flatnonzero(tops > scores.tops):
        if key := parse_codes(codes.get(ids[item], "")):
            added = enumerate(range(scores.tops[item] + 1, tops[item] + 1), max(key) + 1)
            codes[ids[item]] = format_codes(key | dict(added))
    notes = scores.notes
    if longer := list(compress(ids, (tops > scores.tops) & (scores.tops > 0))):
        notes += (
            "No one chose the top rating on these items, and they are taken to have it all the "
            f"same: {name_some(longer)}. If they do not, list their codes with {option('codes')}.",
        )
    return replace(scores, tops=tops, record={**scores.record, "codes": codes}, notes=notes)


def _unused_by_chance(counts: Ints, longer: Flags, top: int) -> Flags:
    """Which items would have had few answers above `top`, were they on the `longer` items' scale.

    On one scale, the log-counts of three neighbouring categories bend alike in every item.
    """
    if not top:
        return np.ones(len(counts), bool)
    below, at, above = (counts[:, top - 1 : top + 2] + 0.5).T
    bend = np.median((above * below / at**2)[longer])
    return np.asarray(bend * at**2 / below < TOO_MANY_TO_MISS)


def scale_notes(model: Model, names: list[str], ids: tuple[str, ...]) -> Iterator[str]:
    """Which items went on which scale, if there are several."""
    if len(names) > 1:
        for number, name in enumerate(names):
            members = name_some(list(compress(ids, model.scales == number)))
            yield f'These items share the rating scale "{name}": {members}.'


def fitted_scales(
    model: Model, names: list[str], ids: tuple[str, ...], estimates: Estimates
) -> Iterator[RatingScale]:
    """The scales that have thresholds, whether from these answers or from anchors."""
    for number, (members, known) in enumerate(model.rating_scales()):
        if known is not None:
            members, thresholds, errors = model.scales == number, known, known * np.nan
        elif (fitted := members & (estimates.tops > 0)).any():
            thresholds, errors = estimates.thresholds(int(fitted.argmax()))
        else:
            continue
        items = tuple(compress(ids, members))
        yield RatingScale(names[number], items, read_only(thresholds), read_only(errors))
