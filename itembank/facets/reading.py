"""Ratings and counts from a table: which columns are facets, scores, trials and exposures."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cat.arrays import Floats, Ints
from cat.errors import InputError, Problem, refuse, suggest
from itembank.facets.choices import ERRORS, SUCCESSES
from itembank.facets.observations import Observations, combinations, distinct
from itembank.formats.responses import response_columns as named
from itembank.formats.responses.response_columns import find
from itembank.formats.responses.response_table import blank_ids, numbered
from itembank.formats.tables.cells import column_name, is_missing, parse_number, quoted
from itembank.formats.tables.table import Table, naming, read_table
from itembank.interfaces import option

if TYPE_CHECKING:
    import pandas as pd

ITEMS = (*named.ITEM, "criterion", "criteria", "trait", "passage")
FACETS = frozenset({*ITEMS, *named.RATER, "task", "task_id", "prompt", "station", "occasion"})
DIRECTIONS = dict.fromkeys(("errors", "mistakes", "miscues", "misses", "failures"), ERRORS)
DIRECTIONS |= dict.fromkeys(("successes", "correct", "hits"), SUCCESSES)
SCORES = {
    "facets": ("rating", *named.SCORE, "mark"),
    **dict.fromkeys(("binomial", "poisson"), (*DIRECTIONS, "count", *named.SCORE)),
}
SIZES = {
    "facets": (),
    "binomial": ("trials", "attempts"),
    "poisson": ("exposure", "words", "length", "minutes", "seconds"),
}
LARGEST = 1e9
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_observations(
    source: "str | Path | pd.DataFrame",
    model: str,
    facets: Sequence[str],
    counts: str | None,
    ignore: Sequence[str],
    missing: Sequence[str],
) -> Observations:
    """A long table has a column of scores. In a wide one, each column left over is an item."""
    if isinstance(source, str | PathLike):
        known = {*named.PERSON, *FACETS, *SCORES[model], *map(column_name, facets)}
        table = read_table(source, known)
    else:
        from itembank.formats.tables.frame import frame_table

        table = frame_table(source)
    with naming(table.source):
        who, scored, size, wide = _columns(table, model, facets, ignore)
        sign = _sign(model, counts, "" if wide else table.names[scored[0]])
        problems = [problem for column in who for problem in blank_ids(table, column)]
        scores = np.column_stack([_numbers(table, c, missing, problems) for c in scored])
        given = np.isfinite(scores)
        rows, items = np.nonzero(given)
        scores, sizes = scores[given], np.ones(len(rows))
        if size is not None:
            sizes = _numbers(table, size, (), problems, whole=model == "binomial")[rows]
            problems = problems or [*_impossible(table, size, rows, scores, sizes, model)]
        refuse(problems)
        if not (tried := sizes > 0).all():
            rows, items, scores, sizes = rows[tried], items[tried], scores[tried], sizes[tried]
        if not len(rows):
            raise InputError(Problem("There are no scores.", "Fill them in.", code="empty_input"))
        numbers, ids = map(list, zip(*(numbered(table, column) for column in who), strict=True))
        names = ["person", *(table.headers[column].lower() for column in who[1:])]
        elements = [own[rows].astype(np.int64) for own in numbers]
        if wide:
            names.insert(1, "column" if "item" in names else "item")
            ids.insert(1, [table.headers[column] for column in scored])
            elements.insert(1, items)
        refuse([*_repeats(table, rows, elements), *_respelt(names, ids)])
    signed = sign * scores.astype(np.int64)
    return Observations(table.source, names, ids, elements, signed, sizes, sign)


def _columns(
    table: Table, model: str, facets: Sequence[str], ignore: Sequence[str]
) -> tuple[list[int], list[int], int | None, bool]:
    """The columns of the facets, of the scores and of the sizes, and whether the table is wide."""
    names = table.names
    refuse(
        Problem(
            f"There is no column {quoted(header)}.",
            suggest(header, table.headers),
            "header",
            code="missing_column",
        )
        for header in (*facets, *ignore)
        if column_name(header) not in names
    )
    left = [c for c, name in enumerate(names) if name not in map(column_name, ignore)]

    def take(wanted: Sequence[str]) -> int | None:
        if (column := find(wanted, names, left)) is not None:
            left.remove(column)
        return column

    chosen = [take([column_name(name)]) for name in facets if column_name(name) != "person"]
    person, score = take((*named.PERSON, *named.ROW_NAMES)), take(SCORES[model])
    size = take(SIZES[model])
    chosen += [take([name]) for name in names if name in FACETS]
    others = sorted(column for column in chosen if column is not None)
    left = [column for column in left if names[column] not in (*named.ROW_NAMES, *named.REMARKS)]
    wide = score is None
    remedy = (
        f"If it is a facet, name it with {option('facets')}. "
        f"Otherwise leave it out with {option('ignore', function='measure')}."
    )
    problems = [
        Problem(
            "The part that this column plays is not clear.",
            remedy,
            f"column {header}",
            code="unexpected_column",
        )
        for column, header in enumerate(table.headers)
        if column in left and (not wide or names[column] in named.ABOUT_PERSONS)
    ]
    if model == "binomial" and size is None:
        message = "There is no column of trials."
        problems.append(Problem(message, 'Head it "trials".', "header", code="missing_column"))
    if wide and (not left or any(names[column] in ITEMS for column in others)):
        heading = "score" if model == "facets" else 'errors" or "successes'
        message = "There is no column of scores."
        problems.append(Problem(message, f'Head it "{heading}".', "header", code="missing_column"))
    elif not wide and not others:
        remedy = f'Add a column "item" or "rater", or name yours with {option("facets")}.'
        message = "There is no facet but the persons."
        problems.append(Problem(message, remedy, "header", code="missing_column"))
    if person is None:
        absent = Problem(
            "There is no column of persons.", 'Head it "person".', "header", code="missing_column"
        )
        raise InputError([absent, *problems])
    refuse(problems)
    return [person, *others], left if score is None else [score], size, wide


def _sign(model: str, counts: str | None, header: str) -> int:
    headed = DIRECTIONS.get(header)
    if counts and headed and counts != headed:
        message = f"The column is headed {quoted(header)}, but is said to count {counts}."
        remedy = f"Rename it, or leave out {option('counts')}."
        raise InputError(Problem(message, remedy, code="conflicting_values"))
    if model == "poisson" and not (counts or headed):
        message = "Nothing says whether a high count is good or bad."
        remedy = f"Give {option('counts', ERRORS)} or {option('counts', 'successes')}."
        raise InputError(Problem(message, remedy, code="ambiguous_input"))
    return -1 if (counts or headed) == ERRORS else 1


def _numbers(
    table: Table, column: int, missing: Sequence[str], problems: list[Problem], whole: bool = True
) -> Floats:
    """A column's numbers, with NaN for none. Each different cell that is unfit joins `problems`."""
    places, texts = numbered(table, column)
    values, absent = np.full(len(texts), np.nan), {parse_number(t) or t.lower() for t in missing}
    decimals = not whole and any(
        re.search(r"[.,]", text) and not _THOUSANDS.fullmatch(text) for text in texts
    )
    unfit = {}
    for place, text in enumerate(texts):
        number = parse_number(text)
        if is_missing(text) or (number or text.lower()) in absent:
            continue
        if _THOUSANDS.fullmatch(text) and not decimals:
            unfit[place] = (
                "may mark thousands or decimals.",
                "Drop the mark, or add a 0 to the decimals.",
            )
        elif number is None or not 0 <= number <= LARGEST or (whole and number % 1):
            kind = "whole number" if whole else "number"
            unfit[place] = f"is not a {kind} from 0 up.", _remedy(number, whole)
        else:
            values[place] = number
    if unfit:
        firsts = np.unique(places, return_index=True)[1]
        problems += [
            Problem(
                f"{quoted(texts[place])} {fault}",
                remedy,
                table.place(firsts[place], column),
                code="invalid_value",
            )
            for place, (fault, remedy) in unfit.items()
        ]
    return values[places]


def declare_missing() -> str:
    return f"If it stands for no score, say so with {option('missing', function='measure')}."


def _remedy(number: float | None, whole: bool) -> str:
    if whole and number is not None and number % 1 == 0.5:
        return "If the scale has half points, double every score. Otherwise correct it."
    if whole and number is not None and number < 0:
        return f"If the scale runs below 0, raise every score alike. {declare_missing()}"
    return f"Correct it. {declare_missing()}"


def _impossible(
    table: Table, column: int, rows: Ints, scores: Floats, sizes: Floats, model: str
) -> Iterator[Problem]:
    most = sizes if model == "binomial" else np.where(sizes == 0, 0.0, np.inf)
    for at in np.flatnonzero(np.isnan(sizes) | (scores > most)).tolist():
        fault = "has no number here" if np.isnan(sizes[at]) else f"cannot come from {sizes[at]:g}"
        message = f"A count of {scores[at]:.0f} {fault}."
        remedy = "Correct one of them."
        yield Problem(message, remedy, table.place(rows[at], column), code="invalid_response")


def _repeats(table: Table, rows: Ints, elements: list[Ints]) -> Iterator[Problem]:
    keys, count = combinations(elements[1:])
    keys += elements[0] * count
    if len(distinct(keys, int(keys.max()) + 1)) < len(keys):
        keys = np.unique(keys, return_inverse=True)[1]
        firsts = rows[np.unique(keys, return_index=True)[1]][keys]
        remedy = "Keep one, or add the facet that tells them apart, such as the occasion."
        for row, first in dict(
            zip(rows[firsts != rows], firsts[firsts != rows], strict=True)
        ).items():
            message = f"These elements already have a score on {table.place(first)}."
            yield Problem(message, remedy, table.place(row), code="duplicate_response")


def _respelt(names: list[str], ids: list[list[str]]) -> Iterator[Problem]:
    """Two spellings would make two elements of one. Capitals may tell persons' codes apart."""
    for facet, (name, own) in enumerate(zip(names, ids, strict=True)):
        if not facet and (codes := "".join(own)).isascii() and "." not in codes:
            continue
        seen: dict[str, str] = {}
        for text in own:
            plain = unicodedata.normalize("NFKC", text.casefold() if facet else text).rstrip(".")
            if (first := seen.setdefault(plain, text)) != text:
                message = (
                    f"{quoted(first)} and {quoted(text)} look like one name, spelt in two ways."
                )
                remedy = "Spell each element one way."
                yield Problem(message, remedy, f"column {name}", code="similar_ids")
