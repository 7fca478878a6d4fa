"""From ratings or counts to measures: read, set extremes aside, check the plan, fit, tabulate."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Floats
from cat.errors import InputError, Problem, refuse, suggest
from cat.step.estimating.roots import EXTREME_ADJUSTMENT
from itembank.calibration.fitting.maximize import NoMaximumError
from itembank.facets.choices import COUNTED, ERRORS, MEASURED, RATING_METHODS, SUCCESSES
from itembank.facets.counts import fit_counts
from itembank.facets.curves import Curve, count_curve, rating_curve
from itembank.facets.observations import Observations
from itembank.facets.plan import Plan
from itembank.facets.ratings import (
    RatingFit,
    categories_used,
    fit_ratings,
    refuse_stray_codes,
    scales_of,
)
from itembank.facets.reading import ITEMS, read_observations
from itembank.facets.result import Facet, Measures
from itembank.facets.tables import Scoring, tabulate
from itembank.formats.responses.response_file import Declared, listed
from itembank.formats.tables.cells import column_name
from itembank.interfaces import option
from itembank.reports.table import Table
from itembank.responses import name_some
from itembank.threads import threads_for

if TYPE_CHECKING:
    import pandas as pd

USUAL_MISFIT, CLEAR_Z = 1.5, 3.0


def measure(
    data: "str | Path | pd.DataFrame",
    /,
    *,
    model: str = "facets",
    method: str | None = None,
    facets: Declared = (),
    steps_by: str | None = None,
    equal_subsets: bool = False,
    bias_correction: bool = True,
    counts: str | None = None,
    ignore: Declared = (),
    missing: Declared = (),
) -> Measures:
    """Measure persons, items, raters and any other facets, from a table of ratings or counts.

    `model` is "facets", "binomial" or "poisson". `facets` names columns that are facets besides
    the usual ones, `ignore` those to leave out, and `missing` the codes for no score.

    For ratings, `method` is "mml" or "jml", and `bias_correction` is for JML. `steps_by` names the
    facet whose elements each have their own thresholds. `equal_subsets` lets MML link a plan that
    is not connected, by taking the persons of all its subsets to be equally able.

    `counts` is "errors" or "successes", where the column's name does not say.
    """
    model = str(model).lower()
    method, counts = (None if value is None else str(value).lower() for value in (method, counts))
    refuse(_conflicts(model, method, steps_by, equal_subsets, bias_correction, counts))
    read = read_observations(data, model, listed(facets), counts, *map(listed, (ignore, missing)))
    with threads_for(sum(map(len, read.ids[1:]))):
        if model == "facets":
            result = _ratings(read, method, steps_by, equal_subsets, bias_correction)
        else:
            result = _counts(read, model)
    notes = [note for facet in result.facets.values() for note in _remarks(facet)]
    return replace(result, notes=(*result.notes, *notes))


def _conflicts(
    model: str,
    method: str | None,
    steps_by: str | None,
    equal_subsets: bool,
    bias_correction: bool,
    counts: str | None,
) -> Iterator[Problem]:
    settings = ("model", model, MEASURED), ("method", method, RATING_METHODS)
    for name, value, known in (*settings, ("counts", counts, COUNTED)):
        if value is not None and value not in known:
            message = f'"{value}" is not known here.'
            yield Problem(message, suggest(value, known), name, code="invalid_value")
    if model != "facets" and (method or steps_by or equal_subsets):
        message = "Counts have one method, and no steps or subsets."
        yield Problem(message, "Leave those out.", code="not_applicable")
    if model == "facets" and counts:
        message = "Ratings are not counts."
        yield Problem(message, "Use the model binomial or poisson.", code="not_applicable")
    if not bias_correction and method != "jml":
        message = "Only JML has a bias correction to turn off."
        yield Problem(message, "Use the method jml.", code="not_applicable")
    if equal_subsets and method == "jml":
        message = "Only MML can take subsets to be equally able."
        yield Problem(message, "Use the method mml.", code="conflicting_values")


def _informative(
    data: Observations, ends: Callable[[Observations], Curve], *, keep_persons: bool
) -> Plan:
    """The plan without its extreme elements. Setting some aside can make others extreme."""
    while len(data.scores):
        _, low, high = ends(data)
        facets = range(keep_persons, len(data.names))
        aside = np.any([data.extreme(f, low, high)[data.elements[f]] for f in facets], axis=0)
        if not aside.any():
            return Plan(data)
        data = data.where(~aside)
    message = "Nothing can be measured: every score belongs to an extreme person or element."
    remedy = "Collect more, and more varied, scores."
    raise InputError(Problem(message, remedy, code="too_little_data"), data.source)


def _counts(data: Observations, model: str) -> Measures:
    def curve(part: Observations) -> Curve:
        return count_curve(model, part.sizes, data.sign)

    def fair(facet: int, logits: Floats) -> Floats:
        return np.asarray(count_curve(model, np.ones(len(logits)), data.sign).cumulants(logits)[0])

    plan = _informative(data, curve, keep_persons=False)
    plan.refuse_unlinked(np.ones(len(plan.combination)), _how_to_link())
    (values, covariance, peak), robust, dispersion = fit_counts(plan, model)
    found = {}
    for facet in plan.facets:
        trials = [plan.centred(facet, values, own) for own in (covariance, *robust)]
        found[facet] = trials[0][0], np.max([se for _, se in trials], axis=0)
    ratio, counted = dispersion.ratio, ERRORS if data.sign < 0 else SUCCESSES
    facets = tabulate(data, found, Scoring(curve, fair, dispersion.widened))
    notes = [f"The counts are of {counted}, so {'fewer' if data.sign < 0 else 'more'} mean abler."]
    if dispersion.freedom:
        ending = ": they are over-dispersed, and SEs and fit allow for it" * dispersion.clear
        notes.append(f"They vary {ratio:.2f} times as much as the model says{ending}.")
    named = {facet.name: facet for facet in facets}
    return Measures(model, "cml", named, peak, tuple(notes), counts=counted, dispersion=ratio)


def _ratings(
    data: Observations, method: str | None, steps_by: str | None, equal: bool, corrected: bool
) -> Measures:
    refuse_stray_codes(data)
    names, by, notes = [*map(column_name, data.names)], None, []
    if steps_by is not None:
        if column_name(steps_by) not in names[1:]:
            remedy = suggest(steps_by, data.names[1:])
            message = f'"{steps_by}" is no facet that can have steps.'
            raise InputError(Problem(message, remedy, code="not_found"))
        by = names.index(column_name(steps_by), 1)
    origin, width = int(data.scores.min()), int(np.ptp(data.scores)) + 1

    def attempt(by: int | None, method: str) -> RatingFit:
        def ends(part: Observations) -> Curve:
            used = categories_used(part, by, origin, width) > 0
            return rating_curve(np.where(used, 0.0, -np.inf), scales_of(part, by), origin)

        plan = _informative(data, ends, keep_persons=method == "mml")
        _, low, high = ends(plan.data)
        linking = ~plan.data.extreme(0, low, high)[plan.data.elements[0]]
        plan.refuse_unlinked(
            None if equal else linking.astype(float), _how_to_link(or_assume=not equal)
        )
        return fit_ratings(plan, by, method, corrected)

    fit = attempt(by, method or "mml")
    item = next((facet for facet, name in enumerate(names) if name in ITEMS), None)
    if by is None and item is not None and fit.has_shorter_scale(item):
        by, fit = item, attempt(item, method or "mml")
        notes.append(f"Each {data.names[item]} has its own thresholds, since their ranges differ.")
    if equal:
        notes.append("The measures rest on every subset's persons being equally able.")
    elif fit.unevenly_assigned():
        outcome = "MML takes them for one population, so its measures may be biased."
        if method is None:
            with suppress(NoMaximumError):
                fit, outcome = attempt(by, "jml"), "So JML was used, which does not mind."
        notes.append(f"Some elements met abler persons than others did. {outcome}")
    if fit.population is None:
        notes.append(
            "JML spreads measures too widely, "
            + ("so they were shrunk by (L - 1) / L." if corrected else "and these are uncorrected.")
        )
    return _rating_measures(data, fit, by, notes, classical=not corrected)


def _rating_measures(
    data: Observations, fit: RatingFit, by: int | None, notes: list[str], *, classical: bool
) -> Measures:
    plan, (values, covariance, peak), logs = fit.layout.plan, fit.solution, fit.log_weights
    scales = np.flatnonzero(fit.used.any(axis=1))

    def curve(part: Observations) -> Curve:
        return rating_curve(logs, scales_of(part, by), fit.origin)

    def fair(facet: int, logits: Floats) -> Floats:
        own = [np.arange(len(logits))] if facet == by else (np.full(len(logits), s) for s in scales)
        means = (rating_curve(logs, one, fit.origin).cumulants(logits)[0] for one in own)
        return sum(means, np.zeros(len(logits))) / (1 if facet == by else len(scales))

    found = {facet: plan.centred(facet, values, covariance) for facet in plan.facets}
    scoring = Scoring(curve, fair, lambda _, variance: variance, fit.twins, classical=classical)
    facets, population = tabulate(data, found, scoring), None
    if fit.posterior is not None and fit.population is not None:
        shift = sum(np.append(values, 0)[plan.columns[f][plan.used[f]]].mean() for f in plan.facets)
        facets[0].columns.update(eap=fit.posterior[0] - shift, eap_se=fit.posterior[1])
        population = float(fit.population[0] - shift), fit.population[1]
    steps, errors = (
        np.pad(own, ((0, 0), (1, 0)), constant_values=np.nan) for own in fit.thresholds()
    )
    totals, rows = categories_used(plan.data, by, fit.origin, logs.shape[1]), []
    for scale in scales:
        low, high = np.flatnonzero(fit.used[scale])[[0, -1]].tolist()
        name = "all" if by is None else data.ids[by][scale]
        rows += [
            [name, fit.origin + k, *(own[scale, k].item() for own in (totals, steps, errors))]
            for k in range(low, high + 1)
        ]
    if empty := [f"{rating} of {name}" for name, rating, count, *_ in rows if not count]:
        notes.append(f"No threshold lies beside a rating that no one gave: {name_some(empty)}.")
    table = Table(["scale", "rating", "count", "threshold", "se"], rows, "Thresholds")
    named, method = {facet.name: facet for facet in facets}, "mml" if population else "jml"
    return Measures("facets", method, named, peak, tuple(notes), table, population)


def _remarks(facet: Facet) -> Iterator[str]:
    """The elements whose measures need care."""
    columns = facet.columns
    erratic = (columns["infit"] > USUAL_MISFIT) & (columns["infit_z"] > CLEAR_Z)
    for chosen, remark in [
        (
            columns["extreme"],
            f"all scores are extreme, so the total is moved by {EXTREME_ADJUSTMENT}",
        ),
        (np.isnan(columns["measure"]), "no score gives a measure"),
        (erratic, "the scores are erratic"),
    ]:
        if chosen.any():
            yield f"In facet {facet.name!r}, {remark}: {name_some([*compress(facet.ids, chosen)])}."


def _how_to_link(or_assume: bool = False) -> str:
    ignore, equal = option("ignore", function="measure"), option("equal_subsets", True)
    remedy = (
        "Add scores that join the subsets, or leave out a facet that goes with another, "
        f"with {ignore}."
    )
    return remedy + or_assume * f" If persons were assigned to them at random, give {equal}."
