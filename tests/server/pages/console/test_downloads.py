"""Tables that the console sends to a spreadsheet."""

import codecs
import io

import pytest
from python_calamine import CalamineWorkbook

from server.errors import Refusal
from server.operations.administration import exports
from server.pages.console.downloads import send_table
from tests.server.pages.console.support import Console
from tests.server.pages.sitting import run_job
from tests.server.support import rows

TEXTS = ["José Núñez", "007", "7", "1/2", "=1+1", "<r>x</r>", " a_x0041_ & b\n"]


def rows_in(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers():
    reply = send_table("people", "xlsx", ["id", "score"], ([text, 0.1 + 0.2] for text in TEXTS))
    assert reply.headers["Content-Disposition"] == "attachment; filename=people.xlsx"
    assert rows_in(reply.data) == [["id", "score"], *([text, 0.1 + 0.2] for text in TEXTS)]


def test_csv_begins_with_a_byte_order_mark_and_runs_no_formula():
    reply = send_table("people", "csv", ["id"], [["José"], ["=1+1"]])
    assert reply.data == b"\xef\xbb\xbfid\nJos\xc3\xa9\n'=1+1\n"


def records_in(reply):
    headers, *values = rows_in(reply.data)
    return [dict(zip(headers, row, strict=True)) for row in values]


@pytest.fixture
def taken(api):
    """Sessions of the test "typed", in which each of TEXTS is an examinee and their answer."""
    api.upload("typed", "id,difficulty,kind,prompt,key\n010,0,text,Who?,007\n")
    api("PUT", "tests/typed", {"bank": "typed", "design": {"length": 1}})
    sessions = [api.start(text, "typed") for text in TEXTS[:5]]
    for session in sessions:
        assert api.answer(session, 1, response=session["examinee"]).status_code == 200
    return sessions


def test_results_and_answers_come_as_workbooks_with_the_rows_of_the_csv(api, taken):
    console = Console(api)
    results, responses = (
        records_in(console.get(f"tests/typed/{file}.xlsx")) for file in ("results", "responses")
    )
    assert [row["examinee"] for row in results] == TEXTS[:5]
    assert [(row["item"], row["response"]) for row in responses] == [("010", t) for t in TEXTS[:5]]
    for file, records, numbers in (
        ("results", results, ("test_version", "ability", "see", "answered")),
        ("responses", responses, ("score", "position", "seconds", "bank_version")),
    ):
        assert records_in(api("GET", f"tests/typed/{file}.xlsx")) == records
        plain = api("GET", f"tests/typed/{file}.csv").data
        assert not plain.startswith(codecs.BOM_UTF8)
        for record, row in zip(records, rows(plain), strict=True):
            assert list(record) == list(row)
            assert [record[name] for name in numbers] == [float(row[name]) for name in numbers]
    (answer,) = records_in(console.get(f"sessions/{taken[1]['id']}/answers.xlsx"))
    assert (answer["item"], answer["response"], answer["score"]) == ("010", "007", 1)
    assert "answers.xlsx" in console.get(f"sessions/{taken[1]['id']}").text
    for page in "tests/typed", "tests/typed/sessions":
        text = console.get(page).text
        assert text.index("results.xlsx") < text.index("results.csv")


@pytest.mark.parametrize("write", [exports.results_workbook, exports.responses_workbook])
def test_a_table_too_long_for_a_sheet_is_refused_whole(api, taken, monkeypatch, write):
    monkeypatch.setattr(exports, "MAX_SHEET_ROWS", 6)
    assert len(rows_in(write(api.database, "typed"))) == 6
    monkeypatch.setattr(exports, "MAX_SHEET_ROWS", 5)
    with pytest.raises(Refusal, match=r"has 5 \w+, and a sheet holds 4\. Download the CSV"):
        write(api.database, "typed")


def test_a_previews_bands_download(api):
    api("POST", "jobs/simulate", {"bank": "quiz", "design": {"length": 3}, "examinees": 200})
    job = run_job(api.database)
    bands = api("GET", f"jobs/{job}/result.json").json["bands"]
    records = records_in(Console(api).get(f"previews/{job}/bands.xlsx"))
    assert [row["RMSE"] or None for row in records] == [band["rmse"] for band in bands]


def test_a_pilots_answers_are_not_marked_as_adaptive(api):
    api.answer(api.start("ada"), 1, response="B")
    api("PUT", "tests/quiz", {"bank": "quiz", "design": {"length": 3, "pilot": True}})
    api.answer(api.start("bob"), 1, response="B")
    exported = rows(api("GET", "tests/quiz/responses.csv").data)
    assert [row["adaptive"] for row in exported] == ["TRUE", "FALSE"]
