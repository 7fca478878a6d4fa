"""Our Markdown: CommonMark with tables, formulas, and pictures whose names are typed freely."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from itembank.questions.literal import keep_literal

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
    return parser


def possible_formulas(line: str) -> Iterator[tuple[str, bool]]:
    """Every formula that the parser could find in one line, and whether it is set apart."""
    for opening in _OPENING.finditer(line):
        if found := _formula_at(line, opening.start(), len(line)):
            yield found[:2]


def without_formulas(text: str) -> str:
    """Roughly, with no parsing: a dollar sign within code is taken for a formula's too."""
    return _FORMULA.sub("$", text)


def _formula_at(text: str, start: int, stop: int) -> tuple[str, bool, int] | None:
    """The source of a formula that starts here, whether it is set apart, and where it ends."""
    found = _FORMULA.match(text, start, stop)
    if not found or _PRICE.match(text, start):
        return None
    source = found[str(found.lastgroup)].strip()
    return (source, bool(found["display"]), found.end()) if source else None


def _formula(state: StateInline, silent: bool) -> bool:
    if not (found := _formula_at(state.src, state.pos, state.posMax)):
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
