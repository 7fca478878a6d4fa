"""Indentation and runs of spaces, which Markdown and HTML would drop, kept as no-break spaces."""

import re

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from itembank.questions.literal import note_ambiguity, paragraph_tokens

_NO_BREAK = "\xa0"
_TAB_SIZE = 4
_INDENTED = re.compile(r"\\?\n([ \t]+)(.*)")
_OPENS_BLOCK = re.compile(
    r"(?:[)\]]:|\{|^(?:class|if|elif|else|for|while|try|with)\b.*:)\Z", re.MULTILINE
)
_BEFORE_SPACE = re.compile(" (?= )")


def keep_spacing(parser: MarkdownIt) -> None:
    """Add the rules to a parser."""
    parser.inline.ruler.before("newline", "indented_line", _indented_line)
    parser.core.ruler.before("inline", "indented_blocks", _indented_blocks)
    parser.core.ruler.push("runs_of_spaces", _runs_of_spaces)


def _kept(state: StateCore | StateInline, indentation: str, line: str) -> str:
    """One space is more likely a slip than code, so it raises no doubt."""
    if indentation not in ("", " ") and line:
        remedy = "Put code between lines of three backticks. Otherwise remove the indentation."
        note_ambiguity(state, line, "is indented, but is shown as text and not as code", remedy)
    return _NO_BREAK * len(indentation.expandtabs(_TAB_SIZE))


def _indented_line(state: StateInline, silent: bool) -> bool:
    if silent or not (found := _INDENTED.match(state.src, state.pos, state.posMax)):
        return False
    (rules_inline.newline if found[0][0] == "\n" else rules_inline.escape)(state, silent)
    state.pending += _kept(state, found[1], found[2])
    return True


def _indented_blocks(state: StateCore) -> None:
    """Code that goes on after a blank line is indented as far as it was typed."""
    lines, tokens = state.src.split("\n"), list[Token]()
    for token in state.tokens:
        above = tokens[-2].content if tokens and tokens[-1].type == "paragraph_close" else ""
        if token.type == "code_block" and not token.level and token.map and _is_code(above):
            text = "\n".join(lines[slice(*token.map)]).strip()
            tokens += paragraph_tokens(text, token.map)
        else:
            tokens.append(token)
    for place, token in enumerate(tokens):
        if token.type == "paragraph_open" and not token.level and token.map and token.map[0]:
            line = lines[token.map[0]]
            words = line.lstrip(" \t")
            inline = tokens[place + 1]
            inline.content = _kept(state, line.removesuffix(words), words) + inline.content
    state.tokens[:] = tokens


def _is_code(paragraph: str) -> bool:
    return bool(_INDENTED.search(paragraph) or _OPENS_BLOCK.search(paragraph))


def _runs_of_spaces(state: StateCore) -> None:
    for inline in state.tokens:
        for token in inline.children or ():
            if token.type in ("text", "code_inline") and "  " in token.content:
                token.content = _BEFORE_SPACE.sub(_NO_BREAK, token.content)
