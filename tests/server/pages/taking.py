"""A bank with every kind of question, and the moves of someone who takes a test."""

import io

from matplotlib.figure import Figure
from playwright.sync_api import expect

from tests.server.pages.drawn import zipped

expect.set_options(timeout=20_000)

SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
WIDE_TABLE = "\n".join("|".join(["", *[cell] * 12, ""]) for cell in ("Month", "--:", "120"))
QUESTIONS = [
    {
        "prompt": "How long is the side $c$, given that $c = \\sqrt{a^2 + b^2}$?\n\n"
        "![A right triangle with sides of 3 and 4](triangle.png)",
        **{"option_a": "$\\sqrt{7}$", "option_b": "$5$", "option_c": "$\\frac{25}{2}$", "key": "B"},
    },
    {
        "kind": "multiple",
        "scoring": "all_or_nothing",
        "prompt": f"Which divide the total?\n\n{WIDE_TABLE}\n\n{SCRIPT}",
        **{"option_a": "2", "option_b": SCRIPT, "option_c": "5", "key": "A|C"},
    },
    {"kind": "number", "prompt": "Work out $$\\frac{7}{2}$$", "key": "3.5"},
    {"kind": "text", "prompt": "Name the shape with four equal sides and angles.", "key": "square"},
    {"kind": "rating", "prompt": "هل تحب الرياضيات؟", "option_a": "لا", "option_b": "نعم"},
]


def every_kind():
    """The bank as a zip. With the `fixed` selector its questions come in order."""
    questions = {f"{k}{SCRIPT}": {"difficulty": k / 2 - 1} | q for k, q in enumerate(QUESTIONS)}
    return zipped(questions, {"triangle.png": _triangle()})


def _triangle():
    figure = Figure((2.4, 1.7), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.4, 5.2), ylim=(-0.7, 3.3))
    axes.fill([0, 4, 4], [0, 0, 3], facecolor="#e6f2f3", edgecolor="#14606e", linewidth=1.5)
    for x, y, label in ((1.6, -0.5, "a = 4"), (4.15, 1.3, "b = 3"), (1.6, 1.7, "c")):
        axes.text(x, y, label)
    axes.set_axis_off()
    figure.savefig(picture := io.BytesIO())
    return picture.getvalue()


def at(page, heading):
    """Wait for a screen, which must have put the focus on its heading."""
    expect(page.locator("h1:focus")).to_contain_text(heading)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose(page, letter="B"):
    page.locator(f"[value={letter}]").dispatch_event("click")
    page.locator("form").evaluate("form => form.requestSubmit()")


def words(page):
    return " ".join(page.locator("body").inner_text().split())
