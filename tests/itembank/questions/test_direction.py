"""In what these tests expect, ‹ › enclose a left-to-right span and « » a right-to-left one."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itembank.questions.markup import block_html, inline_html
from itembank.questions.question import question_from_cells


def marked(markup):
    closers = []

    def mark(tag):
        if not tag[1]:
            return closers.pop()
        opening, closing = {"ltr": "‹›", "rtl": "«»"}[tag[1]]
        closers.append(closing)
        return opening

    return html.unescape(re.sub(r'<span dir="(\w+)"[^>]*>|</span>', mark, markup))


def unmarked(text):
    return re.sub("[‹›«»]", "", text)


@pytest.mark.parametrize("text", ["10 - 3", "-7", "(1, 2)", "C++", "3 < x", "۱۰ - ۳", "(1، 2)"])
def test_text_with_no_right_to_left_letter_reads_left_to_right_on_either_side(text):
    assert marked(inline_html(text)) == text
    assert marked(inline_html(text, "rtl")) == f"‹{text}›"
    assert f'<p dir="rtl">‹{text}›</p>' in marked(block_html(f"חשב\n\n{text}"))
    assert f"<br>\n‹{text}›</p>" in marked(block_html(f"احسب\n{text}"))
    assert f"<li>‹{text}›</li>" in marked(block_html(f"* חשב\n* {text}"))
    assert f"<td>‹{text}›</td>" in marked(block_html(f"| חשב |\n|---|\n| {text} |"))


@pytest.mark.parametrize(
    "expected",
    [
        "«כמה זה ‹10 - 3›?»",
        "«ما ناتج ‹10 - 3›؟»",
        "«حاصل ‹۱۰ - ۳› چند است؟»",
        "«המספר ‹-7› קטן מ-3, וגדול מ-‹(-9)›.»",
        "«התשובה - 7»",
        "«הנקודה ‹(1, 2)› והקטע ‹[0, 1)›»",
        "«שפת ‹C++› או ‹C#›.»",
        "«חשב: ‹12 : 3 = ?›»",
        "«שאלה 1: ‹10 - 3 =›»",
        "«אורך = ‹10 - 3› (ראה ‹2 + 1›)»",
        "«המספרים 3, ‹-5›, 7. ‹3 1/2› או ‹50%› או ‹-5°C› או ‹5!›»",
        "«בשנת 1990 15 אנשים»",
        '«תרגם ‹"Hello, world"› או ‹x = "a"›.»',
        "«‹x + 3› הוא ‹0 < y < 1›»",
        "«DNA הוא חומר»",
        "«حل 2س + 3 - 1 = 7»",
        "«١٠ - ٣»",
        "Is «שלום» 10 - x or «כמה ‹10 - 3› שווה»?",
        "WHAT DOES «שלום» MEAN?",
    ],
)
def test_an_expression_is_isolated_and_the_sentences_punctuation_is_not(expected):
    assert marked(inline_html(unmarked(expected))) == expected


def test_an_expression_stays_whole_across_emphasis_formulas_and_code():
    assert (
        marked(inline_html("**חשב 10** - 3")) == "«<strong>חשב </strong>‹<strong>10</strong> - 3›»"
    )
    assert re.sub("<.*?>", "", marked(inline_html("חשב $a$ - $b$"))) == "«חשב ‹‹a› - ‹b››»"
    assert marked(inline_html("הרץ `f(x)`.")) == "«הרץ ‹<code>f(x)</code>›.»"


def test_each_block_has_its_own_direction():
    blocks = block_html("שלום\n\nHello.\n\n- א\n\n| 1 | 2 |\n|-|-|\n\n```\nf(x)\n```")
    found = re.findall(r'<(\w+) dir="(\w+)"', blocks)
    expected = "div rtl, p rtl, p ltr, ul rtl, table ltr, pre ltr"
    assert ", ".join(map(" ".join, found)) == expected


@pytest.mark.parametrize(
    ("prompt", "option", "side"),
    [
        ("כמה זה?", "ten", "rtl"),
        ("What is שלום?", "כן", "ltr"),
        ("![a map](map.png)\n\n$x$ + 1\n\n`print` מה", "1", "rtl"),
        ("10 - 3", "שבע", "rtl"),
        ("10 - 3", "7", "ltr"),
        ("&rlm;Python היא שפה", "7", "rtl"),
        ("&lrm;שלום means what?", "7", "ltr"),
    ],
)
def test_a_question_starts_on_the_side_of_its_first_word(prompt, option, side):
    cells = {"prompt": prompt, "option_a": "0", "option_b": option, "key": "A"}
    question = question_from_cells(cells, 0)
    assert question.side == side
    assert question.prompt_html.startswith('<div dir="rtl">') == (side == "rtl")


@given(st.lists(st.sampled_from([*"אבس٣ax1 -+=()[].,:?!\"'\n", "**", "`", "שלום"])).map("".join))
def test_direction_changes_no_character_and_every_tag_is_closed(text):
    twin = str.maketrans("אבس٣שלום", "あいう3えおかき")
    shown, expected = inline_html(text), inline_html(text.translate(twin))
    assert (
        re.sub("<.*?>", "", shown).translate(twin).split() == re.sub("<.*?>", "", expected).split()
    )
    assert shown.count("<span") == shown.count("</span>")
