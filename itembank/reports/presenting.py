"""The pictures and files of a diagnosis. Matplotlib is imported only when one is wanted."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from cat.errors import InputError, Problem, suggest
from itembank.interfaces import option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itembank.diagnostics.diagnosis import Diagnosis


class Presenting:
    """The part of `Diagnosis` that draws and writes."""

    @property
    def _of(self) -> "Diagnosis":
        return cast("Diagnosis", self)

    def wright_map(self) -> "Figure":
        """Persons against items, on one scale."""
        from itembank.reports.figures.scale import wright_map

        return wright_map(self._of.basis, self._of.scale)

    def item_curve(self, item: str) -> "Figure":
        """An item's expected score, with the mean scores that were observed."""
        from itembank.reports.figures.curves import item_curve

        return item_curve(self._of.basis, self._row(item))

    def category_curves(self, item: str) -> "Figure":
        """The chance of each of an item's scores, and the zones in which each is expected."""
        from itembank.reports.figures.curves import category_curves

        return category_curves(self._of.basis, self._row(item))

    def information_curve(self) -> "Figure":
        """The information and SEE of a test made of all the items."""
        from itembank.reports.figures.scale import information_curve

        return information_curve(self._of.basis)

    def score_curve(self) -> "Figure":
        """The measure of each raw score on all the items."""
        from itembank.reports.figures.scale import score_curve

        return score_curve(self._of.score_table)

    def dif_plot(self, column: str | None = None) -> "Figure":
        """Each item's contrast between the groups of a column, by default the first."""
        from itembank.reports.figures.dif import dif_plot

        columns = self._of.groups
        if not columns:
            message = "There are no groups to compare."
            raise InputError(
                Problem(
                    message, f"Give {option('groups', function='diagnose')}.", code="missing_value"
                )
            )
        name = _known("group column", next(iter(columns)) if column is None else column, columns)
        return dif_plot(name, self._of.dif[name])

    def key_map(self, person: str) -> "Figure":
        """The answers of the person with this id along the scale, with the unexpected marked."""
        from itembank.reports.figures.key_map import key_map

        basis, ids = self._of.basis, self._of.fit.scores.responses.person_ids
        row = ids.index(_known("person", person, ids))
        ability = basis.measures.ability[row]
        if np.isnan(ability):
            message = f'"{person}" answered no item that has a measure.'
            raise InputError(Problem(message, "Choose another person.", code="too_little_data"))
        return key_map(basis, row, float(self._of.norms.percentile(ability)))

    def write_report(self, path: str | Path) -> None:
        """Write the findings, pictures and tables as one HTML file that needs nothing else."""
        from itembank.reports.report import write_report

        write_report(path, self._of)

    def write_tables(self, path: str | Path) -> None:
        """Write every table in full, as the sheets of an xlsx workbook."""
        from itembank.reports.sheets import write_tables

        write_tables(path, self._of)

    def _row(self, item: str) -> int:
        bank = self._of.basis.bank
        row = bank.index[_known("item", item, bank.index)]
        if not bank.measured[row]:
            message = f'"{item}" has no measure.'
            raise InputError(Problem(message, "Choose another item.", code="no_measure"))
        return row


def _known(kind: str, name: object, names: Collection[str]) -> str:
    if str(name) not in names:
        message = f'There is no {kind} "{name}".'
        raise InputError(Problem(message, suggest(str(name), names), code="not_found"))
    return str(name)
