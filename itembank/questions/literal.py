"""Where our Markdown departs from CommonMark, so that what is not plainly markup stays as typed.

Each rule adds what could have been meant the other way to the parse's `env[AMBIGUITIES]`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from string import punctuation
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

AMBIGUITIES = "ambiguities"

_FACTOR = "0-9A-Za-zΑ-ω\u0621-\u064a\u0660-\u0669"
_TIMES = re.compile(rf"(?<=[{_FACTOR})\]²³])\*(?=[{_FACTOR}(])")
_OPERAND_START = re.compile(r"[(\[]|[-+.][\w(]")
_STRAY_ASTERISKS = re.compile(r"\w?\*\*[^*]+\*\*\w?|[A-Za-z]\*[A-Za-z]{2,}\*[A-Za-z]")
_SIGNED = re.compile(r"[-+>]\s*(?:[\d.(]|[A-Za-z]\s*(?:[-+*/=^<>]|$))|[-+]\s*(?:\$|$)")
_ALL_SIGNS = re.compile(r">[>=]|[-+*](?:\s+[-+*])+$")
_COUNT = re.compile(r"[:=]\s*[\d?]")
_STATEMENT = re.compile(
    r"\n[ \t]*(?:[a-z_$][\w.\[\]]*(?:\(| *[-+*]?=)|(?:import|from|def|class|for|if|while) )"
)
_ADDRESS = r"<?(?:https?://|mailto:)"
_LINK = re.compile(rf"\]\(\s*(?:{_ADDRESS}|/)|\]$", re.IGNORECASE)
_AUTOLINK = re.compile(rf"{_ADDRESS}|<[^<>:]*@", re.IGNORECASE)
_FAILED_LINK = re.compile(r"\[[^\[\]]+\]\([^()\s]+\.[A-Za-z]{2,}[^()\s]*\)")
_DEFINITION = re.compile(
    rf"(\[.+?\]):\s*(?:{_ADDRESS}|.*\.(?:png|jpe?g|gif|webp|svg)\b)", re.IGNORECASE
)
# These mean nothing to Markdown, so a backslash before one is part of the text.
_NEVER_MARKUP = frozenset("\"'{}?/,;^@")
_TERMINATES = ["paragraph", "reference", "blockquote"]

_AS_TYPED = "is shown as typed"
_EMPHASIS_REMEDY = (
    r"To confirm that, write \* or \_ for each sign. For emphasis, put * or ** around whole words."
)


class Ambiguity(NamedTuple):
    """A piece of text, how it is shown, and how to settle it."""

    text: str
    shown: str
    remedy: str


def keep_literal(parser: MarkdownIt) -> None:
    """Add the rules to a parser."""
    block, inline, core = parser.block.ruler, parser.inline.ruler, parser.core.ruler
    block.at("heading", _heading, {"alt": _TERMINATES})
    block.at("hr", _thematic_break, {"alt": [*_TERMINATES, "list"]})
    block.at("reference", _definition)
    block.disable("lheading")
    inline.before("emphasis", "times", _times)
    inline.at("link", _only(rules_inline.link, _LINK.search))
    inline.at("autolink", _only(rules_inline.autolink, _AUTOLINK.match))
    core.after("block", "signs", _signs)
    core.after("block", "numbers", _numbers)
    core.after("inline", "marks", _marks)


def note_ambiguity(
    state: StateBlock | StateCore | StateInline, text: str, shown: str, remedy: str
) -> None:
    state.env.setdefault(AMBIGUITIES, []).append(Ambiguity(text, shown, remedy))


def paragraph_tokens(text: str, lines: list[int] | None = None) -> list[Token]:
    return [
        Token("paragraph_open", "p", 1, block=True, map=lines),
        Token("inline", "", 0, content=text, children=[], level=1),
        Token("paragraph_close", "p", -1, block=True),
    ]


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _heading(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """One # is also short for "number", as in `# of apples: 5`. A heading has text below it."""
    line = _line(state, first)
    title = line.lstrip("#").strip()
    if re.match(r"#\s", line):
        is_title = not (title[0].islower() or title[0].isdigit() or _COUNT.search(title))
        if is_title and _STATEMENT.match(state.src, state.eMarks[first]):
            remedy = "Put code between lines of three backticks, or write ## for a heading."
            note_ambiguity(state, line, _AS_TYPED, remedy)
            return False
        if not (is_title and state.src[state.eMarks[first] :].strip()):
            note_ambiguity(state, line, _AS_TYPED, r"Write ## for a heading, or \# for the sign.")
            return False
    return bool(title) and rules_block.heading(state, first, end, silent)


def _thematic_break(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A line of underscores is a blank to fill in, and one of asterisks may be there to count."""
    return not _line(state, first).strip("-") and rules_block.hr(state, first, end, silent)


def _definition(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """CommonMark would hide a line such as `[x]: 5`, as the address of a link."""
    found = _DEFINITION.match(_line(state, first))
    is_used = found is not None and state.src.lower().count(found[1].lower()) > 1
    return is_used and rules_block.reference(state, first, end, silent)


def _only(
    rule: Callable[[StateInline, bool], bool], accepts: Callable[[str], object]
) -> Callable[[StateInline, bool], bool]:
    """A link has an address on the web, which `a[i](x)` and `<std::string>` have not."""

    def guarded(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if not rule(state, True):
            return False
        source, state.pos = state.src[start : state.pos], start
        return bool(accepts(source)) and rule(state, silent)

    return guarded


def _times(state: StateInline, silent: bool) -> bool:
    """CommonMark would show `3*4 + 5*6` as 34 + 56, partly in italics."""
    if not _TIMES.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "*"
    state.pos += 1
    return True


def _signs(state: StateCore) -> None:
    """A line such as `- 3 + 5` or `> 5` keeps its sign, and is no list or quotation."""
    source, tokens = state.src.split("\n"), state.tokens
    for place in reversed(range(len(tokens))):
        token = tokens[place]
        is_marked = token.type in ("bullet_list_open", "blockquote_open")
        if not is_marked or token.level or not token.map:
            continue
        lines = [line.strip() for line in source[slice(*token.map)]]
        marked, text = (
            [line for line in lines if line[:1] == token.markup],
            "\n".join(lines).strip(),
        )
        is_signed = all(map(_SIGNED.match, marked))
        if is_signed and token.markup == "-" and len(marked) > 1:
            if not re.search(r"[^\W\d]{2}", text):
                remedy = r"Write \- for a minus sign, or * for a list's entry."
                note_ambiguity(state, marked[0], "is shown in a list, with no minus sign", remedy)
        elif is_signed or _ALL_SIGNS.match(text):
            end = next(n for n in range(place + 1, len(tokens)) if not tokens[n].level)
            tokens[place : end + 1] = paragraph_tokens(text)


def _numbers(state: StateCore) -> None:
    """A list of 2, 4 and 8 is not renumbered. One whose entries all have one number is."""
    lists: list[list[Token]] = []
    for token in state.tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token)
        elif token.type == "ordered_list_close":
            entries = lists.pop()
            numbers = [int(entry.info) for entry in entries]
            if len(set(numbers)) > 1 and numbers != [numbers[0] + k for k in range(len(numbers))]:
                for entry, number in zip(entries, numbers, strict=True):
                    entry.attrSet("value", number)


def _marks(state: StateCore) -> None:
    for inline in (token for token in state.tokens if token.children):
        tokens = [one for one in inline.children or () if one.content or one.type != "text"]
        opened: list[int] = []
        for place, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(place)
            elif token.type in ("em_close", "strong_close"):
                _settle_emphasis(state, tokens, opened.pop(), place)
            elif token.type == "text_special":
                _settle_special(state, token, _plain(tokens[place - 1 : place]))
            elif token.type == "text":
                for found in _STRAY_ASTERISKS.findall(token.content):
                    note_ambiguity(state, found, _AS_TYPED, _EMPHASIS_REMEDY)
                for found in _FAILED_LINK.findall(token.content):
                    note_ambiguity(
                        state, found, _AS_TYPED, "For a link, begin its address with https://."
                    )
        inline.children = tokens


def _settle_special(state: StateCore, token: Token, before: str) -> None:
    """An escape such as \\* or an entity such as &lt;."""
    typed, sign = token.markup, token.content
    if token.info == "entity":
        if "#" not in typed and sign in punctuation:
            note_ambiguity(
                state,
                typed,
                f"is shown as {sign}",
                "To show it as typed, put it between backticks.",
            )
    elif sign in _NEVER_MARKUP or (sign == "." and not before[-1:].isdigit()):
        token.content = typed
        note_ambiguity(
            state,
            typed,
            "is shown with its backslash",
            "Remove it, or put the text between backticks.",
        )
    elif sign == typed[1:] == "\\":
        note_ambiguity(
            state, typed, "is shown as one backslash", "To show both, put them between backticks."
        )


def _settle_emphasis(state: StateCore, tokens: Sequence[Token], start: int, end: int) -> None:
    """Turn a pair of marks back into text, unless it is plainly emphasis."""
    before, after = tokens[start - 1 : start], tokens[end + 1 : end + 2]
    # Someone who writes an entity or code at the very edge of a pair is writing markup.
    edges = [*before, tokens[start + 1], *after]
    if any(token.info == "entity" for token in edges) or tokens[start + 1].type == "code_inline":
        return
    mark, inside = tokens[start].markup, _source(tokens[start + 1 : end])
    left, right = _plain(before)[-1:], _plain(after)[:2]
    typed = f"{mark}{inside}{mark}"
    if "*" in mark:
        is_within_word = all(map(_is_operand, (left, right[:1], *inside))) and len(inside) > 1
        if is_within_word and f"{left}{inside}{right[0]}".isalpha():  # un**believ**able, x**ab**y
            note_ambiguity(state, typed, "is shown as emphasis", r"Write \* for each asterisk.")
            return
        if _is_starred(mark, left, inside, right):
            return
        typed = f"{left}{typed}{right[:1]}".strip()
    elif mark == "_" and "_" not in (left, right[:1]):
        if inside[:1].isupper() and inside[1:2].islower():
            return
        if len(inside) > 2 and inside.isalpha():
            remedy = r"Write *this* for italics, or \_ for each underscore."
            note_ambiguity(state, typed, "is shown in italics, with no underscores", remedy)
            return
    note_ambiguity(state, typed, _AS_TYPED, _EMPHASIS_REMEDY)
    for token in tokens[start], tokens[end]:
        token.type, token.tag, token.nesting, token.content = "text", "", 0, mark


def _is_starred(mark: str, left: str, inside: str, right: str) -> bool:
    """Whether asterisks are emphasis, unlike those of `2**n + 3**m`, `COUNT(*)` and `*.*`."""
    if mark == "*" and (inside[:1] in ")]}/.,;" or left == inside[:1] in "\"'"):
        return False
    after_operand = _is_operand(left) or left in tuple(")]")
    before_operand = _is_operand(right[:1]) or bool(_OPERAND_START.match(right))
    is_power = right[:1].isdigit() and " " in inside
    return not (is_power or (after_operand and before_operand))


def _is_operand(character: str) -> bool:
    """Chinese and Thai put no spaces around a word, so a letter counts only if it has a case."""
    return character.isdigit() or character.lower() != character.upper()


def _plain(tokens: Iterable[Token]) -> str:
    return "".join(token.content for token in tokens if token.type == "text")


def _source(tokens: Iterable[Token]) -> str:
    return "".join(" " if token.type == "softbreak" else token.content for token in tokens)
