"""The question that an item asks."""

from collections.abc import Mapping

from cat.bank import Bank
from cat.errors import InputError, Problem, suggest
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.tables.cells import quoted
from itembank.questions.base import Option, Question
from itembank.questions.kinds import Choice, Multiple, Rating
from itembank.questions.typed import Number, Text

__all__ = ["KINDS", "Option", "Question", "question_from_cells", "question_of"]

KINDS: Mapping[str, type[Question]] = {
    kind.kind: kind for kind in (Choice, Multiple, Number, Text, Rating)
}


def question_of(bank: Bank, row: int) -> Question | None:
    """An item's question, or None if it has none."""
    cells = {name: texts[row] for name, texts in bank.columns.items() if texts[row]}
    return question_from_cells(cells, int(bank.max_score[row]))


def question_from_cells(cells: Mapping[str, str], steps: int) -> Question | None:
    """The question in a row's filled cells, or `InputError` if it could not be delivered."""
    kind = cells.get("kind", Choice.kind).lower()
    if kind not in KINDS:
        message = f"Questions of the kind {quoted(kind)} cannot be delivered."
        raise InputError(Problem(message, suggest(kind, KINDS), "kind", code="invalid_question"))
    if "prompt" in cells:
        return KINDS[kind](cells, steps)
    if not cells.keys().isdisjoint(OPTIONS):
        raise InputError(
            Problem(
                "There are options but no prompt.", "Write one.", "prompt", code="missing_question"
            )
        )
    return None
