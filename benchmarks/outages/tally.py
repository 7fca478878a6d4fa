"""What the database holds, set against what examinees were told and what the engine does."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select

import raschcat as rc
from benchmarks.outages.examinees import DESIGNS, DIFFICULTIES, Taken
from server.operations.delivery.replay import replay
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import answers, exposure_counts, sessions

BANK = rc.Bank.from_difficulties(DIFFICULTIES)


def discrepancies(database: Database, taken: Sequence[Taken]) -> dict[str, int]:
    """How many there are of each thing that must never happen."""
    acknowledged = Counter(
        (one.id, position, *answer)
        for one in taken
        for position, answer in enumerate(one.answers, 1)
    )
    query = select(sessions.c.id, *answers.c["position", "item", "score"]).join(answers)
    stored = Counter(map(tuple, database.rows(query)))
    records = {record.id: record for record in database.rows(select(sessions))}
    finished = {key for key, record in records.items() if record.state == "finished"}

    store = Store(database)
    capped = [one for one in taken if one.test == "capped"]
    issued = Counter(item for one in capped for item in ("", *dict(one.answers)))
    counts = Counter(dict(database.rows(select(*exposure_counts.c["item", "issued"]))))
    return {
        "answers lost": (acknowledged - stored).total(),
        "answers counted twice": (stored - acknowledged).total(),
        "timeouts": sum(
            bool(one.timed_out) or one.stop_reason == "time" for one in records.values()
        ),
        "sessions unfinished or extra": len({one.id for one in taken} ^ finished)
        + len(records.keys() - finished),
        "results unlike Session's": sum(not _replays(one, records.get(one.id)) for one in taken),
        "failed replays": sum(bool(replay(store, key).differences) for key in records),
        "wrong exposure counts": (issued - counts).total() + (counts - issued).total(),
    }


def _replays(taken: Taken, record: Row[Any] | None) -> bool:
    """Under a cap the items hang on other sessions, so only there are they taken as given."""
    design = rc.Design(**DESIGNS[taken.test])
    items, scores = map(list, zip(*taken.answers, strict=True))
    if design.capped:
        session = rc.Session.resume(BANK, design, seed=taken.seed, items=items, scores=scores)
    else:
        session = rc.Session(BANK, design, seed=taken.seed)
        for score in scores:
            if session.done:
                return False
            session.answer(score)
    replayed = session.items, session.scores, session.ability, session.see, session.stop_reason
    return (
        record is not None
        and session.items == items
        and replayed
        == (record.given, record.scores, record.ability, record.see, record.stop_reason)
    )
