"""Rosters as teachers write and paste them."""

import io

import pytest
from xlsxwriter import Workbook

from cat.errors import InputError
from server.operations.delivery.roster import read_pasted, read_roster, with_links


def people(roster):
    return [(one.examinee, one.extra_time_percent, one.attributes) for one in roster.invitees]


def workbook(*rows):
    """A cell is a value, or a value with its number format."""
    file = io.BytesIO()
    with Workbook(file) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(row, column, value, book.add_format({"num_format": code}))
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "person"),
    [
        ("Name,Subject\nAda,Maths", ("Ada", None, {"Subject": "Maths"})),
        ("Subject,Pupil\nMaths,Ada", ("Ada", None, {"Subject": "Maths"})),
        ("subject,age\nS01,9", ("S01", None, {"age": "9"})),
        ("subject,extra_time\nada,5%", ("ada", 5, {})),
        ("Name,Additional time\nAda,25%", ("Ada", 25, {})),
        ("Name,Extended time (%)\nAda,25", ("Ada", 25, {})),
        ("Name,Additional notes\nAda,late", ("Ada", None, {"Additional notes": "late"})),
        ("Name,Session\nAda,morning", ("Ada", None, {"Roster Session": "morning"})),
        ("Surname,Forename\nKing,Ada", ("Ada King", None, {"Surname": "King", "Forename": "Ada"})),
    ],
)
def test_columns_are_read_for_what_they_are(text, person):
    assert people(read_roster(text.encode(), "roster")) == [person]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Nom,Subject\nAda,Maths", '"Maths" may not be a person'),
        ("Name,Additional time\nAda,15", "minutes"),
        ("Name,Time allowance\nAda,25%", "would not be read"),
        ("Name,Access arrangements\nAda,25% more", "would not be read"),
        ("Name,Extra time,Additional time\nAda,25%,50%", "would not be read"),
        (f"Name,Essay\nAda,{'x' * 10_000}", "over 10,000 characters"),
    ],
)
def test_a_column_that_could_be_misread_is_asked_about(text, cause):
    with pytest.raises(InputError, match=cause):
        read_roster(text.encode(), "roster")


def test_a_workbook_is_read_as_it_is_displayed_but_never_rounded():
    data = workbook(
        ["ID", "Extra time", "Start", "Attendance"],
        [(7, "000"), (0.25, "0%"), (0.456, "0.0"), (0.9, "0%")],
        [7, (0.125, "0%")],
        [1234567890123456, (12.5, '0"%"')],
    )
    roster = read_roster(data, "roster")
    assert people(roster) == [
        ("007", 25, {"Attendance": "90%"}),
        ("7", 12.5, {}),
        ("1234567890123456", 12.5, {}),
    ]
    assert roster.invitees[0].start == 0.456
    with pytest.raises(InputError, match="a share"):
        read_roster(workbook(["ID", "Extra time"], ["a", (0.25, "0%")], ["b", 0.25]), "roster")


def test_pasted_columns_are_read_under_their_header_and_else_asked_about():
    assert people(read_pasted("Name\tClass\r\nKing, Ada\t7A\r\nBo\t\r\n")) == [
        ("King, Ada", None, {"Class": "7A"}),
        ("Bo", None, {}),
    ]
    assert people(read_pasted("Name\nKing, Ada")) == [("King, Ada", None, {})]
    assert people(read_pasted("student")) == [("student", None, {})]
    with pytest.raises(InputError, match=r'line 1: A tab separates "Ada" and "7A".*header row'):
        read_pasted("Ada\t7A\nBo\t7B")


def test_a_file_of_links_comes_back_as_a_roster_without_its_tokens():
    token = "rct_" + "a" * 43
    sent = {"examinee": "Jo (9C)", "status": "invited", "session": "1", "url": f"/take/1#{token}"}
    table = with_links(["Name", "Class"], [["Jo", "9C"]], [sent])
    roster = read_roster(workbook(table[0], *table[1]), "links")
    assert (roster.headers, people(roster)) == (
        ["Name", "Class"],
        [("Jo (9C)", None, {"Class": "9C"})],
    )
    assert token not in repr(read_roster(f"Name,Link\nJo,{sent['url']}".encode(), "links"))


@pytest.mark.parametrize("line", ["Pat Poe, 25%", "Pat Moe 25 %", "Al <al@s.org>; Bo <bo@s.org>"])
def test_a_pasted_line_with_more_than_a_name_is_refused(line):
    with pytest.raises(InputError, match=r"line 2.*more than a name"):
        read_pasted(f"Poe, Edgar\n{line}")


def test_a_name_beside_a_surname_is_a_first_name():
    assert people(read_roster(b"Name,Surname\nTess,Ng", ""))[0][0] == "Tess Ng"
    assert people(read_roster(b"Name,Forename,Surname\nTess Ng,Tess,Ng", ""))[0][0] == "Tess Ng"


def test_a_second_sheet_of_people_is_not_passed_over():
    def two_sheets(header, hidden=False):
        with Workbook(file := io.BytesIO()) as book:
            book.add_worksheet("8A").write_column(0, 0, ["Name", "Ada"])
            (second := book.add_worksheet("8B")).write_column(0, 0, [header, "Bob"])
            if hidden:
                second.hide()
        return people(read_roster(file.getvalue(), ""))

    with pytest.raises(InputError, match='"8A" and "8B" both list people'):
        two_sheets("Name")
    assert two_sheets("Name", hidden=True) == two_sheets("Topics") == [("Ada", None, {})]
