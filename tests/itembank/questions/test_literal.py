import html
import re
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itembank.questions import markup
from itembank.questions.markup import ambiguities, block_html, inline_html

PLAINLY_TEXT = [
    *(
        "3*4 + 5*6",
        "2 ** 3",
        "x**2",
        "x²*y + z²*w",
        "c_t and d_g",
        "_____",
        "_ _ _",
        "***",
        "* * *",
        "- - -",
    ),
    *("a[i](x)", "[1, 2](3)", "vector<std::string>", "[x]: 5", "[1]: https://example.org"),
    *(">>> print(1)", ">= 5", "- x + 5", "20\n+ 3\n+ 4", "- 3 + 5\nWhat is it?", "Total\n====="),
    *("#", "#1 and #2", r"C:\temp\new", "The ____ sat on the ____."),
]
EITHER = [
    *("What is 2**3 + 4**2?", "2**3**2", "x**y**z", "2**n + 3**m", "(a)**(b) + (c)**(d)"),
    *("π**2 + θ**2", "**Find 2**3**", "un*believ*able", "** bold **"),
    *("__init__", "_at, do_", "_at and do_", "_a_", "_,4,6,_", "___ear___", "__ear_"),
    *("# of apples: 5", "# Apples: 5\n# Pears: 3\nHow many?", "# 1 is\nwhat?", "# Alone"),
    *("COUNT(*) or COUNT(*)", "*.*", '"*" and "*"', "/* a */ b /* c */"),
    *(r'print("a\"b")', r"\d+\.\d+", "[a map](map.html)"),
]


def seen(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


@pytest.mark.parametrize("text", PLAINLY_TEXT + EITHER)
def test_what_is_not_plainly_markup_is_shown_as_typed(text):
    assert seen(block_html(text)) == seen(inline_html(text)) == text
    assert bool(ambiguities(text, inline=False)) == (text in EITHER)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("*not* **all** ***that***", "<em>not</em> <strong>all</strong> <em><strong>that<"),
        ("**un**happy, walk**ed**", "<strong>un</strong>happy, walk<strong>ed</strong>"),
        ("คำ**ไม่**ใช่", "<strong>ไม่</strong>"),
        ("**3**45 and 34**5**", "<strong>3</strong>45 and 34<strong>5</strong>"),
        ("2**3 is **not** 6", "2**3 is <strong>not</strong> 6"),
        ('(**"Hi"**), **Note:** *a, b*.', '(<strong>"Hi"</strong>), <strong>Note:</strong> <em>a,'),
        ("这是**不，对**的", "这是<strong>不，对</strong>的"),
        ("ו**לא נכון**", "<strong>לא נכון</strong>"),
        ("*$x$ and y*", "<em><span"),
        ("Read _Moby Dick_.", "<em>Moby Dick</em>"),
        ("u&#110;_like_&#108;y", "un<em>like</em>ly"),
        (r"\_a\_ \*b\* 5\% `__init__`", "_a_ *b* 5% <code>__init__</code>"),
        ("# Reading\nA tale.", ">Reading</h1>"),
        ("## of mice", ">of mice</h2>"),
        ("a\n\n---\n\nb", "<hr>"),
        ("1. ___\n2. ___", "<li>___</li>\n<li>___</li>"),
        ("1. a\n1. b", "<li>a</li>\n<li>b</li>"),
        ("2. a\n4. b", '<li value="2">a</li>\n<li value="4">b</li>'),
        ("- a cat", "<li>a cat</li>"),
        ("> I think", "<blockquote"),
        ("[a](https://example.org) <https://example.org>", '>a</a> <a href="https://example.org"'),
        ("![A map][1]\n\n[1]: map.png", '<img src="image:map.png"'),
    ],
)
def test_what_is_plainly_markup_works_and_raises_no_doubt(text, expected):
    assert expected in block_html(text)
    assert not ambiguities(text, inline=False)


@pytest.mark.parametrize(
    ("text", "shown", "told"),
    [
        ("It is _not_ so", "It is not so", "in italics"),
        ("un**believ**able", "unbelievable", "as emphasis"),
        ("&lt;", "<", "as <"),
        (r"\\server", r"\server", "one backslash"),
        ("- 3\n- 5", "3 5", "no minus sign"),
    ],
)
def test_markup_that_may_have_been_meant_as_typed_is_pointed_out(text, shown, told):
    assert " ".join(seen(block_html(text)).split()) == shown
    (ambiguity,) = ambiguities(text, inline=False)
    assert told in ambiguity.shown


OPERANDS = st.sampled_from(["2", "10", "x", "n", "(a + b)", "(-1)", "v[0]", "0.5", "θ"])
OPERATORS = st.sampled_from(["*", "**", " * ", " ** ", " + ", " - ", "/", "**-"])


@settings(max_examples=300)
@given(OPERANDS, st.lists(st.tuples(OPERATORS, OPERANDS), max_size=5))
def test_arithmetic_is_shown_as_typed(first, rest):
    text = f"Find {first}{''.join(map(''.join, rest))}."
    assert seen(block_html(text)) == text


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"*_ #-\n2.,(", "**", "cat", " ", "- 3", "&lt;"])).map("".join))
def test_the_shortcut_past_the_parser_misses_no_ambiguity(text):
    found = ambiguities(text, inline=False)
    with patch.object(markup, "MAYBE_AMBIGUOUS", re.compile("")):
        assert ambiguities(text, inline=False) == found
