"""Items' measures from usage data, which state neither their scale nor their model."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from xml.etree.ElementTree import Element

from cat.bank import MOST_GUESSING, SLOPES
from cat.errors import InputError, Problem
from itembank.formats.banks.bank_columns import STEPS
from itembank.formats.banks.source import Answers, ask
from itembank.formats.notes import note
from itembank.formats.qti.tree import MOST_PARTS, unfit, word
from itembank.formats.tables.cells import cell_text, parse_number
from itembank.formats.tables.grid import check_limit

LARGEST_LOGIT = 10.0
LARGEST_MEAN = 5.0
# Steps are taken for locations if their mean is within this of the difficulty.
_ROUNDING = 0.02

_PARAMETER = re.compile(r"([abcd])[-_ ]?para?m(eter)?", re.IGNORECASE)
_STEP = re.compile(r"d(\d\d?)", re.IGNORECASE)


class Usage:
    """The parameters in a package's usage data, in logits, by the identifier that they name."""

    def __init__(self, files: Iterable[Element], answers: Answers) -> None:
        self._units, self._origin = answers.get("scale_unit", 1.0), answers.get("scale_origin", 0.0)
        self._scaling = answers.get("scaling")
        if not (0 < self._units < math.inf and math.isfinite(self._origin)):
            raise InputError(
                Problem("This is no scale.", "Give a scale unit above 0.", code="invalid_value")
            )
        self._found: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
        count = 0
        for statistic in (statistic for file in files for statistic in file):
            values = dict(_values(statistic))
            for target in statistic.iterfind("targetobject"):
                check_limit(count := count + len(values), MOST_PARTS, "parameters")
                if "partidentifier" not in target.attrib:
                    for name, value in values.items():
                        self._found[word(target, "identifier")][name].add(value)
        self._check_scale()

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._found

    def cells(self, identifier: str, top: int) -> dict[str, str]:
        """The measure of an item that scores 0 to `top`, or `InputError` with why it has none."""
        if any(len(values) > 1 for values in self._found[identifier].values()):
            unfit("Its usage data give a parameter more than one value.")
        given = {name: min(values) for name, values in self._found[identifier].items()}
        if not all(map(math.isfinite, given.values())):
            unfit("Its usage data hold a value that is not a number.")
        if given.get("d", 1) != 1:
            unfit("Its usage data give an upper asymptote, which no model here has.")
        cells = dict(zip(STEPS, self._steps(given, top), strict=False))
        slope, floor = given.get("a", 1.0) * self._units, given.get("c", 0.0)
        if "a" in given and (self._scaling or self._is_sloped):
            if self._scaling is None:
                unfit("Its usage data give a slope, but not the constant D.", ask(scaling=1.7))
            cells["discrimination"] = slope = slope * self._scaling
            if not SLOPES[0] <= slope <= SLOPES[1]:
                unfit("Its usage data give a slope that is out of range.")
        if not 0 <= floor <= (MOST_GUESSING if top == 1 else 0):
            unfit("Its usage data give a guessing value that it cannot have.")
        cells |= {"guessing": floor} if floor else {}
        if top == 1 and given.get("se", -1) >= 0:
            cells["se"] = given["se"] / self._units
        return {name: cell_text(value) for name, value in cells.items()}

    def _logits(self, value: float) -> float:
        return (value - self._origin) / self._units

    def _steps(self, given: dict[str, float], top: int) -> list[float]:
        names = {name for name in given if _STEP.fullmatch(name)}
        if top == 1 and "b" in given and len(names) <= 1:
            return [self._logits(given["b"])]
        wanted = [f"d{step}" for step in range(1, top + 1)]
        if names != set(wanted):
            unfit(f"It scores 0 to {top}, but its usage data do not give a measure for each step.")
        steps = [given[name] for name in wanted]
        mean, allowed = fmean(steps), _ROUNDING * self._units
        if abs(mean) <= allowed or abs(mean - given.get("b", mean)) > allowed:
            unfit("Its steps may be distances from its difficulty, whose sign is not stated.")
        return [self._logits(step) for step in steps]

    def _check_scale(self) -> None:
        """One scale holds for all the items, so a few that look like logits are not kept."""
        named = [
            (name, value)
            for item in self._found.values()
            for name, values in item.items()
            for value in values
            if math.isfinite(value)
        ]
        self._is_sloped = any(name == "a" and value * self._units != 1 for name, value in named)
        places = [self._logits(v) for name, v in named if name == "b" or _STEP.fullmatch(name)]
        if places and (max(map(abs, places)) > LARGEST_LOGIT or abs(fmean(places)) > LARGEST_MEAN):
            note(
                f"The usage data's difficulties run from {min(places):g} to {max(places):g}, which "
                "cannot be logits, so no item has a measure. Do you know their scale? "
                f"{ask(scale_unit=100, scale_origin=500)}"
            )
            self._found.clear()


def _values(statistic: Element) -> Iterator[tuple[str, float]]:
    if not (found := _PARAMETER.fullmatch(word(statistic, "name"))):
        return
    letter = found[1].lower()
    if (value := statistic.findtext("value")) is not None:
        yield letter, _number(value)
        if letter == "b" and "stderror" in statistic.attrib:
            yield "se", _number(word(statistic, "stderror"))
    for entry in statistic.iterfind("mapping/mapentry"):
        if letter == "d" and (step := _STEP.fullmatch(word(entry, "mapkey"))):
            yield f"d{int(step[1])}", _number(word(entry, "mappedvalue"))


def _number(text: str) -> float:
    number = parse_number(text.strip())
    return math.inf if number is None else number
