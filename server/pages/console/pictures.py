"""The pictures of a preview and of a session, small enough to be read on a phone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itembank.reports.figures.canvas import BLUE, GREY, MEASURE, PALE, RED, SMALL, canvas, legend
from itembank.reports.figures.key_map import Pattern, pattern_map
from itembank.reports.page import svg
from server.operations.administration.history import Step
from server.store.database import Database

# A band with fewer simulated people has figures that are mostly chance.
FEWEST_IN_A_BAND = 20
WIDTH = 5.2
_ABILITY = "True ability in logits"


def session_picture(
    _: Database, picture: str, steps: Sequence[Step], pattern: Pattern, examinee: str
) -> bytes:
    """The "path" or the "keymap" as SVG. Call it by `offload`."""
    if picture == "path":
        return svg(_path_picture(steps, pattern.design.cuts))
    return svg(pattern_map(pattern, examinee, width=WIDTH))


def length_picture(summary: Mapping[str, Any]) -> Figure:
    figure, axes = canvas("Length", _ABILITY, "Mean number of items", SMALL)
    _by_band(axes, summary, "mean_length", "o-", BLUE, "Mean length")
    return _finished(figure, axes)


def precision_picture(summary: Mapping[str, Any]) -> Figure:
    figure, axes = canvas("Precision", _ABILITY, "Error in logits", SMALL)
    _by_band(axes, summary, "mean_see", "o-", BLUE, "Reported (SEE)")
    _by_band(axes, summary, "rmse", "x--", RED, "Real (RMSE)")
    return _finished(figure, axes)


def exposure_picture(summary: Mapping[str, Any], shares: Sequence[float]) -> Figure:
    """`shares` are those of evenly spaced ranks among the items, from the most seen."""
    figure, axes = canvas("Exposure", "Items, from the most seen", "Examinees who see it", SMALL)
    edges = np.linspace(0, 1, len(shares) + 1)
    axes.stairs(shares, edges, fill=True, color=PALE)
    axes.stairs(shares, edges, baseline=None, color=BLUE, linewidth=1.5, label="Exposure")
    if (cap := summary["design"]["max_exposure"]) < 1:
        axes.axhline(cap, color=RED, linestyle="--", label="Cap")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_xlim(0, 1)
    return _finished(figure, axes)


def _path_picture(answered: Sequence[Step], cuts: Sequence[float]) -> Figure:
    """The estimate after each answer, among the difficulties of the items that were given."""
    figure, axes = canvas("Path of estimates", "Answer", MEASURE, (WIDTH, 4))
    steps = [step for step in answered if step.counted]
    path = np.array([(step.position, step.ability, step.see) for step in steps], np.float64)
    position, ability, see = path.T
    axes.fill_between(position, ability - see, ability + see, color=PALE, label="± 1 SEE")
    axes.plot(position, ability, ".-", color=BLUE, label="Estimate")
    shares = np.array([step.score / step.top_score for step in steps])
    difficulty = np.array([step.difficulty for step in steps], np.float64)
    for label, marker, colour, chosen in (
        ("Item, right", "^", GREY, shares == 1),
        ("Item, partly right", "s", GREY, (shares > 0) & (shares < 1)),
        ("Item, wrong", "x", RED, shares == 0),
    ):
        if chosen.any():
            axes.plot(position[chosen], difficulty[chosen], marker, ms=5, c=colour, label=label)
    for number, cut in enumerate(cuts):
        axes.axhline(cut, color=GREY, linestyle=":", label=None if number else "Cut")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(figure, columns=3)
    return figure


def _by_band(
    axes: Axes, summary: Mapping[str, Any], key: str, style: str, colour: str, label: str
) -> None:
    bands = [
        band
        for band in summary["bands"]
        if band["examinees"] >= FEWEST_IN_A_BAND and None not in (band["from"], band["to"])
    ]
    middles = [(band["from"] + band["to"]) / 2 for band in bands]
    axes.plot(middles, [band[key] for band in bands], style, color=colour, label=label)


def _finished(figure: Figure, axes: Axes) -> Figure:
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    legend(figure)
    return figure
