"""Which method to use when none is named."""

from dataclasses import replace

import numpy as np

from cat.errors import InputError, Problem
from itembank.calibration.fitting.estimates import Estimates
from itembank.calibration.fitting.maximize import NoMaximumError
from itembank.calibration.fitting.statistics import is_complete
from itembank.calibration.fitting.task import Task
from itembank.calibration.marginal.mml import fit_mml
from itembank.calibration.methods.cml import fit_cml
from itembank.calibration.screening.collection import (
    SIGN_OF_ADAPTING,
    SIGN_OF_ROUTING,
    has_many_sets,
    were_routed,
)
from itembank.calibration.screening.comparable import refuse_incomparable
from itembank.calibration.screening.starts import began_alike, follow_takers, levels_of_takers
from itembank.interfaces import option

# Two fits agree if their RMS difference is within this many logits, or this share of the usual SE.
CLOSE = 0.05
SHARE_OF_SE = 0.6


def fit_by_default(task: Task) -> tuple[str, Estimates]:
    """The method that is right for how the answers were collected, and its estimates.

    CML is wrong if answers decided the items, and MML if forms went to unequal groups that it does
    not know of. So where nothing says or shows which it was, both are fitted.
    """
    if task.marked_adaptive:
        return _chosen("mml", _fit_adaptive(task), "the answers come from an adaptive test")
    if task.collected == "fixed":
        return _chosen("cml", fit_cml(task), "no one's answers decided which items they got")
    if is_complete(task.scores):
        return _chosen("cml", fit_cml(task), "everyone answered every item")
    if task.adaptive:
        return _chosen("mml", _fit_adaptive(task), f"the answers look adaptive: {SIGN_OF_ADAPTING}")
    if were_routed(task.scores):
        raise _ask(task, SIGN_OF_ROUTING)
    try:
        conditional = fit_cml(task)
    except InputError:
        if not has_many_sets(task.scores):
            raise
        refuse_incomparable(task, "weak")
        raise _ask(task, "people got many different sets of items, and CML has no answer") from None
    try:
        marginal = fit_mml(task)
    except NoMaximumError:
        raise _ask(task, "MML has no answer to check CML's against") from None
    gap, allowed = _difference(task, conditional, marginal)
    if gap > allowed:
        raise _ask(task, f"CML and MML differ by {gap:.2f} logits (RMS)")
    return _chosen("cml", conditional, f"MML agrees with it, to {gap:.2f} logits (RMS)")


def refuse_unsuited(task: Task, method: str) -> None:
    """Refuse CML or JML where answers decided the items, or seem to have."""
    if method == "mml":
        return
    scores, unsaid = task.scores, task.collected is None and not is_complete(task.scores)
    why = f"{method.upper()} gives wrong measures when answers decide which items people get."
    if scores.responses.adaptive:
        why = f'The "adaptive" column says these answers are adaptive. {why}'
    elif unsaid and (task.adaptive or were_routed(scores)):
        sign = SIGN_OF_ADAPTING if task.adaptive else SIGN_OF_ROUTING
        message = f"These answers seem to come from an adaptive test: {sign}. {why}"
        raise _unknown_collection(task, message)
    elif not task.adaptive:
        return
    problem = Problem(why, f"Give {option('method', 'mml')}.", code="unsuitable_method")
    raise InputError(problem, scores.responses.source)


def _fit_adaptive(task: Task) -> Estimates:
    """MML, which is far out if starts followed ability and it does not know of them."""
    if task.groups is not None or "start" in task.scores.responses.person_columns:
        return fit_mml(task)
    scores, levels = task.scores, levels_of_takers(task.scores)
    if began_alike(scores, levels):
        estimates = fit_mml(task)
        fitted = np.where(estimates.tops > 0, estimates.difficulty, np.nan)
        if began_alike(scores, fitted) and follow_takers(scores, levels, fitted):
            return estimates
    message = "These answers are adaptive, and people seem to have had different starts."
    remedy = (
        f"Name the column that decided the start, such as a grade, with {option('groups')}. "
        f"If starts had nothing to do with ability, give {option('method', 'mml')}."
    )
    raise InputError(
        Problem(message, remedy, code="unsuitable_method"), task.scores.responses.source
    )


def _difference(task: Task, conditional: Estimates, marginal: Estimates) -> tuple[float, float]:
    """The RMS difference between the difficulties that both have estimated, and what is allowed."""
    anchored = task.model.anchored & (conditional.tops > 0)
    items = (conditional.tops > 0) & (marginal.tops > 0) & ~anchored
    if not items.any():
        return 0.0, CLOSE
    origin = items & ~anchored.any()
    # A difficulty beside an empty category is placed, not estimated.
    filled = (task.model.possible(conditional.counts) == task.model.categories).all(axis=1)
    items = items & filled if (items & filled).any() else items
    gaps = (conditional.difficulty - marginal.difficulty)[items]
    gaps -= gaps.mean() * origin.any()
    usual_se = float(np.median(conditional.centred(origin)[2][items]))
    return float(np.sqrt(np.mean(gaps**2))), max(CLOSE, SHARE_OF_SE * usual_se)


def _chosen(method: str, estimates: Estimates, why: str) -> tuple[str, Estimates]:
    note = f"The method is {method.upper()}, because {why}."
    return method, replace(estimates, notes=(note, *estimates.notes))


def _ask(task: Task, cause: str) -> InputError:
    message = f"The right method depends on how these answers were collected: {cause}."
    return _unknown_collection(task, message)


def _unknown_collection(task: Task, message: str) -> InputError:
    remedy = (
        f"Give {option('collected', 'fixed')} if forms were assigned beforehand, even by ability, "
        f"or {option('collected', 'adaptive')} if people's answers decided which items they got."
    )
    problem = Problem(message, remedy, code="unknown_collection")
    return InputError(problem, task.scores.responses.source)
