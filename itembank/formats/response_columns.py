"""Which columns of a response file hold the persons, the items and the scores."""

from collections.abc import Iterable, Sequence

from itembank.formats.cells import column_name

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
ADAPTIVE = ("adaptive",)
START = "start"
KNOWN = frozenset(PERSON + ITEM + SCORE)

# What pandas and R call a column of row names that they have read back.
ROW_NAMES = ("", "unnamed:_0")
# Facts about a person, which are often small numbers that would pass for an item's codes.
ABOUT_PERSONS = frozenset(
    {
        *PERSON,
        *("age", "sex", "gender", "female", "male", "ethnicity", "race", "language", "country"),
        *("group", "cohort", "condition", "treatment", "wave", "year", "education", "region"),
        *("school", "class", "grade", "site", "booklet", "form", "version", "rater"),
        *("total", "total_score", "raw_score", "score", "sum", "weight", "time", "duration"),
        *("first_name", "last_name", "surname", "email", "date", "timestamp"),
        *("note", "notes", "comment", "comments", "remark", "remarks"),
    }
)


def find(wanted: Iterable[str], names: Sequence[str], among: Iterable[int]) -> int | None:
    """The column that has the most preferred of the wanted names."""
    columns = {names[column]: column for column in sorted(among, reverse=True)}
    return next((columns[name] for name in wanted if name in columns), None)


def names_items(headers: Iterable[str]) -> bool:
    """Whether every header could be an item's, so that a table needs no more interpreting."""
    return (KNOWN | ABOUT_PERSONS | set(ROW_NAMES)).isdisjoint(map(column_name, headers))
