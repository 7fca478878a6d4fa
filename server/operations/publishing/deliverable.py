"""What is refused or pointed out when a test is published, before an examinee meets it."""

from dataclasses import replace
from itertools import compress

from cat.bank import Bank
from cat.design import Design
from cat.engine import Engine, engine_for
from cat.errors import InputError, Problem, refuse
from cat.live.pilot import pilot_engine
from itembank.questions.markup import inspect
from itembank.reports.finding import Finding
from server.times import seconds_at
from simulations.checks.cuts import check_cuts
from simulations.checks.questions import can_be_asked, find_doubts


def check_deliverable(bank: Bank, design: Design) -> None:
    """Raise `InputError` unless every session of this design on this bank can reach its end."""
    if not (design.pilot or bank.measured.any()):
        remedy = "Calibrate the bank first. To gather the answers, give `pilot = true`."
        raise InputError(Problem("No item has a measure.", remedy, code="no_measure"))
    engine = _engine(bank, design)
    check_cuts(engine)
    images, problems = inspect(design.instructions or "", inline=False)
    refuse(replace(problem, place="instructions") for problem in problems)
    if images:
        raise InputError(
            Problem(
                "Only a question can show a picture.", "", "instructions", code="invalid_markup"
            )
        )
    opens, closes = design.opens_at, design.closes_at
    if opens and closes and seconds_at(closes) <= seconds_at(opens):
        raise InputError(
            Problem(
                "It is not after `opens_at`.",
                "Move one of them.",
                "closes_at",
                code="conflicting_values",
            )
        )
    prompts = dict(
        compress(zip(bank.ids, bank.column("prompt"), strict=True), can_be_asked(bank, engine))
    )
    if any(prompts.values()):
        message = "It has no question, though other items do, so an examinee could not go on."
        refuse(
            Problem(
                message,
                'Write its question, or set its status to "retired".',
                f'item "{item}"',
                code="missing_question",
            )
            for item, prompt in prompts.items()
            if not prompt
        )


def doubts_about(bank: Bank, design: Design) -> tuple[Finding, ...]:
    return find_doubts(bank, _engine(bank, design))


def _engine(bank: Bank, design: Design) -> Engine:
    return (pilot_engine if design.pilot else engine_for)(bank, design)
