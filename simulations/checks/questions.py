"""The questions that a design can ask, and those of them that may not look as they were meant."""

from itertools import compress

from cat.bank import Bank, Status
from cat.engine import Engine
from itembank.questions.doubts import instruction_findings, question_findings
from itembank.reports.finding import Finding


def can_be_asked(bank: Bank, engine: Engine) -> list[bool]:
    pretested = bank.has_status(Status.PRETEST) & (engine.design.pretest_items > 0)
    return list(engine.bank.usable | pretested)


def find_doubts(bank: Bank, engine: Engine) -> tuple[Finding, ...]:
    """Where the instructions, or a question that can be asked, should be looked at."""
    design, rows = engine.design, compress(range(len(bank)), can_be_asked(bank, engine))
    return (
        *question_findings(bank, rows, shuffled=design.shuffle_options),
        *instruction_findings(design.instructions or ""),
    )
