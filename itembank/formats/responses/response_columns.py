"""Which columns of a response file hold the persons, the items and the scores."""

import re
from collections.abc import Iterable, Sequence

from itembank.formats.tables.cells import column_name

# Each in order of preference, for a file that has several.
PERSON = (
    *("person", "person_id", "id", "pid"),
    *(
        f"{word}{ending}"
        for word in ("examinee", "student", "candidate", "respondent", "participant", "user")
        for ending in ("_id", "id", "")
    ),
    *("personid", "subject_id", "subject", "case", "name"),
)
ITEM = ("item", "item_id", "itemid", "question", "question_id")
SCORE = ("score", "resp", "response", "answer", "correct", "value")
# What was chosen or typed, in a file that has the score too.
RESPONSE = ("response", "answer", "resp")
WORDING = "wording"
RATER = tuple(
    f"{word}{ending}"
    for word in ("rater", "judge", "marker", "examiner", "grader", "scorer", "assessor")
    for ending in ("", "_id", "id", "_name")
)
# Columns that only another model can take into account.
MODEL_FOR = dict.fromkeys(RATER, "facets") | {"trials": "binomial", "exposure": "poisson"}
ADAPTIVE, START, POSITION = "adaptive", "start", "position"
# These mark the server's export, whose scores were made from the bank's codes already.
EXPORTED = frozenset({"response", "bank_version", ADAPTIVE})
# The export's kinds of question whose response is no single choice.
UNLETTERED = ("multiple", "number", "text")
KEY_ROW = ("key", "answer_key")
OMITTED = ("missing", "wrong")
KNOWN = frozenset(PERSON + ITEM + SCORE)

# What pandas and R call a column of row names that they have read back.
ROW_NAMES = ("", "unnamed:_0")
REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
# Facts about a person, which are often small numbers that would pass for an item's codes.
ABOUT_PERSONS = frozenset(
    {
        *PERSON,
        *("age", "sex", "gender", "female", "male", "ethnicity", "race", "language", "country"),
        *("group", "cohort", "condition", "treatment", "wave", "year", "education", "region"),
        *("school", "class", "grade", "site", "booklet", "form", "version"),
        *("total", "total_score", "raw_score", "score", "sum", "weight", "time", "duration"),
        *("first_name", "last_name", "surname", "email", "date", "timestamp"),
        *REMARKS,
    }
)
_NUMBERED_ITEM = re.compile(r"(q|qn|question|i|it|item|task)[ _.#-]*\d+[a-z]?", re.IGNORECASE)


def find(wanted: Iterable[str], names: Sequence[str], among: Iterable[int]) -> int | None:
    """The column that has the most preferred of the wanted names."""
    columns = {names[column]: column for column in sorted(among, reverse=True)}
    return next((columns[name] for name in wanted if name in columns), None)


def needed_columns(
    headers: Sequence[str], also: Iterable[str], doubtful: Iterable[str]
) -> list[bool]:
    """Which columns are read. A long file's others, such as timings, can be most of its text.

    A `doubtful` header may not play the part that its name suggests, so all are then read.
    """
    names = [column_name(header) for header in headers]
    roles = [find(role, names, range(len(names))) for role in (PERSON, ITEM, SCORE)]
    parts = {names[column] for column in roles if column is not None}
    if len(parts) < len(roles) or not parts.isdisjoint(map(column_name, doubtful)):
        return [True] * len(names)
    wanted = {*parts, *RESPONSE, WORDING, ADAPTIVE, START, POSITION, *map(column_name, also)}
    return [name in wanted for name in names]


def names_items(headers: Iterable[str]) -> bool:
    """Whether every header could be an item's, so that a table needs no more interpreting."""
    return (KNOWN | ABOUT_PERSONS | set(ROW_NAMES)).isdisjoint(map(column_name, headers))


def holds_questions(names: set[str]) -> bool:
    """Whether these columns are a sheet of questions, which may share a workbook with answers."""
    return {"question", "a", "b"} <= names or ("prompt" in names and names.isdisjoint(SCORE))


def lies_on_its_side(row_names: Iterable[str], headers: Iterable[str]) -> bool:
    """Whether the rows are all named like "Q1", and no column is."""
    named_so = _NUMBERED_ITEM.fullmatch
    return all(map(named_so, row_names)) and not any(map(named_so, headers))
