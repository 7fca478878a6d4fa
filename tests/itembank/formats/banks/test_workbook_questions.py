"""A workbook's question is what its author sees in the sheet, or is refused by its cell."""

import io
import re

import pytest
import xlsxwriter

from cat.errors import InputError
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.notes import notes_to
from itembank.formats.tables import workbook_display, workbook_xml
from itembank.formats.tables.grid import LimitError
from itembank.formats.tables.table import parse_table
from itembank.questions.question import question_of
from tests.pictures import picture, unzipped, zipped

HEADER = ["id", "difficulty", "kind", "prompt", "option_a", "option_b", "key", "tolerance"]
ROW = ["q", 0, "choice", "Which?", "this", "that", "A"]
TYPED = {"F4": "", "G4": ""}
RAISED, LOWERED = {"font_script": 1}, {"font_script": 2}
SHEET = "xl/worksheets/sheet2.xml"


def workbook(cells, draw=lambda sheet: None):
    """A question in B4:I4 of the second sheet. A tuple is a formatted value, a list rich text."""
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        cover = book.add_worksheet("Cover")
        cover.write("F4", 0.5, book.add_format({"num_format": "0.000%"}))
        cover.insert_image("E4", "logo.png", {"image_data": io.BytesIO(picture())})
        sheet = book.add_worksheet("Q & A")
        sheet.write_row("B3", HEADER)
        sheet.write_row("B4", ROW)
        for place, value in cells.items():
            if isinstance(value, list):
                runs = [book.add_format(run) if isinstance(run, dict) else run for run in value]
                sheet.write_rich_string(place, *runs)
            else:
                value, style = value if isinstance(value, tuple) else (value, {})
                style = style if isinstance(style, dict) else {"num_format": style}
                sheet.write(place, value, book.add_format(style))
        draw(sheet)
    return data.getvalue()


def read(cells, *draw):
    return parse_bank(workbook(cells, *draw), "bank.xlsx")


def paste(place, method="insert_image"):
    image = {"image_data": io.BytesIO(picture(size=(16, 16)))}
    return lambda sheet: getattr(sheet, method)(place, "a.png", image)


@pytest.mark.parametrize("inline_strings", [False, True])
@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ((0.5, 9), "50%"),
        ((0.5, "0.00"), "0.50"),
        ((0.5, 12), "1/2"),
        ((7, "000"), "007"),
        ((1234.5, "[$€-407]#,##0.00"), "€1,234.50"),
        ((5, '0" cm"'), "5 cm"),
        (("five", '@" cm"'), "five cm"),
        (0.7 + 0.1, "0.8"),
        (0.00001, "0.00001"),
        ("1e-05", "1e-05"),
        (("0.5", "0%"), "0.5"),
        ((True, "0.00"), "TRUE"),
        (["2", RAISED, "3"], "2³"),
        (["H", LOWERED, "2", "O & <salt>"], "H₂O & <salt>"),
        (["10", RAISED, "-12 ", "m"], "10⁻¹² m"),
        ([RAISED, "14", "C on the 5", RAISED, "th"], "¹⁴C on the 5ᵗʰ"),
        ((2, RAISED), "²"),
    ],
)
def test_an_option_is_read_as_it_is_displayed(cell, seen, inline_strings):
    data = workbook({"F4": cell})
    if inline_strings:
        data = _with_inline_strings(data)
    assert parse_bank(data, "bank.xlsx").column("option_a") == (seen,)


def _with_inline_strings(data):
    """As openpyxl writes rich text."""
    files = unzipped(data)
    strings = re.findall(rb"<si>(.*?)</si>", files["xl/sharedStrings.xml"], re.DOTALL)
    sheet = re.sub(
        rb't="s"><v>(\d+)</v>',
        lambda cell: b't="inlineStr"><is>%b</is>' % strings[int(cell[1])],
        files[SHEET],
    )
    return zipped(files | {SHEET: sheet})


def test_measures_keep_every_digit_beside_formatted_options():
    bank = read({"C4": (0.123456789012345, "0.0"), "F4": (0.5, "0%"), "G4": (0.25, "0%")})
    assert bank.difficulty[0] == 0.123456789012345
    assert [option.markdown for option in question_of(bank, 0).options] == ["50%", "25%"]


def test_one_value_in_two_formats_is_two_options():
    bank = read({"F4": (0.5, "0%"), "G4": 0.5})
    assert (bank.column("option_a"), bank.column("option_b")) == (("50%",), ("0.5",))


@pytest.mark.parametrize(
    ("kind", "key", "tolerance", "right", "wrong"),
    [
        ("number", (3.14159, "0.00"), "", "3.14159", "3.1"),
        ("number", (3.14159, "0.00"), 0, "3.14159", "3.14"),
        ("number", (1 / 3, "# ?/?"), "", "1/3", "0.3333333333333333"),
        ("number", (1200, "$#,##0"), (0.05, "0%"), "1260", "1261"),
        ("number", 0.7 + 0.1, "", "0.8", "0.79"),
        ("text", (7, "000"), "", "007", "7"),
    ],
)
def test_a_typed_key_is_neither_rounded_nor_misread(kind, key, tolerance, right, wrong):
    question = question_of(read(TYPED | {"D4": kind, "H4": key, "I4": tolerance}), 0)
    assert (question.score(right), question.score(wrong)) == (1, 0)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"E4": ["x", RAISED, "1/2"]}, r'cell E4: "1/2" is a superscript.*\$x\^'),
        ({"F4": ["K", LOWERED, "c"]}, 'cell F4: "c" is a subscript'),
        ({"F4": ["not ", {"font_strikeout": 1}, "this"]}, 'cell F4: "this" is struck out'),
        ({"F4": ["2", {"font_name": "Symbol"}, "p"]}, 'cell F4: "p" .* font Symbol'),
        ({"G4": (5551234, "000-0000")}, 'cell G4: .* 5551234 in the format "000-0000"'),
        ({"G4": (12, 5)}, "cell G4: It is unclear"),
        ({"G4": ("that", "@@")}, "cell G4: It is unclear"),
        ({"G4": (46024, "d-mmm")}, "^bank.xlsx: line 4, option_b: .* date"),
        ({"F4": '=_xlfn.IMAGE("a.png")'}, "cell F4: A picture"),
        (TYPED | {"D4": "number", "H4": (0.5, "0%")}, 'line 4, key: "50%"'),
        (TYPED | {"D4": "number", "H4": ["2", RAISED, "3"]}, 'line 4, key: "2³"'),
    ],
)
def test_what_text_cannot_hold_is_refused_by_its_cell(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


@pytest.mark.parametrize(
    ("draw", "place"),
    [
        (paste("E4"), "E4"),
        (paste("K4"), "K4"),
        (paste("F4", "embed_image"), "F4"),
        (lambda sheet: sheet.insert_textbox("E3", "x + 1"), "E3"),
    ],
)
def test_a_picture_among_the_questions_is_refused_by_its_cell(draw, place):
    with pytest.raises(InputError, match=rf"^bank.xlsx: cell {place}: A picture.*zip"):
        read({}, draw)


def test_a_formula_that_was_never_computed_is_not_a_blank():
    with pytest.raises(InputError, match="cell I4: The workbook has no value"):
        read({}, lambda sheet: sheet.write_formula("I4", "=1/4", None, ""))


def test_rich_text_is_limited_as_it_is_collected(monkeypatch):
    monkeypatch.setattr(workbook_display, "MAX_LONG_TEXT_BYTES", 50)
    with pytest.raises(LimitError, match="50 bytes of rich text"):
        read({"F4": ["2", RAISED, "3"]})


def test_a_logo_a_comment_and_a_picture_beside_bare_measures_do_no_harm():
    assert read({}, paste("B1")).ids == ("q",)
    assert read({}, lambda sheet: sheet.write_comment("E4", "Reword?")).ids == ("q",)
    bare = dict.fromkeys((f"{column}{row}" for column in "DEFGHI" for row in (3, 4)), "")
    assert read(bare, paste("K4")).ids == ("q",)


def test_emphasis_that_is_lost_is_pointed_out():
    with notes_to((notes := []).append):
        bank = read({"E4": ["Which is ", {"underline": 1}, "not"], "F4": ("all", {"bold": 1})})
    assert bank.column("prompt") == ("Which is not",)
    assert notes[0].endswith("where they matter: E4.")


@pytest.mark.parametrize("chunk", [150, 257, 2**21])
def test_cells_are_found_without_addresses_and_wherever_the_xml_is_cut(monkeypatch, chunk):
    cells = {"A3": "notes", "A4": "new", "F4": (0.5, "0%"), "G4": ["2", RAISED, "3"]}
    files = unzipped(workbook(cells))
    monkeypatch.setattr(workbook_xml, "CHUNK", chunk)
    bank = parse_bank(zipped(files | {SHEET: re.sub(rb'<c r="\w+"', b"<c", files[SHEET])}), "")
    assert (bank.column("option_a"), bank.column("option_b")) == (("50%",), ("2³",))


def test_any_table_gives_a_column_by_value_or_as_displayed():
    table = parse_table(workbook({"C4": (0.25, "0%")}), "roster.xlsx", {"id"})
    assert (table.column(1), table.displayed(1)) == (["0.25"], ["25%"])
    assert parse_table(b"id,extra\nq,25%", "roster.csv").displayed(1) == ["25%"]
    with pytest.raises(InputError, match=r"roster\.xlsx: cell C4: "):
        parse_table(workbook({"C4": (1, "[>5]0;0.0")}), "roster.xlsx", {"id"}).displayed(1)
