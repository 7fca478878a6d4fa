"""From a bank and the answers to its tests, to a proposal for its next version."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from cat.bank import Bank, Status
from cat.errors import InputError, Problem
from itembank.calibration.banking.anchors import Anchor
from itembank.calibration.banking.joining import refuse_sloped
from itembank.calibration.calibrate import calibrate
from itembank.calibration.result import Calibration
from itembank.formats.responses.inputs import as_responses
from itembank.refreshing.proposal import (
    MIN_ANSWERS,
    PILOT_MIN_ANSWERS,
    Action,
    Proposal,
    Review,
    Verdict,
    diffs,
    mixed,
)
from itembank.refreshing.signs import Signs, signs_of
from itembank.refreshing.verdicts import (
    Evidence,
    easier_lately,
    harder_lately,
    is_precise,
    rule_on_new,
    rule_on_operational,
)
from itembank.responses import Responses, name_some

if TYPE_CHECKING:
    import pandas as pd

DECIMALS = 4
# About what 100 answers give an item that suits its people.
ROUGH_SE = 0.25

_STATUS_AFTER = {Action.ACTIVATE: Status.ACTIVE, Action.RETIRE: Status.RETIRED}


def refresh(
    bank: Bank,
    data: "Responses | pd.DataFrame | ArrayLike",
    /,
    *,
    seconds: "pd.Series[float] | None" = None,
    min_answers: int | None = None,
    collected: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Proposal:
    """Measure a bank's new items on its own scale, and find the items that have drifted or leaked.

    `data` and `collected` are as in `calibrate`, with persons in the order in which they were
    tested. `seconds` has the time that answers took, indexed by person and item. An item with
    under `min_answers` answers is not changed: by default 100, or 10 in a bank with no measures,
    which gets a scale centred on 0.
    """
    _check(bank, seconds, min_answers)
    min_answers = min_answers or (MIN_ANSWERS if bank.measured.any() else PILOT_MIN_ANSWERS)
    responses = as_responses(data, bank.ids)

    def fit_without(loose: Collection[str]) -> Calibration:
        anchors = _anchors(bank, loose)
        return calibrate(
            responses,
            method="mml",
            collected=collected,
            bank=bank if anchors is None else anchors,
            anchors=anchors,
            progress=progress,
        )

    fit = fit_without(())
    signs = _signs(fit, seconds)
    changed = [
        own.id for own in fit.anchors if harder_lately(signs.get(own.id, Signs()), own.freed)
    ]
    if changed:
        responses = _since(responses, {item: signs[item].since for item in changed})
        fit = fit_without(())
        signs = _signs(fit, seconds)
    anchors = {own.id: own for own in fit.anchors}
    # A leak that began lately may hardly show in an item's total, yet it would pull the scale.
    moved = {item for item, own in anchors.items() if own.freed}
    recent = {item for item in anchors if easier_lately(signs.get(item, Signs()))}
    if recent - moved:
        fit = fit_without(moved | recent)
        anchors |= {own.id: own for own in fit.anchors}
    held = {own.id for own in fit.anchors if not own.freed}
    reviews = list(_reviews(bank, fit, anchors, held, signs, min_answers))
    proposed = _proposed(bank, fit, {review.id: review.action for review in reviews})
    changes, order = diffs(bank, proposed), list(Verdict)
    reviews = [replace(review, diff=changes[bank.index[review.id]]) for review in reviews]
    reviews.sort(key=lambda review: order.index(review.verdict))
    notes = fit.notes
    if changed:
        note = "These items became harder part-way, so only their later answers count"
        notes = (*notes, f"{note}: {name_some(changed)}.")
    if not bank.measured.any():
        notes = ("The bank had no measures, so its scale is new and centred on 0.", *notes)
    notes = (*notes, *_precision_notes(reviews))
    return Proposal(bank, proposed, tuple(reviews), len(responses), notes)


def _precision_notes(reviews: Collection[Review]) -> Iterator[str]:
    errors = [review.se for review in reviews if review.action is Action.ACTIVATE]
    if errors and (typical := float(np.median(errors))) > ROUGH_SE:
        yield (
            f"The new measures are rough, with a median SE of {typical:.2f} logits. For a "
            f"decision that matters, calibrate again on {MIN_ANSWERS} answers to each item or more."
        )


def _check(bank: Bank, seconds: "pd.Series[float] | None", min_answers: int | None) -> None:
    if not isinstance(bank, Bank):
        raise InputError(
            Problem("This is not a bank.", "Read one with read_bank.", "bank", code="wrong_type")
        )
    refuse_sloped(bank, "bank", "Only Rasch-family items can be refreshed.")
    if min_answers is not None and (not isinstance(min_answers, Integral) or min_answers < 1):
        raise InputError(
            Problem("This is not a count.", "Give 1 or more.", "min_answers", code="invalid_value")
        )
    if seconds is not None and not (
        getattr(getattr(seconds, "index", None), "nlevels", 0) == 2
        and seconds.ndim == 1
        and seconds.dtype.kind in "fiu"
    ):
        remedy = 'Give frame.set_index(["person", "item"])["seconds"].'
        raise InputError(
            Problem("These are not times by person and item.", remedy, "seconds", code="wrong_type")
        )


def _anchors(bank: Bank, loose: Collection[str]) -> Bank | None:
    """The bank with the `loose` items marked as not yet known, or None if it sets no scale."""
    if not (bank.measured & ~bank.has_status(Status.PRETEST)).any():
        return None
    pairs = zip(bank.ids, bank.status, strict=True)
    return bank.replace(status=[Status.PRETEST if item in loose else own for item, own in pairs])


def _since(responses: Responses, firsts: dict[str, int]) -> Responses:
    """The responses without those to each of these items from persons before its given row."""
    first = np.array([firsts.get(item, 0) for item in responses.item_ids])
    answers, zeros = responses.answers, responses.zeros
    return replace(
        responses,
        cells=answers.where(answers.persons() >= first[answers.items]),
        zeros=None if zeros is None else zeros[:, zeros[0] >= first[zeros[1]]],
        lines=None,
    )


def _signs(fit: Calibration, seconds: "pd.Series[float] | None") -> dict[str, Signs]:
    assert fit.population is not None
    rows = [fit.bank.index[item] for item in fit.item_ids]
    return signs_of(fit.scores.responses, fit.bank.steps[rows], fit.population, seconds)


def _reviews(
    bank: Bank,
    fit: Calibration,
    anchors: dict[str, Anchor],
    held: set[str],
    signs: dict[str, Signs],
    min_answers: int,
) -> Iterator[Review]:
    places = {item: place for place, item in enumerate(fit.item_ids)}
    for row in np.flatnonzero(~bank.has_status(Status.RETIRED)).tolist():
        item, old = bank.ids[row], float(bank.difficulty[row])
        place, anchor = places.get(item), anchors.get(item)
        answers = 0 if place is None else int(fit.answered[place])
        new = se = displacement = z = np.nan
        if place is not None and item not in held and (anchor or not bank.usable[row]):
            new, se = float(fit.difficulty[place]), float(fit.se[place])
        if anchor:
            displacement = anchor.displacement if np.isnan(new) else new - old
            z = displacement / anchor.displacement_se
        moved = anchor is not None and anchor.freed
        enough, precise = answers >= min_answers, is_precise(se, min_answers)
        own = Evidence(answers, enough, precise, displacement, moved, signs.get(item, Signs()))
        ruling = rule_on_operational(own) if bank.usable[row] else rule_on_new(own)
        yield Review(item, *ruling, answers, old, new, se, displacement, z, {})


def _proposed(bank: Bank, fit: Calibration, actions: dict[str, Action]) -> Bank:
    """Only the items that are acted on change, so the others keep their measures exactly."""
    fitted, size = fit.bank, len(bank)
    rounded = {
        name: getattr(fitted, name)[:size].round(DECIMALS) for name in ("steps", "se", "step_se")
    }
    columns = {name: cells[:size] for name, cells in fitted.columns.items()}
    measured = [item for item, own in actions.items() if own in (Action.ACTIVATE, Action.REMEASURE)]
    proposed = mixed(bank, bank.replace(**rounded, columns=columns), measured)
    pairs = zip(bank.ids, bank.status, strict=True)
    return proposed.replace(
        status=[_STATUS_AFTER.get(actions.get(item, Action.KEEP), own) for item, own in pairs]
    )
