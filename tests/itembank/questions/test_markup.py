import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat.bank import Image
from itembank.questions.markup import block_html, inline_html, inspect, show_images


def problems(markdown):
    return " ".join(map(str, inspect(markdown, inline=False).problems))


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("$x^2$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        (r"\(x^2\)", "<msup><mi>x</mi><mn>2</mn></msup>"),
        ("$a*b*c<d$", "<mi>c</mi><mo>&lt;</mo><mi>d</mi>"),
        ("the $n$th", "</math></span>th"),
        ("$5 ($x$ each)", '$5 (<span dir="ltr" class="formula"><math'),
        ("$50% + x$", "<mi>x</mi>"),
        (r"$\mathbf{AB}$", "𝐁"),
        (r"$\text{<b>5\%}$", "<mtext>&lt;b&gt;5%</mtext>"),
        (r"$\sin x$", "<mi>sin</mi><mspace"),
        ("$$x$$", '<math display="block">'),
        ("Find\n$$\na\n- b\n$$", "<mo>−</mo><mi>b</mi>"),
        (r"$\begin{aligned}a&=b\\c&=d\end{aligned}$", "</mtr><mtr>"),
        ('$<math><mi onclick="x()">&pi;</mi></math>$', "<math><mi>π</mi></math>"),
        (
            "$<math><mfenced><mn>1</mn><mn>2</mn></mfenced></math>$",
            "<mo>(</mo><mn>1</mn><mo>,</mo><mn>2</mn><mo>)</mo>",
        ),
    ],
)
def test_a_formula_becomes_mathml(markdown, expected):
    assert expected in block_html(markdown)
    assert not problems(markdown)


@pytest.mark.parametrize(
    "text", ["$5 and $6", "$5-$6", "$5,$6", "5$ or 6$", "5$, 6$", "US$5/US$6", "$", "$$", "$$$$"]
)
def test_prices_are_no_formulas(text):
    assert inline_html(text) == text


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (r"\fraq{1}{2}", r"\fraq is not known"),
        (r"\frac{1}", "lacks a part"),
        (r"\frac{1}{2", "braces"),
        ("x^", "missing"),
        (r"\begin{array}{c:c}1&2\end{array}", "columns"),
        (r"a \hline b", "start of an array"),
        ("a & b", "environment"),
        (r"\begin{tikz}a\end{tikz}", '"tikz" is not known'),
        (r"\def\a{\a\a}\a", r"\def is not known"),
        ("x" * 5001, "5,000 characters"),
        ("<math><mi>x</math>", "well-formed"),
        ("<math><script>x()</script></math>", "<script>"),
        (f"<math>{'<mrow>' * 200}{'</mrow>' * 200}</math>", "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_a_formula_that_would_be_shown_wrongly_is_a_problem(formula, reason):
    assert reason in problems(f"${formula}$")


def test_a_table_is_aligned_by_class_and_loses_no_cell():
    html = block_html("| a | b |\n|:-:|--:|\n| $x$ | 2 |")
    assert '<th scope="col" class="align-center">a</th>' in html
    assert '<td class="align-right">2</td>' in html
    assert "more cells" in problems("| a | b |\n|---|---|\n| $|x|$ | 2 |")
    assert not problems("| a | b |\n|---|---|\n| $\\|x\\|$ | 2 |")


@pytest.mark.parametrize("path", ["a/m p.png", r"a\m p.png", "./a/m%20p.png", '<a/m p.png> "t"'])
def test_a_picture_is_shown_by_its_digest_alone(path):
    html = show_images(inline_html(f'![A "map"]({path})'), {"a/m p.png": Image("d1")}, "/to/")
    assert html == '<img src="/to/d1" alt="A &quot;map&quot;">'


PIECES = [
    *("$", "$$", "\n", " ", "{", "}", "|", "|-:|", "![a](", "[a](", ")", '"', "x", "^", "`"),
    *(r"\text{", r"\href{javascript:x}", r"\style{color:red}", r"\unicode{x3c}", "&lt;"),
    *("<script>", "<img src=x onerror=y>", "<math>", "</math>", "javascript:x", "http://a/b.png"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_gives_script_style_or_an_outside_picture(markdown):
    def check(tag, attributes):
        assert tag not in ("script", "style")
        for name, value in attributes:
            assert not re.match("on|style", name)
            assert name != "src" or value.startswith("image:")
            assert name != "href" or not value.startswith("javascript:")

    parser = HTMLParser()
    parser.handle_starttag = check
    parser.feed(block_html(markdown) + inline_html(markdown))
    inspect(markdown, inline=False)


@pytest.mark.parametrize(
    ("formula", "sides"),
    [
        (r"\begin{array}{c|c}1&2\\3&4\end{array}", ["right", "", "right", ""]),
        (r"\begin{array}{r}12\\+3\\ \hline 15\end{array}", ["", "", "top"]),
        (r"\begin{array}{|c}\hline 1\\2\\ \hline\end{array}", ["top left", "bottom left"]),
        (r"\begin{array}{cc}1&2\\ \hline x^2\end{array}", ["", "", "top", "top"]),
        (
            f'<math><mtable rowlines="solid">{"<mtr><mtd/></mtr>" * 3}</mtable></math>',
            ["", "top", "top"],
        ),
    ],
)
def test_an_arrays_lines_are_kept_on_their_own_sides(formula, sides):
    assert not problems(f"${formula}$")
    assert re.findall(r'<mtd(?:[^>]*data-rules="([^"]*)")?', block_html(f"${formula}$")) == sides


def test_an_asterisk_between_factors_is_no_emphasis():
    assert inline_html("3*4 + 5*x*(y+1)*2") == "3*4 + 5*x*(y+1)*2"
    assert inline_html("*not* 4**7**, *2*3*") == "<em>not</em> 4<strong>7</strong>, <em>2*3</em>"


def test_the_space_that_a_row_asks_for_is_not_printed():
    spaced, plain = (rf"$\begin{{cases}}a\\{gap}b\end{{cases}}$" for gap in ("[2pt]", ""))
    assert block_html(spaced) == block_html(plain)


@pytest.mark.parametrize(("line", "shown"), [("- 3 + 5", "- 3 + 5"), ("> 5", "&gt; 5")])
def test_a_lone_signed_line_keeps_its_sign_but_a_list_stays_a_list(line, shown):
    assert block_html(f"Work out:\n{line}\n\nNow.").split("\n")[1] == f'<p dir="ltr">{shown}</p>'
    assert block_html("- 3 apples\n- 5 pears").count("<li>") == 2


@given(st.lists(st.sampled_from([*"$$$x1 `[]>#*{", r"\(", r"\)", "\\", r"$\frac{$", "$x$"])))
def test_a_line_has_the_problems_that_parsing_finds_in_it(parts):
    line = "".join(parts)
    assert inspect(line, inline=False) == inspect(line + "\n", inline=False)
