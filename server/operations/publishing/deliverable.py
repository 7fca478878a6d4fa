"""What is refused when a test is published, so that it cannot fail in front of an examinee."""

from dataclasses import replace
from itertools import compress

from cat.bank import Bank, Status
from cat.design import Design
from cat.engine import engine_for
from cat.errors import InputError, Problem, refuse
from cat.live.pilot import pilot_engine
from itembank.questions.markup import inspect
from server.times import seconds_at
from simulations.checks.cuts import check_cuts


def check_deliverable(bank: Bank, design: Design) -> None:
    """Raise `InputError` unless every session of this design on this bank can reach its end."""
    if not (design.pilot or bank.measured.any()):
        remedy = "Calibrate the bank first. To gather the answers, give `pilot = true`."
        raise InputError(Problem("No item has a measure.", remedy))
    engine = (pilot_engine if design.pilot else engine_for)(bank, design)
    check_cuts(engine)
    scored = engine.bank.usable
    images, problems = inspect(design.instructions or "", inline=False)
    refuse(replace(problem, place="instructions") for problem in problems)
    if images:
        raise InputError(Problem("Only a question can show a picture.", "", "instructions"))
    opens, closes = design.opens_at, design.closes_at
    if opens and closes and seconds_at(closes) <= seconds_at(opens):
        raise InputError(Problem("It is not after `opens_at`.", "Move one of them.", "closes_at"))
    asked = scored | (bank.has_status(Status.PRETEST) & (design.pretest_items > 0))
    prompts = dict(compress(zip(bank.ids, bank.column("prompt"), strict=True), asked))
    if any(prompts.values()):
        message = "It has no question, though other items do, so an examinee could not go on."
        refuse(
            Problem(
                message, 'Write its question, or set its status to "retired".', f'item "{item}"'
            )
            for item, prompt in prompts.items()
            if not prompt
        )
