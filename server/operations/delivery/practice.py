"""Keeping practice tests, which show their questions to anyone, apart from closed ones.

A version of a test holds its bank while it is the newest. After that, a closed one holds it while
it has active sessions, and a practice one for good if anyone has taken it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select, text

from cat.bank import Status
from cat.errors import InputError, Problem
from cat.keys.kinds import folded
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.questions.kinds import DONT_KNOW
from server.errors import Code, Refusal
from server.operations.publishing.banks import (
    PROMPT,
    has_questions,
    items_with_questions,
    read_items,
)
from server.store.database import Database
from server.store.postgres import lock_publishing
from server.store.tables import IS_ACTIVE, bank_versions, sessions, test_versions

ByOptions = dict[tuple[str, ...], str]

_later = test_versions.alias()
_LAST = select(func.max(_later.c.version)).where(_later.c.name == test_versions.c.name)
_TAKEN = exists().where(
    sessions.c.test == test_versions.c.name, sessions.c.test_version_id == test_versions.c.id
)
_UNDER_WAY = test_versions.c.id.in_(select(sessions.c.test_version_id).where(text(IS_ACTIVE)))
_PRACTICE = func.coalesce(test_versions.c.design["practice"].as_boolean(), False)


class Separation:
    """The `rivals` of a test that is about to be published: the tests of the other kind.

    `check_separation` compares banks beforehand, since that is slow. `still_holds` then tells,
    under a lock, whether a rival has appeared since.
    """

    def __init__(self, database: Database, test: str, practice: bool) -> None:
        newest = test_versions.c.version == _LAST.scalar_subquery()
        in_use = _UNDER_WAY if practice else _TAKEN.where(sessions.c.started_at.is_not(None))
        self._query = (
            select(*test_versions.c["id", "name", "bank_version_id"])
            .where(~_PRACTICE if practice else _PRACTICE)
            .where((newest & (test_versions.c.name != test)) | in_use)
        )
        self.rivals = database.rows(self._query)

    def still_holds(self, connection: Connection) -> bool:
        lock_publishing(connection)
        return {rival.id for rival in self.rivals}.issuperset(connection.scalars(self._query))


def check_separation(
    database: Database, bank_version: Row[Any], rivals: Sequence[Row[Any]], practice: bool
) -> None:
    """Refuse a test that shares its bank or a question with a rival."""
    if practice and not has_questions(database, bank_version):
        remedy = "Give the bank questions, or leave `practice` out."
        problem = Problem(
            "Strangers cannot mark their own answers.",
            remedy,
            "design.practice",
            code="missing_question",
        )
        raise InputError(problem)
    if rivals and (problems := list(_overlaps(database, bank_version, rivals, practice))):
        message = " ".join([Code.practice_conflict.meaning, problems[0].message])
        raise Refusal(Code.practice_conflict, message, problems)


def _overlaps(
    database: Database, own: Row[Any], rivals: Sequence[Row[Any]], practice: bool
) -> Iterator[Problem]:
    questions, kind = _questions(read_items(database, own)), "closed" if practice else "practice"
    for rival in {rival.bank_version_id: rival for rival in rivals}.values():
        user = f'The {kind} test "{rival.name}"'
        (version,) = database.rows(select(bank_versions).filter_by(id=rival.bank_version_id))
        if version.name == own.name:
            message = f"{user} uses this bank."
            yield Problem(message, "Give each a bank of its own.", "bank", code="practice_conflict")
            continue
        # Banks seldom share a prompt, and prompts alone are much quicker to read.
        query = items_with_questions(version).with_only_columns(PROMPT)
        prompts = (folded(prompt) for (prompt,) in database.rows(query))
        if not questions or questions.keys().isdisjoint(prompts):
            continue
        theirs = _questions(read_items(database, version))
        for prompt in filter(theirs.__contains__, questions):
            for options, item in questions[prompt].items():
                if twin := _twin(options, theirs[prompt]):
                    message = f'{user} asks the same question as "{twin}".'
                    remedy = "Retire it from one of the two."
                    yield Problem(message, remedy, f'item "{item}"', code="practice_conflict")


def _twin(options: tuple[str, ...], theirs: ByOptions) -> str | None:
    """A question that is typed is the same as any with its prompt."""
    return (theirs.get(options) or theirs.get(())) if options else next(iter(theirs.values()))


def _questions(items: Iterable[Row[Any]]) -> dict[str, ByOptions]:
    """The ids of the questions that can be asked, by their words, whatever the options' order."""
    questions: dict[str, ByOptions] = {}
    for record in (item.record for item in items):
        # A pilot asks even those with no measure.
        if record.get("prompt") and record.get("status") != Status.RETIRED:
            texts = {folded(record[name]) for name in record.keys() & OPTIONS}
            options = tuple(sorted(texts - {"", folded(DONT_KNOW)}))
            questions.setdefault(folded(record["prompt"]), {})[options] = record["id"]
    return questions
