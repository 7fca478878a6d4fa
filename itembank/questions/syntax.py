"""Our Markdown: CommonMark with tables, formulas, and pictures whose names are typed freely."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from itembank.questions.literal import keep_literal, note_ambiguity
from itembank.questions.spacing import keep_spacing

_BODY = r"(?:\\.|[^\\$])++"
# Prices are no formulas: the dollars must hug their text, and stand clear of digits outside it.
_FORMULA = re.compile(
    rf"(?<!\$)\$\$(?P<display>{_BODY})\$\$"
    rf"|(?<![0-9A-Z$])\$(?!\s)(?P<inline>{_BODY})(?<!\s)\$(?!\d)"
    r"|\\\((?P<bracketed>(?:\\[^()]|[^\\])++)\\\)",
    re.DOTALL,
)
# As in "$5 ($x$ each)", where the second dollar opens a formula.
_PRICE = re.compile(r"\$\d[^$]*[(\[=/*\-–]\$[a-zA-Z\\]")
# Each dollar may start a variable, as in "$a$b". In "$a.$b" the formula would end in an operator.
_VARIABLES = re.compile(
    r"\$+(?:[A-Za-z({]|_[A-Z]{2})(?:\\.|[^\\$])*+\$+(?!(?:th|st|nd|rd|s)\b)[A-Za-z_({]\w*",
    re.DOTALL,
)
_UNFINISHED = re.compile(r"(?<![\\^_])[-+*/%=<>.,;:&?\"(\[{]\Z")
_VARIABLES_REMEDY = r"Put code between backticks, or write a formula as \(x\)."
_PICTURE = re.compile(r'!\[([^\[\]]*+)\]\(((?:[^\n<>"()]|\([^()\n]*+\))++)\)')
_OPENING = re.compile(r"\$|\\\(")
_FENCE = "$$"


def new_parser() -> MarkdownIt:
    """A formula is a token of the type "formula", whose markup is "$$" if it is set apart."""
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.inline.ruler.before("image", "picture", _picture)
    parser.block.ruler.before("table", "formula", _fenced_formula, {"alt": ["paragraph"]})
    keep_literal(parser)
    keep_spacing(parser)
    return parser


def possible_formulas(line: str) -> Iterator[tuple[str, bool]]:
    """Every formula that the parser could find in one line, and whether it is set apart."""
    for opening in _OPENING.finditer(line):
        if found := _formula_at(line, opening.start(), len(line)):
            yield found[:2]


def without_formulas(text: str) -> str:
    """Roughly, with no parsing: a dollar sign within code is taken for a formula's too.

    Those that may be variables stay, as do those that a break between blocks may cut in two.
    """

    def left(found: re.Match[str]) -> str:
        return found[0] if "\n" in found[0] or _VARIABLES.match(text, found.start()) else "~"

    return _FORMULA.sub(left, text)


def _formula_at(text: str, start: int, stop: int) -> tuple[str, bool, int] | None:
    """The source of a formula that starts here, whether it is set apart, and where it ends."""
    found = _FORMULA.match(text, start, stop)
    if not found or _PRICE.match(text, start):
        return None
    source = found[str(found.lastgroup)].strip()
    if _UNFINISHED.search(source) and _VARIABLES.match(text, start):
        return None
    return (source, bool(found["display"]), found.end()) if source else None


def _formula(state: StateInline, silent: bool) -> bool:
    found = _formula_at(state.src, state.pos, state.posMax)
    variables = None if silent else _VARIABLES.match(state.src, state.pos)
    if variables and _FORMULA.match(state.src, state.pos):
        shown = "is shown as a formula, with no dollar signs" if found else "is shown as typed"
        note_ambiguity(state, variables[0], shown, _VARIABLES_REMEDY)
    if not found:
        return False
    source, apart, state.pos = found
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = source, _FENCE if apart else "$"
    return True


def _fenced_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Between lines of $$ alone, a line that starts with "-" or "+" starts no list."""

    def is_fence(line: int) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        return state.src[start : state.eMarks[line]].rstrip() == _FENCE

    last = next(filter(is_fence, range(first + 1, end)), None) if is_fence(first) else None
    if last is None:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = state.getLines(first + 1, last, state.blkIndent, False).strip()
        token.markup, state.line = _FENCE, last + 1
    return True


def _picture(state: StateInline, silent: bool) -> bool:
    """CommonMark would show `![map](my map.png)` as text, and read a backslash as an escape."""
    if not (found := _PICTURE.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.attrs, token.content = {"src": found[2].strip()}, found[1]
    state.pos = found.end()
    return True
