"""Giving each block, line and expression of parsed Markdown its direction."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import is_

from markdown_it.token import Token

from itembank.questions.bidi import (
    FORMULA,
    PICTURE,
    Direction,
    Isolate,
    direction_of,
    has_rtl,
    isolates,
)

_STAND_INS = {
    **dict.fromkeys(("formula", "code_inline"), FORMULA),
    **dict.fromkeys(("softbreak", "hardbreak"), "\n"),
    "image": PICTURE,
}


def plain_text(tokens: Sequence[Token]) -> str:
    """The words of blocks, a line for each. Code and formulas have no say in their direction."""
    return "\n".join("".join(map(_text, one.children)) for one in tokens if one.children)


def direct_blocks(tokens: Sequence[Token], side: Direction) -> None:
    """A block with no words stands on the `side` of the text, and reads left to right there."""
    starts = [place for place, token in enumerate(tokens) if token.nesting == 1 and not token.level]
    for start, end in pairwise([*starts, len(tokens)]):
        block, default = tokens[start:end], "ltr" if tokens[start].tag == "table" else side
        direction = direction_of(plain_text(block)) or default
        tokens[start].attrSet("dir", direction)
        for token in block:
            if token.children:
                direct_inline(token, direction)


def direct_inline(inline: Token, outer: Direction) -> None:
    """Wrap in a span each line and expression that runs against what is around it."""
    text = plain_text([inline])
    if outer == "ltr" and not has_rtl(text):
        return
    spans: list[Isolate] = []
    start = 0
    for line in text.split("\n"):
        direction = (direction_of(line) if has_rtl(line) else None) or "ltr"
        if line and direction != outer:
            spans.append(Isolate(start, start + len(line), direction))
        spans += (Isolate(start + a, start + b, way) for a, b, way in isolates(line, direction))
        start += len(line) + 1
    inline.children = list(_wrapped(inline.children or (), spans, len(text)))


def _text(token: Token) -> str:
    return token.content if token.type == "text" else _STAND_INS.get(token.type, "")


def _wrapped(children: Sequence[Token], spans: Sequence[Isolate], length: int) -> Iterator[Token]:
    """Emphasis that crosses the edge of a span is closed there, and opened again beyond it."""
    within: list[tuple[Token, ...]] = [()] * length
    for start, end, direction in spans:
        span = Token("span_open", "span", 1, attrs={"dir": direction})
        within[start:end] = [(*within[start], span)] * (end - start)
    opened: Sequence[Token] = ()
    for leaf, wanted in _leaves(children, within):
        kept = sum(takewhile(bool, map(is_, opened, wanted)))
        yield from map(_closing, reversed(opened[kept:]))
        yield from (*wanted[kept:], leaf)
        opened = wanted
    yield from map(_closing, reversed(opened))


def _leaves(
    children: Sequence[Token], within: Sequence[tuple[Token, ...]]
) -> Iterator[tuple[Token, tuple[Token, ...]]]:
    """Each piece of content with the tags around it, given the spans around each character."""
    marks: list[Token] = []
    place = 0
    for token in children:
        if token.nesting:
            marks = [*marks, token] if token.nesting == 1 else marks[:-1]
            continue
        text = _text(token)
        places = range(place, place + len(text))
        cuts = [at for at in places if at == place or within[at] is not within[at - 1]]
        for start, end in pairwise([*cuts, places.stop]):
            part = text[start - place : end - place]
            leaf = Token("text", "", 0, content=part) if token.type == "text" else token
            yield leaf, (*within[start], *marks)
        place = places.stop


def _closing(opening: Token) -> Token:
    return Token(opening.type.replace("_open", "_close"), opening.tag, -1)
