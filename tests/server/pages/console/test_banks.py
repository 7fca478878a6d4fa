"""Uploading, browsing and editing banks in the console, checked against the API."""

import html
import re

import pytest

import raschcat as rc
from itembank.formats.banks.bank_file import parse_bank
from server.pages.console import banks
from tests.pictures import unzipped, zipped
from tests.server.pages.console.support import form_in, upload, words
from tests.server.pages.taking import every_kind
from tests.server.support import QUIZ, every, serving_in_process

EDIT = "banks/quiz/edit?id=secret-3"


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


def item(api, name="secret-3"):
    return api("GET", f"banks/quiz/items/{name}").json


def test_each_kind_of_file_gives_what_the_api_stores(api, console, tmp_path):
    rc.write_bank(parse_bank(QUIZ.encode(), ""), sheet := tmp_path / "bank.xlsx")
    files = {"a b.csv": QUIZ.encode(), "b.xlsx": sheet.read_bytes(), "c.zip": every_kind()}
    for (filename, data), name in zip(files.items(), ("a-b", "b", "c"), strict=True):
        assert "Saved as version 1" in words(
            console.post("banks", {"file": upload(data, filename)})
        )
        assert api.upload(name, data).status_code == 200
    assert "Saved as" not in words(console.get("banks/c"))
    assert api.upload("c", console.get("banks/c/bank.zip").data).status_code == 200


def test_a_bad_upload_lists_every_problem_and_keeps_the_name(api, console):
    text, before = "id,difficulty\n" + "".join(f"q{k},hard\n" for k in range(150)), api.stored()
    reply = console.post("banks", {"file": upload(text), "name": "mine"})
    assert (reply.status_code, form_in(reply)["name"]) == (422, "mine")
    assert words(reply).count('"hard" is not a number') == 150
    assert "No file was chosen" in words(console.post("banks", {"file": upload("", "")}))
    assert "cannot be a name" in words(console.post("banks", {"file": upload(QUIZ), "name": "a/b"}))
    assert api.stored() == before


def test_a_form_past_its_limit_is_refused_unread(console):
    length = {"CONTENT_LENGTH": str(2 * banks.LARGEST_BANK)}
    reply = console.post("banks", {"file": upload(QUIZ)}, environ_overrides=length)
    assert (reply.status_code, "over the limit" in reply.text) == (413, True)


def test_pages_of_a_search_hold_what_the_api_finds_though_the_bank_changes(api, console):
    api.upload("big", "id,difficulty\n" + "".join(f"q{k},{k % 7 - 3}\n" for k in range(600)))
    wanted = [one["id"] for one in every(api, "banks/big/items?search=1&max_difficulty=1")]
    query, found = "?search=1&status=&min_difficulty=&max_difficulty=1", []
    while query:
        page = console.get(f"banks/big{query}").text
        found += re.findall(r">(q\d+)</a>", page)
        query = html.unescape("".join(re.findall(r'rel="next" href="([^"]+)', page)))
        api("PATCH", "banks/big/items/q591", {"difficulty": 3})
    assert (found, len(found) > 100, "q591" in found) == (wanted, True, True)
    for bad in ("cursor=x", "version=0", "min_difficulty=nan", "search=%00", "status=lost"):
        assert console.get(f"banks/big?{bad}").status_code == 422


def test_saving_an_untouched_form_changes_nothing(api, console):
    api.upload("kinds", every_kind())
    for one in every(api, "banks/kinds/items"):
        query = {"query_string": {"id": one["id"]}}
        form = form_in(console.get("banks/kinds/edit", **query))
        assert "Nothing has changed" in words(console.post("banks/kinds/edit", form, **query))


def test_a_refused_edit_keeps_what_was_typed(api, console):
    typed = form_in(console.get(EDIT)) | {"prompt": "\r\nOne\r\n</textarea>", "key": "F"}
    reply = console.post(EDIT, typed | {"option_e": "far"})
    assert reply.status_code == 422
    assert form_in(reply)["option_e"] == "far"
    assert form_in(reply)["prompt"].split() == ["One", "</textarea>"]
    console.post(EDIT, form_in(reply) | {"key": "A", "option_e": ""})
    assert (item(api)["prompt"], item(api)["key"]) == ("One\n</textarea>", "A")


def test_adding_and_retiring(api, console):
    new = form_in(console.get("banks/quiz/new")) | {
        "kind": "number",
        "prompt": "7/2?",
        "key": "3.5",
    }
    assert console.post("banks/quiz/new", new | {"id": "secret-3"}).status_code == 409
    assert console.post("banks/quiz/new", new | {"id": " "}).status_code == 422
    shown = console.post("banks/quiz/new", new | {"id": "a/../b?"})
    assert "pretest in version 2" in words(shown)
    retired = console.post("banks/quiz/retire", form_in(shown), query_string={"id": "a/../b?"})
    assert "retired in version 3" in words(retired)
    assert every(api, "banks/quiz/items?status=retired")[0]["id"] == "a/../b?"


def test_pictures_are_sent_ahead_of_their_bank(api, console):
    files = unzipped(every_kind())
    table = files.pop(next(name for name in files if name.endswith(".csv")))
    assert "not a zip" in words(console.post("images", {"pictures": upload("x"), "bank": "maps"}))
    reply = console.post("images", {"pictures": upload(zipped(files), "1.zip"), "bank": "maps"})
    assert "received for maps" in words(reply)
    assert form_in(reply)["name"] == "maps"
    assert "version 1" in words(console.post("banks", {"file": upload(table), "name": "maps"}))
    assert api.upload("maps", every_kind()).status_code == 200
