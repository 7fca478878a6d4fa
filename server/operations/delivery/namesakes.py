"""Telling whether the people in a roster are those that a test already knows.

A namesake has the same id and differs in another column, such as the class. A near-miss has an id
that differs only in letter case, spacing or accents. Each is a question for the sender, and so is a
name that another sender has invited, if no column shows it to be the same person. A namesake who is
someone else gets an id of their own, such as "John Smith (9C)", and keeps it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

from sqlalchemy import select

from cat.errors import Problem, refuse
from itembank.formats.responses.response_columns import REMARKS
from itembank.formats.tables.cells import column_name, quoted
from server.limits import LONGEST_EXAMINEE
from server.operations import searching
from server.operations.delivery.roster import EMAIL, Invitee, Roster, id_problems
from server.store.database import Database
from server.store.tables import rosters, sessions

ALL = "all"
MAX_CANDIDATES = 10
SESSIONS_PER_READ = 5_000

Attributes = Mapping[str, str]

_SOMEONE_ELSE = ""
_CLASS = ("class", "form", "group", "class_name", "tutor_group", "homeroom", "section")
_SAME_COLUMN = dict.fromkeys(EMAIL, "email") | dict.fromkeys(_CLASS, "class")
# These can differ between two lists of the same people.
_INCIDENTAL = frozenset(
    {*REMARKS, "#", "no", "no_", "row", "date", "time", "room", "seat", "status"}
)
_SUFFIXED = re.compile(r"(.+) \([^()]+\)")
_MAX_SUFFIX = 40
_SPACES = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")
# Two people may have one name, but not one number or e-mail address.
_UNIQUE_ID = re.compile(r"[\d@]")


class Answers(NamedTuple):
    """Who is the `same` as someone before, and who is `different`. `ALL` stands for the rest.

    `same` may also name the earlier person, which chooses among several.
    """

    same: Collection[str] = ()
    different: Collection[str] = ()


class Person(NamedTuple):
    """`place` is blank for someone whom the test knows, and else is their row in this roster.

    `owner_digest` tells who made their link, if that was done in the console.
    """

    examinee: str
    attributes: Attributes
    place: str = ""
    owner_digest: str | None = None


class Question(NamedTuple):
    """Whether `invitee` is one of `candidates`, the likeliest of whom is first."""

    invitee: Invitee
    candidates: Sequence[Person]
    answered: bool

    def describe(self, person: Person | Invitee) -> str:
        """What tells these people apart, other than their ids."""
        everyone = [_compared(one.attributes) for one in self.candidates]
        everyone.append(_compared(self.invitee.attributes))
        shown = [
            f"{header} {quoted(text)}"
            for header, text in person.attributes.items()
            if (key := _column_key(header)) and len({one.get(key) for one in everyone}) > 1
        ]
        return ", ".join(shown[:3])

    def problem(self) -> Problem:
        def named(person: Person | Invitee, where: str = "") -> str:
            details = self.describe(person)
            return f'"{person.examinee}"{where}' + (f" with {details}" if details else "")

        others = (named(one, f" on {one.place}" if one.place else "") for one in self.candidates)
        message = f"Is {named(self.invitee)} the same person as {', or as '.join(others)}?"
        return Problem(message, "", self.invitee.place, code="similar_ids")


class Identified(NamedTuple):
    """The roster with the id that each person has, or will get, if every question is answered.

    `newcomers` are the ids that the test does not know.
    """

    roster: Roster
    newcomers: frozenset[str]
    questions: list[Question]


def identify(
    database: Database, test: str, roster: Roster, answers: Answers, owner_digest: str | None = None
) -> Identified:
    """This reads every id in the test, so call it by `offload`."""
    alike: defaultdict[str, list[Person]] = defaultdict(list)
    known = people_like(database, test, [one.examinee for one in roster.invitees])
    for person in known:
        for key in _keys(person.examinee):
            alike[key].append(person)
    known_ids = {person.examinee for person in known}
    taken = known_ids | {one.examinee for one in roster.invitees}
    invitees, questions = [], []
    for one in roster.invitees:
        candidates = alike[fold(one.examinee)]
        examinee = _recognise(one, candidates, owner_digest) if candidates else one.examinee
        if examinee is None:
            ranked = sorted(candidates, key=partial(_unlikeness, one))[:MAX_CANDIDATES]
            examinee = _answer(one, ranked, answers)
            if examinee == _SOMEONE_ELSE:
                is_free = one.examinee not in known_ids
                taken.add(examinee := one.examinee if is_free else _own_id(one, ranked, taken))
            questions.append(Question(one, ranked, answered=examinee is not None))
        is_new = one.examinee not in known_ids and examinee in (None, one.examinee)
        if is_new and len(candidates) < MAX_CANDIDATES:
            candidates.append(Person(one.examinee, one.attributes, one.place))
        invitees.append(one._replace(examinee=examinee or one.examinee))
    if all(question.answered for question in questions):
        refuse(id_problems(invitees), roster.source)
    newcomers = frozenset(one.examinee for one in invitees) - known_ids
    return Identified(roster._replace(invitees=invitees), newcomers, questions)


def people_like(database: Database, test: str, examinees: Collection[str]) -> list[Person]:
    """Those of a test who could be meant by any of these ids, with their latest attributes."""
    found: dict[str, Person] = {}
    wanted, last = set(map(fold, examinees)), 0
    query = select(*sessions.c["number", "examinee", "attributes"]).filter_by(test=test)
    query = query.add_columns(rosters.c.owner_digest)
    query = query.outerjoin(rosters, rosters.c.number == sessions.c.roster_number)
    query = query.order_by(sessions.c.number).limit(SESSIONS_PER_READ)
    while page := database.rows(query.where(sessions.c.number > last)):
        for session in page:
            if not wanted.isdisjoint(_keys(session.examinee)):
                found[session.examinee] = Person(
                    session.examinee, session.attributes or {}, "", session.owner_digest
                )
        last = page[-1].number
    return list(found.values())


def differences(own: Attributes, other: Attributes) -> list[str]:
    """The cells of `own` that `other` contradicts. A blank contradicts nothing."""
    theirs = _compared(other)
    return [
        text
        for header, text in own.items()
        if theirs.get(_column_key(header), fold(text)) != fold(text)
    ]


def updated(earlier: Attributes | None, later: Attributes) -> dict[str, str]:
    """A person's attributes after another roster, which may spell a header in another way."""
    replaced = {_column_key(header) or header for header in later}
    kept = {h: text for h, text in (earlier or {}).items() if (_column_key(h) or h) not in replaced}
    return kept | dict(later)


def fold(text: str) -> str:
    """Text without letter case, spacing and accents."""
    return _SPACES.sub("", searching.fold(text))


def _keys(examinee: str) -> set[str]:
    return {fold(examinee), fold(_without_suffix(examinee))}


def _without_suffix(examinee: str) -> str:
    return match[1] if (match := _SUFFIXED.fullmatch(examinee)) else examinee


@lru_cache(1024)
def _column_key(header: str) -> str:
    """What a column is compared under, or blank if it says nothing of who someone is."""
    name = column_name(header)
    return "" if name in _INCIDENTAL else _SAME_COLUMN.get(name, name)


def _compared(attributes: Attributes) -> dict[str, str]:
    return {key: fold(text) for header, text in attributes.items() if (key := _column_key(header))}


def _recognise(one: Invitee, candidates: Sequence[Person], owner_digest: str | None) -> str | None:
    """The id of the only person who has this name and whom no column contradicts."""
    fitting = [
        person
        for person in candidates
        if one.examinee in (person.examinee, _without_suffix(person.examinee))
        and not (person.place or differences(one.attributes, person.attributes))
    ]
    if len(fitting) != 1:
        return None
    (person,) = fitting
    if _compared(one.attributes).keys() & _compared(person.attributes).keys():
        return person.examinee
    is_anothers = person.owner_digest != owner_digest and (person.owner_digest or person.attributes)
    is_sure = not is_anothers or _UNIQUE_ID.search(one.examinee)
    return person.examinee if is_sure and person.examinee == one.examinee else None


def _unlikeness(one: Invitee, person: Person) -> tuple[bool, int, bool]:
    contradicted = len(differences(one.attributes, person.attributes))
    return bool(person.place), contradicted, person.examinee != one.examinee


def _answer(one: Invitee, candidates: Sequence[Person], answers: Answers) -> str | None:
    """The id of the candidate who is meant, `_SOMEONE_ELSE`, or None if the answers do not say."""
    if one.examinee in answers.different:
        return _SOMEONE_ELSE
    if named := [person.examinee for person in candidates if person.examinee in answers.same]:
        return named[0]
    if one.examinee in answers.same or ALL in answers.same:
        return candidates[0].examinee
    return _SOMEONE_ELSE if ALL in answers.different else None


def _own_id(one: Invitee, candidates: Sequence[Person], taken: Collection[str]) -> str:
    """The name with the shortest cell that sets this person apart, or else with a number."""
    apart = (text for other in candidates for text in differences(one.attributes, other.attributes))
    cells = [" ".join(re.sub(r"[()\x00-\x1f\x7f]", " ", text).split()) for text in apart]

    def suffixes() -> Iterator[object]:
        yield from sorted((cell for cell in cells if 0 < len(cell) <= _MAX_SUFFIX), key=len)
        yield from count(2)

    name = one.examinee[: LONGEST_EXAMINEE - _MAX_SUFFIX - len(" ()")]
    return next(own for suffix in suffixes() if (own := f"{name} ({suffix})") not in taken)
