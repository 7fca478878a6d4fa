import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.qti import choices, imported, item, question

PIECES = [*"$*|_`\\[]()<>&#!-+=~:. 1aé", "**", "1. ", "&amp;", "$x$", "\\(", "---", "![a](b)"]
WORDS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
STYLES = ["{}", "<b>{}</b>", "<i>{}</i>", "<code>{}</code>", "<i><b>{}</b></i>", "{}<br/>"]
FRAMES = [
    "<p>{}</p>",
    "<ul><li>{}</li></ul>",
    "<blockquote>{}</blockquote>",
    "<table><tr><td>{}</td></tr></table>",
]


def letters(markup):
    return "".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(STYLES), WORDS), max_size=4), st.sampled_from(FRAMES))
def test_text_stays_text(parts, frame):
    markup = "".join(style.format(html.escape(words)) for style, words in parts)
    asked = question(f"<p>?</p>{frame.format(markup)}", choices([f"{markup}.", "other"]))
    assert letters(asked.prompt_html) == f"?{letters(markup)}"
    assert letters(asked.options[0].html) == f"{letters(markup)}."


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("<p>un<i>like</i>ly <b>not </b>so</p>", "un<em>like</em>ly <strong>not</strong> so"),
        ("<p>2<m:math><m:mo>|</m:mo><m:mi>$</m:mi></m:math>3</p>", "<mo>|</mo><mi>$</mi></math>"),
        ("<p><i>at, do</i> <i>f</i>(<i>x</i>)</p>", "<em>at, do</em> <em>f</em>(<em>x</em>)"),
        ("<p><b><i>a</i></b> <i>*</i></p>", "<strong><em>a</em></strong> <em>*</em>"),
        ("<p>m<sup>2</sup></p>", "<msup><mrow></mrow><mtext>2</mtext></msup>"),
        ('<table><tr><th colspan="2">h</th></tr><tr><td>a</td><td>b</td></tr></table>', "<td>b<"),
        ('<ol type="I"><li>one</li><li>two</li></ol>', "II. two"),
        ("<ol><li>one<ul><li>two</li></ul></li></ol>", "<li>two</li>\n</ul>\n</li>\n</ol>"),
        ("<pre>if a:\n  b * c</pre>", '<pre dir="ltr"><code>if a:\n  b * c'),
        ('<p>See!<a href="https://example.org/a">this</a></p>', 'See!<a href="https://example'),
    ],
)
def test_markup_is_kept(source, shown):
    assert shown in question(source).prompt_html


def test_options_that_look_like_dates_or_blanks_are_kept():
    texts = ["1-Feb", "Mar-12", "NA", "- 3"]
    assert [option.html for option in question(ask=choices(texts)).options] == texts


@pytest.mark.parametrize(
    "secret",
    [
        '<feedbackInline showHide="hide">SECRET</feedbackInline>',
        '<qti-feedback-block><img src="SECRET.png"/></qti-feedback-block>',
        '<rubricBlock view="scorer tutor">SECRET</rubricBlock>',
        '<qti-rubric-block view="candidate" use="scoring">SECRET</qti-rubric-block>',
        "<infoControl>SECRET</infoControl>",
        '<span style="DISPLAY: none">SECRET</span>',
        '<span hidden="">SECRET</span>',
        "<!-- SECRET -->",
        "<math><semantics><mi>x</mi><annotation>SECRET</annotation></semantics></math>",
    ],
)
def test_what_gives_the_answer_away_never_enters_the_bank(secret):
    text = f'<rubricBlock view="candidate">Read{secret} this</rubricBlock>'
    bank, _ = imported(item(text, choices([f"a{secret}", f"{secret}b"])))
    assert "SECRET" not in str(bank.columns)
    assert re.fullmatch("Read.* this", bank.column("prompt")[0])
