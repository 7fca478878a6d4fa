"""Program code that was typed with no backticks is shown as typed, or raises a doubt."""

import re
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itembank.questions import markup
from itembank.questions.doubts import doubts_of
from itembank.questions.markup import ambiguities, block_html, inline_html, inspect
from tests.itembank.questions.test_literal import seen


def drawn(html):
    """The lines that a browser draws outside <pre>, where it collapses ordinary spaces."""
    lines = (re.sub("[ \t]+", " ", line).strip(" ") for line in seen(html).split("\n"))
    return [line.replace("\xa0", " ") for line in lines if line]


@pytest.mark.parametrize(
    "code",
    [
        "for i in range(3):\n    if i > 1:\n        print(i*2)",
        "What is printed?\nif (x) {\n\tf();\n}",
        "def f():\n    a = 1\n\n    return a\nprint(f())",
        "def f():\n\n    return 1",
        "def f():\n  a = 1\n\n  return a",
        "if x:\n  # Say so\n  print(x)",
        "# Add them\nx = 1 + 2",
        *("$a.$b", "echo $a+$b;", "f($a,$b)", "$x[$i]", "$a->$b", "$HOME/$USER", "$_GET[$k]"),
        *('$a."\\n".$b.$c', "$(CC)/$(X)"),
    ],
)
def test_code_is_shown_as_typed_and_pointed_out(code):
    expected = [line for line in code.expandtabs(4).split("\n") if line]
    assert drawn(block_html(code)) == drawn(inline_html(code)) == expected
    assert not inspect(code, inline=False).problems
    assert any("backticks" in doubt.remedy for doubt in doubts_of({"prompt": code}))


@pytest.mark.parametrize("text", ['"$a$b"', "df$a+df$b", "${a}${b}"])
def test_a_formula_that_may_be_variables_is_pointed_out(text):
    (ambiguity,) = ambiguities(text, inline=False)
    assert "as a formula" in ambiguity.shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "<math") for text in ("the $n$th", "Cl$_2$O", "Na$^+$Cl", r"$5\,$cm", "($x=$ 2)")),
        (r"\(a.\)b", "<math"),
        ("Find $$a\n    + b$$", "<math"),
        ("`$a.$b`", "<code>$a.$b</code>"),
        ("```\nif x:\n    $a.$b\n```", "<code>if x:\n    $a.$b\n"),
        ("Run this:\n\n    if x:\n        y()", "<code>if x:\n    y()\n"),
        ("* a cat\n  and a dog\n    * a kitten", "<li>a cat<br>\nand a dog\n<ul>"),
        ("# Algebra\nSolve x = 2 - x.", "</h1>"),
    ],
)
def test_plain_markup_is_unchanged_and_raises_no_doubt(text, expected):
    assert expected in block_html(text)
    assert not ambiguities(text, inline=False)


def test_spaces_within_a_line_are_kept():
    assert drawn(inline_html("a   b")) == drawn(block_html("a   b")) == ["a   b"]


PIECES = ["\n", "\n\n", "  ", "\t", " ", "if (x):", "{", "$a", ".", "$", "B", "th", "\n```\n"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_the_shortcut_past_the_parser_misses_no_code(text):
    text = text.strip()
    found = ambiguities(text, inline=False)
    with patch.object(markup, "MAYBE_AMBIGUOUS", re.compile("")):
        assert ambiguities(text, inline=False) == found
