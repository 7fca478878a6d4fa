"""`raschcat replay`."""

from pathlib import Path

import click

from cat.errors import InputError, Problem
from raschcat.cli.output import json_option, print_json, print_table
from raschcat.cli.serve import data_option
from raschcat.cli.store import open_database


@click.command()
@click.argument("session")
@data_option
@json_option
def replay(session: str, data: Path | None, as_json: bool) -> None:
    """Check a stored session against the engine, and show its path.

    SESSION is its id. The database is in the data folder or at RASCHCAT_DATABASE_URL. The exit
    status is 1 if the engine disagrees with the record.
    """
    from itembank.questions.base import response_text
    from server.errors import Refusal
    from server.operations.answering.records import State
    from server.operations.delivery import replay as replaying
    from server.operations.delivery.corrections import Rescorer, corrections_of
    from server.operations.delivery.results import current_result
    from server.operations.store import Store

    with open_database(data) as database:
        store = Store(database)
        try:
            found = replaying.replay(store, session)
        except Refusal as refusal:
            remedy = "results.csv lists them."
            raise InputError(Problem(refusal.message, remedy, code="not_found")) from None
        record = found.record
        # The newest correction may not have been stored with this session yet.
        if record.state in (State.FINISHED, State.EXPIRED) and (
            known := corrections_of(store, record.test)
        ):
            (record,) = Rescorer(store, known).rescore([record])
    result = current_result(record)
    if as_json:
        stored = ("id", "test", "state", "stop_reason", "ability", "see", "decision")
        print_json(
            {name: getattr(record, name) for name in stored}
            | {"rescored": bool(record.rescorings), "current_result": result._asdict()}
            | {"agrees": not found.differences, "differences": found.differences}
            | {"choices_checked": found.choices_checked, "same_engine": found.same_engine}
            | {"steps": [step._asdict() for step in found.steps]}
        )
    else:
        headers = [
            "Position",
            "Item",
            "Difficulty",
            "Response",
            "Score",
            "Seconds",
            "Ability",
            "SEE",
        ]
        rows = [
            (
                *step[:3],
                "timed out" if step.timed_out else response_text(step.response),
                step.score,
                *step[6:],
            )
            for step in found.steps
        ]
        reason = f" ({record.stop_reason})" if record.stop_reason else ""
        print_table(headers, rows, f'A session of "{record.test}": {record.state}{reason}')
        click.echo("\n".join(["", *(found.differences or ["The engine agrees with the record."])]))
        if record.state == State.VOID:
            click.echo("The session is void, so it now has no result.")
        elif record.rescorings:
            now = "no result"
            if result.ability is not None:
                now = f"an ability of {result.ability:.3f}, with SEE {result.see:.3f}"
                now += f' and the decision "{result.decision}"' if result.decision else ""
            click.echo(f"That is the test as it was taken. It was rescored, and now has {now}.")
        if not found.choices_checked:
            click.echo(
                "Scores, estimates and the stop were checked, but not the choice of items: under "
                "an exposure cap it hung on other people's tests at that moment."
            )
        if not found.same_engine:
            click.echo(
                "Another version of the engine gave this test, so differences may be no fault."
            )
    if found.differences:
        raise SystemExit(1)
