"""Whether a calibrated bank can be used, and what to fix."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cat.errors import InputError, Problem, suggest
from itembank.calibration.result import Calibration
from itembank.diagnostics.assumptions import categories as of_categories
from itembank.diagnostics.assumptions import components as of_components
from itembank.diagnostics.assumptions import dependence as of_dependence
from itembank.diagnostics.assumptions import dif as of_dif
from itembank.diagnostics.assumptions import distractors as of_distractors
from itembank.diagnostics.assumptions.testlets import Summed, Testlets, summed
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit import anchors as of_anchors
from itembank.diagnostics.fit import items as of_items
from itembank.diagnostics.fit import persons as of_persons
from itembank.diagnostics.fit.andersen import Andersen, andersen
from itembank.diagnostics.groups import group_columns
from itembank.diagnostics.precision import separation
from itembank.diagnostics.precision.classical import Classical, classical
from itembank.diagnostics.precision.norms import Norms, UserScale
from itembank.diagnostics.precision.score_table import ScoreTable, score_table
from itembank.diagnostics.ranked import Ranked, worst_first
from itembank.interfaces import worded
from itembank.reports.finding import Finding
from itembank.reports.notebook import as_html
from itembank.reports.presenting import Presenting

if TYPE_CHECKING:
    import pandas as pd

MEAN_SQUARES = ("infit", "outfit", "infit_z", "outfit_z")

RASCH_ONLY = (
    "The diagnosis and its report are for Rasch models, and this fit has slopes or guessing."
)


def diagnose(
    fit: Calibration,
    *,
    groups: str | Sequence[str] | Mapping[str, ArrayLike] | ArrayLike | None = None,
    testlets: Testlets | bool | None = None,
    scale_origin: float = 0.0,
    scale_unit: float = 1.0,
) -> "Diagnosis":
    """Judge a calibration: fit, the model's assumptions, and precision.

    `groups` says whom to compare for DIF: names among the responses' `person_columns`, a label per
    person, or such labels by name. Left out, it is every person column with 2 to 20 labels.
    `testlets` says which items share a passage; True takes the bank's, or else the dependent items
    found. `scale_origin` and `scale_unit` add your own scale, such as 50 plus 10 a logit.
    """
    if not isinstance(fit, Calibration):
        message = "This is not a calibration."
        raise InputError(Problem(message, "Make one with calibrate.", "fit", code="wrong_type"))
    if fit.slopes:
        compare = worded(command="raschcat compare", otherwise="compare")
        remedy = f"Diagnose a Rasch fit of the same answers, or judge the models with {compare}."
        raise InputError(Problem(RASCH_ONLY, remedy, code="unsuitable_model"))
    columns = group_columns(fit.scores.responses, groups)
    return Diagnosis(fit, columns, testlets, UserScale(scale_origin, scale_unit))


class Diagnosis(Presenting):
    """What `diagnose` returns. Each part is worked out when first wanted."""

    def __init__(
        self,
        fit: Calibration,
        groups: Mapping[str, Sequence[str]],
        testlets: Testlets | bool | None,
        scale: UserScale,
    ) -> None:
        self.fit, self.groups, self.testlets, self.scale = fit, groups, testlets, scale
        self.basis = Basis(fit)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What was found, worst first, each with what to do."""
        return worst_first(self._ranked())

    @cached_property
    def items(self) -> "pd.DataFrame":
        """A row per item, in column order: its measure, its fit, and its classical figures."""
        fit, found = self.fit, self.item_fit
        columns = {"real_se": separation.real_se(fit.se, found.infit)}
        columns |= self.scale.columns(fit.difficulty, fit.se)
        columns |= {
            n: getattr(found, n) for n in (*MEAN_SQUARES, "fit_z", "fit_p", "slope", "flagged")
        }
        if self.classical:
            columns |= {n: getattr(self.classical, n) for n in ("item_rest", "alpha_if_deleted")}
        return fit.items.assign(**columns)

    @cached_property
    def persons(self) -> "pd.DataFrame":
        """A row per person: their score, ML measure, norms and fit."""
        import pandas as pd

        answers, found = self.basis.answers, self.person_fit
        ability, see, extreme = self.basis.measures
        return pd.DataFrame(
            {
                "id": self.fit.scores.responses.person_ids,
                "answers": np.diff(answers.starts),
                "score": self.basis.raw_scores,
                "max_score": self.basis.max_scores,
                "ability": ability,
                "see": see,
                "real_see": separation.real_se(see, found.infit),
                "extreme": extreme,
                **self.scale.columns(ability, see),
                **self.norms.columns(ability),
                **{name: getattr(found, name) for name in (*MEAN_SQUARES, "lz", "style")},
            }
        )

    @cached_property
    def precision(self) -> separation.Precision:
        """RMSE, separation and reliability, of persons and of items."""
        return separation.precision(self.basis)

    @cached_property
    def classical(self) -> Classical | None:
        """Alpha and its kin. None for adaptive data, or if two items were never given together."""
        return classical(self.basis)

    @cached_property
    def norms(self) -> Norms:
        """The z, T and percentile rank of any measure among these persons."""
        return Norms(self.basis.measures.ability)

    @cached_property
    def score_table(self) -> ScoreTable:
        """The measure of each raw score on the whole set of items."""
        return score_table(self.basis, self.classical, self.norms, self.scale)

    @cached_property
    def item_fit(self) -> of_items.ItemFit:
        """The fit columns of `items`, as arrays."""
        return of_items.item_fit(self.basis)

    @cached_property
    def person_fit(self) -> of_persons.PersonFit:
        """The fit columns of `persons`, as arrays."""
        return of_persons.person_fit(self.basis)

    @cached_property
    def andersen(self) -> Andersen | None:
        """Andersen's test of whether low and high scorers give the same item measures."""
        return andersen(self.basis)

    def unexpected(self, person: str) -> list[of_persons.Unexpected]:
        """The answers of the person with this id that surprise, the most surprising first."""
        ids = self.fit.scores.responses.person_ids
        if str(person) not in ids:
            message = f'There is no person "{person}".'
            raise InputError(Problem(message, suggest(str(person), ids), code="not_found"))
        return of_persons.unexpected(self.basis, ids.index(str(person)))

    @cached_property
    def dependence(self) -> of_dependence.Dependence:
        """Q3: the correlations of the items' residuals."""
        return of_dependence.dependence(self.basis)

    @cached_property
    def summed(self) -> Summed | None:
        """The reliability once each testlet is one partial credit item. None without `testlets`."""
        if self.testlets is True:
            return summed(self.basis, found=self.dependence)
        return summed(self.basis, self.testlets) if self.testlets else None

    @cached_property
    def components(self) -> of_components.Components | None:
        """The principal components of the residuals, against a simulated baseline."""
        return of_components.components(self.basis)

    @cached_property
    def dif(self) -> dict[str, of_dif.Dif]:
        """Differential item functioning, by group column."""
        return {name: of_dif.dif(self.basis, labels) for name, labels in self.groups.items()}

    @cached_property
    def categories(self) -> of_categories.Categories:
        """How the categories of rating and partial credit items were used."""
        return of_categories.categories(self.basis)

    @cached_property
    def distractors(self) -> of_distractors.Distractors:
        """Who took each choice of the multiple-choice items."""
        return of_distractors.distractors(self.basis)

    def summary(self) -> dict[str, Any]:
        """The findings, the precision and the table of items, as plain Python values."""
        return {
            "findings": [finding.to_dict() for finding in self.findings],
            "precision": asdict(self.precision),
            "classical": self.classical and self.classical.summary(),
            "items": self.items.to_dict("records"),
        }

    def _ranked(self) -> Iterator[Ranked]:
        yield from of_distractors.findings(self.distractors)
        yield from of_anchors.findings(self.fit.anchors)
        yield from of_components.findings(self.components)
        yield from of_dependence.findings(self.dependence, self.components)
        for column, result in self.dif.items():
            yield from of_dif.findings(result, column)
        yield from of_categories.findings(self.categories)
        yield from of_items.findings(self.item_fit)
        yield from of_persons.findings(self.person_fit)
        yield from separation.findings(self.precision)

    def __repr__(self) -> str:
        persons = len(self.fit.scores.responses)
        return f"<Diagnosis of {len(self.basis.ids):,} items from {persons:,} persons>"

    def _repr_html_(self) -> str:
        said = [f"{one.severity.title()}: {one.message} {one.remedy}" for one in self.findings]
        reliability = f"Person reliability: {self.precision.persons.reliability:.2f}."
        return as_html(self, [*(said or ["Nothing needs fixing."]), reliability], self.items)
