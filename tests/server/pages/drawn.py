"""Questions that are hard to draw, and scripts that measure how a browser has drawn them."""

import csv
import io
import zipfile

LONG = "(3x^3+2x^2-5x+7)-(x^3-4x^2+2x-9)"
EXPRESSIONS = ["10 - 3", "3 - 10", "-7", "(1, 2)", "C++"]
SVG = '<svg xmlns="http://www.w3.org/2000/svg" {}><circle cx="50%" cy="50%" r="30%"/></svg>'
PICTURES = {
    "bare.svg": SVG.format('viewBox="0 0 200 100"'),
    "tiny.svg": SVG.format('width="100%" viewBox="0,0,1,1" stroke-width="1"'),
    "huge.svg": SVG.format('viewBox="0 0 4000 1000"'),
    "sized.svg": SVG.format('width="40px" height="30px" viewBox="0 0 400 300"'),
}


def choice(prompt, *options, **cells):
    named = {f"option_{letter}": text for letter, text in zip("abcdef", options, strict=False)}
    return {"prompt": prompt, **named, "key": "A", **cells}


HARD = {
    "hebrew": choice(
        "כמה זה 10 - 3, ולא -7?\n\n8 - 5 = ?\n\n| א | ב |\n|-|-|\n| -4 | 2 - 1 |", *EXPRESSIONS
    ),
    "arabic": choice("ما ناتج 10 - 3؟", *EXPRESSIONS),
    "pictures": choice(
        "Which is round?\n\n| Shape |\n|-|\n| ![In a cell](bare.svg) |",
        *(f"![The {name[:-4]} one]({name})" for name in PICTURES),
    ),
    "wide": choice(
        f"Simplify ${LONG}$ now.\n\n$${LONG}+{LONG}$$", f"${LONG}+{LONG}$", "$\\boxed{x}$"
    ),
    "wide-arabic": choice(
        f"بسّط ${LONG}$ ثم ${LONG}+{LONG}$\n\n$${LONG}+{LONG}$$", f"${LONG}+{LONG}$", "0"
    ),
}

# A text's characters, less its spaces, from the left of the screen to the right.
LEFT_TO_RIGHT = """(element) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
  const placed = [];
  for (let text; (text = texts.nextNode()); ) {
    for (let at = 0; at < text.length; at++) {
      range.setStart(text, at);
      range.setEnd(text, at + 1);
      if (text.data[at].trim()) placed.push([range.getBoundingClientRect().x, text.data[at]]);
    }
  }
  return placed.sort((a, b) => a[0] - b[0]).map(([, character]) => character).join("");
}"""

# Whether both ends of a formula can be brought within its card, and the page does not scroll.
WITHIN_REACH = """(math) => {
  const card = math.closest(".card").getBoundingClientRect();
  const parts = math.querySelectorAll("mi, mn, mo");
  return [parts[0], parts[parts.length - 1]].every((part) => {
    part.scrollIntoView({ inline: "center" });
    const { left, right } = part.getBoundingClientRect();
    const fits = document.documentElement.scrollWidth <= innerWidth;
    return fits && card.left <= left && right <= card.right;
  });
}"""


def zipped(questions, pictures=PICTURES):
    """A bank of these questions, by their ids. With the `fixed` selector they come in order."""
    rows = [{"id": name, "difficulty": 0} | cells for name, cells in questions.items()]
    table = io.StringIO()
    writer = csv.DictWriter(table, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as folder:
        folder.writestr("bank.csv", table.getvalue())
        for name, drawing in pictures.items():
            if name in table.getvalue():
                folder.writestr(name, drawing)
    return archive.getvalue()
