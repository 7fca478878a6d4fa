"""The facets on the Wright map, and the page around it."""

from itertools import compress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itembank.facets.result import MODEL_NAMES, Measures
from itembank.interfaces import worded
from itembank.reports.figures.canvas import BLUE, MEASURE, RED, Drawing, frame, short
from itembank.reports.figures.scale import LETTERS_IN_A_ROW, ROWS, name_items
from itembank.reports.page import Heading, Part, Picture, write_page

MOST_NAMED, MOST_LISTED = 40, 2_000


def wright_map(fit: Measures) -> Figure:
    """A column for each facet. Persons, and a facet with many elements, are counted."""
    columns = [(own.name, own.ids, own.columns["measure"]) for own in fit.facets.values()]
    if fit.thresholds:
        scales, ratings, _, steps, _ = zip(*fit.thresholds.rows, strict=True)
        shared = len(set(scales)) == 1
        ids = [f"{'' if shared else s} {k}".strip() for s, k in zip(scales, ratings, strict=True)]
        columns.append(("thresholds", ids, np.array(steps)))
    everything = np.concatenate([measures for *_, measures in columns])
    edges = np.histogram_bin_edges(everything[np.isfinite(everything)], ROWS)
    middles, height = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    figure = Drawing(figsize=(2.3 * len(columns), 6.8), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True)
    for place, (axes, (name, ids, measures)) in enumerate(zip(panels, columns, strict=True)):
        known = np.isfinite(measures)
        frame(axes, short(name), "", "" if place else MEASURE)
        if place and len(ids) <= MOST_NAMED:
            name_items(
                axes, [*compress(ids, known)], measures[known], edges, LETTERS_IN_A_ROW // 2 - 3
            )
        else:
            counts = np.histogram(measures[known], edges)[0]
            axes.barh(middles, counts, 0.88 * height, color=RED if place else BLUE)
            axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    panels[0].set_ylim(edges[0] - height / 2, edges[-1] + height / 2)
    return figure


def write_report(path: str | Path, fit: Measures) -> None:
    caption = "Abler persons, harder items and harsher raters are higher up."
    guide = (
        "A fair average is the score to expect if everything that an element met had been average. "
        "Infit and outfit are near 1 where scores are as predictable as the model says. "
        "High separation is welcome among persons; among raters it means that they differ."
    )
    persons = fit.facets["person"].listing()
    if len(persons.rows) > MOST_LISTED:
        whole = worded(command="The table that --out writes", otherwise="The table of measures")
        title = f"The first {MOST_LISTED:,} persons. {whole} has them all."
        persons = persons._replace(rows=persons.rows[:MOST_LISTED], title=title)
    parts: list[Part] = [repr(fit), *fit.notes, Heading("Wright map")]
    parts += [Picture(wright_map(fit), caption), Heading("Facets"), guide, *fit.overview()]
    write_page(path, MODEL_NAMES[fit.model], [*parts, Heading("Persons"), persons])
