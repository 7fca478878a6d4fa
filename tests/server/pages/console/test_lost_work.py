"""Two people at one bank in the console: forms, uploads, calibrations and proposals."""

import io
import re
import zipfile

import pytest

from itembank.formats.tables.table import parse_table
from itembank.formats.tables.writing import spreadsheet_bytes
from server.jobs import records
from server.store.tables import bank_versions
from tests.pictures import picture, zipped
from tests.server.operations.calibrating.test_refresh import PERSONS, TRUE, bank, sit
from tests.server.pages.console.support import Console, form_in, upload, words
from tests.server.pages.console.test_browser import Visit, listening, responses
from tests.server.pages.sitting import run_job
from tests.server.support import QUIZ, every, rows, serving_in_process

EDIT = "banks/quiz/edit?id=secret-3"
THREE = QUIZ.replace("**3**", "three")
FOUR = QUIZ.replace("**4**", "four")


@pytest.fixture
def console(api):
    return Console(api)


@pytest.fixture
def alone(tmp_path):
    """On SQLite only, and with no bank."""
    with serving_in_process(tmp_path, publish=False) as api:
        yield api


def item(api, name="secret-3", of="quiz"):
    return api("GET", f"banks/{of}/items/{name}").json


def version(api):
    return api("GET", "banks/quiz").json["version"]


def send(console, data, name="quiz"):
    return console.post("banks", {"file": upload(data), "name": name})


def choices(page, side, kind=r"[0-9a-f]{16}"):
    return dict.fromkeys(re.findall(rf'name="(_use-{kind})"', page.text), side)


def confirm(console, page, chosen=()):
    return console.post(page.request.path, form_in(page) | dict(chosen))


def calibration(api, console):
    console.post("calibrate", {"file": upload(responses(), "pilot.csv"), "bank": "quiz"})
    run_job(api.database)
    return f"calibrations/{every(api, 'jobs')[0]['id']}"


def test_the_first_workbook_again_loses_no_edit_and_no_measure(alone):
    api, console = alone, Console(alone)
    send(console, bank(0))
    api("PATCH", "banks/quiz/items/q1", {"prompt": "Mended?"})
    console.post(calibration(api, console), {"name": "quiz"})
    measured = every(api, "banks/quiz/items")

    page = send(console, bank(0))
    assert "most resembles version 1" in words(page)
    assert "Edits to 1 item: q1" in words(page)
    assert "The measures of 8 items: q0" in words(page)
    assert "Nothing has changed since version 3" in words(confirm(console, page))

    confirm(console, send(console, bank(0).replace("2?", "Two?")))
    measured[2]["prompt"] = "Two?"
    assert every(api, "banks/quiz/items") == measured
    said = words(console.get("banks/quiz/versions"))
    assert (
        "Uploaded from bank.csv By key 1 , in the console Made from version 1, and merged" in said
    )
    assert "Edited By key 1 , through the API" in said
    assert "Calibrated from pilot.csv" in said
    assert "pilot.csv" in words(console.get("jobs"))


def test_versions_from_before_origins_were_kept_are_listed_and_protected(api, console):
    api("PATCH", "banks/quiz/items/secret-3", {"key": "A"})
    api.database.write(lambda db: db.execute(bank_versions.update().values(origin=None)).close())
    assert re.search(
        "Version 2 Edited.*Version 1 Uploaded", words(console.get("banks/quiz/versions"))
    )
    assert [one["origin"] for one in every(api, "banks/quiz/versions")] == [None, None]
    assert api.upload("quiz", FOUR).status_code == 428


def test_two_uploads_from_one_version_merge_or_conflict(api, console):
    send(console, THREE)
    page = send(console, FOUR)
    assert (version(api), "Edits to 1 item: secret-3" in words(page)) == (2, True)
    assert "Saved as version 3" in words(confirm(console, page))
    assert "Nothing has changed" in words(confirm(console, page))
    assert [item(api, f"secret-{k}")["prompt"][9:] for k in (3, 4)] == ["three?", "four?"]

    page = send(console, QUIZ.replace("4,3,B", "4,3,A"))
    assert ("Which is three?" in words(page), "Which is **3**?" in words(page)) == (True, True)
    assert confirm(console, page).status_code == 412
    confirm(console, page, choices(page, "mine"))
    assert (item(api)["prompt"], item(api)["key"]) == ("Which is **3**?", "A")
    assert item(api, "secret-4")["prompt"] == "Which is four?"


@pytest.mark.parametrize("kind", [r"[0-9a-f]{16}", r"rest-\d+", r"file-\d+"])
def test_no_choice_overwrites_a_change_that_was_not_seen(api, console, kind):
    send(console, THREE.replace("**4**", "four").replace("**5**", "five"))
    page = send(console, QUIZ.replace("**3**", "drei").replace("**4**", "vier"))
    chosen = choices(page, "mine", kind)
    api("PATCH", "banks/quiz/items/secret-3", {"key": "A"})
    again = confirm(console, page, chosen)
    assert (again.status_code, version(api)) == (412, 3)
    # A browser may restore the old choices into the page as it now is.
    assert confirm(console, again, chosen).status_code == 412
    assert "Saved as version 4" in words(confirm(console, again, choices(again, "mine", kind)))
    assert item(api)["prompt"] == "Which is drei?"
    assert ("five" in item(api, "secret-5")["prompt"]) == ("file" not in kind)


def test_what_a_file_removes_is_listed_first(api, console):
    send(console, "id,difficulty,status,author\na,0,,kim\nb,1,,\nc,2,,\n", "small")
    page = send(console, "id,difficulty,status\na,0,\nb,,pretest\n", "small")
    wanted = "1 item: c The measures of 1 item: b All that is in 1 column: author"
    assert wanted in words(page)
    assert api("GET", "banks/small").json["version"] == 1
    assert console.get(page.request.path.replace("small", "quiz")).status_code == 404
    confirm(console, page)
    assert [one["id"] for one in every(api, "banks/small/items")] == ["a", "b"]
    records.delete_files(api.database, page.request.path.rpartition("/")[2])
    assert "Send it again" in words(console.get(page.request.path))


@pytest.mark.parametrize("extension", ["xlsx", "csv", "zip"])
def test_a_download_carries_its_version_where_a_guess_would_be_wrong(alone, extension):
    api, console = alone, Console(alone)
    send(console, QUIZ)
    data = console.get(f"banks/quiz/bank.{extension}").data
    assert data.startswith(b"\xef\xbb\xbf" if extension == "csv" else b"PK")
    assert "Nothing has changed" in words(send(console, data))
    send(console, data, "copy")
    assert api("GET", "banks/copy/bank.csv").data == api("GET", "banks/quiz/bank.csv").data
    assert all(name.isidentifier() for name in rows(api("GET", "banks/copy/bank.csv").data)[0])

    if extension == "zip":
        data = zipfile.ZipFile(io.BytesIO(data)).read("bank.xlsx")
    table = parse_table(data, "", ["id"])
    cells = [[table.text(r, c) for c in range(len(table.headers))] for r in range(len(table))]
    mended = [{"id": f"secret-{k}", "key": "A"} for k in range(3)]
    api("PATCH", "banks/quiz/items", {"edit": mended})
    for row in cells[:2]:
        row[table.headers.index("key")] = "A"
    cells[9][table.headers.index("prompt")] = "Nine?"
    edited = spreadsheet_bytes("csv" if extension == "csv" else "xlsx", table.headers, cells)
    assert "was made from version 1" in words(send(console, edited))
    assert api.upload("quiz", edited).status_code == 201
    assert (item(api, "secret-2")["key"], item(api, "secret-9")["prompt"]) == ("A", "Nine?")


def pictured(*sizes, prompt="Plain?"):
    lines = [f"p{k},0,![A map](m{k}.png),x,y,A" for k in range(len(sizes))]
    text = "\n".join(["id,difficulty,prompt,option_a,option_b,key", *lines, f"q,0,{prompt},x,y,A"])
    return text, zipped(
        {"bank.csv": text} | {f"m{k}.png": picture(size=(n, n)) for k, n in enumerate(sizes)}
    )


def test_pictures_that_a_file_does_not_bring_do_not_make_it_look_newer(alone):
    console = Console(alone)
    table, first = pictured(10, 10)
    send(console, first)
    send(console, pictured(20, 20, prompt="Mended?")[1])
    assert "Edits to 1 item: q" in words(send(console, table))


def test_a_form_merges_other_parts_and_shows_a_conflict_in_its_own(api, console):
    opened = form_in(console.get(EDIT))
    api("PATCH", "banks/quiz/items/secret-3", {"difficulty": 2, "se": 0.1})
    assert "Saved as version 3" in words(console.post(EDIT, opened | {"prompt": "One?"}))
    assert (item(api)["difficulty"], item(api)["prompt"]) == (2, "One?")

    opened = form_in(console.get(EDIT))
    api("PATCH", "banks/quiz/items/secret-3", {"key": "A", "content": "sums"})
    clash = console.post(EDIT, opened | {"option_a": "mine"})
    assert (clash.status_code, "key A" in words(clash), "key B" in words(clash)) == (
        412,
        True,
        True,
    )
    assert console.post(EDIT, form_in(clash)).status_code == 412
    slip = console.post(EDIT, form_in(clash) | choices(clash, "mine") | {"key": "F"})
    assert (slip.status_code, form_in(slip)["option_a"]) == (422, "mine")
    console.post(EDIT, form_in(slip) | {"key": "B"})
    assert [item(api)[name] for name in ("option_a", "key", "content")] == ["mine", "B", "sums"]


def test_a_form_that_leaves_an_active_item_without_a_measure_is_refused(alone):
    console = Console(alone)
    send(console, bank(6))
    for name, cells in (("q0", {"difficulty": ""}), ("q7", {"status": "active"})):
        path = f"banks/quiz/edit?id={name}"
        assert "has no measure" in words(console.post(path, form_in(console.get(path)) | cells))


def test_retiring_merges_with_an_edit_and_conflicts_with_another_status(api, console):
    opened = form_in(console.get("banks/quiz/item?id=secret-3"))
    api("PATCH", "banks/quiz/items/secret-3", {"status": "pretest", "key": "A"})
    clash = console.post("banks/quiz/retire?id=secret-3", opened)
    assert (clash.status_code, form_in(clash)["status"]) == (412, "retired")
    console.post(EDIT, form_in(clash) | choices(clash, "mine"))
    assert (item(api)["status"], item(api)["key"]) == ("retired", "A")


def test_text_typed_for_an_item_that_an_upload_removed_is_kept_and_can_be_added_back(alone):
    api, console, path = alone, Console(alone), "banks/quiz/edit?id=p1"
    api.upload("quiz", pictured(10, 20)[1])
    typed = form_in(console.get(path)) | {"option_a": "An hour of work"}
    api.upload("quiz", pictured(10)[1])
    page = console.post(path, typed)
    assert "was removed while you had it open, so nothing was saved" in words(page)
    assert form_in(page)["option_a"] == "An hour of work"
    assert "Nothing has changed" in words(
        console.post(path, form_in(page) | choices(page, "theirs"))
    )
    console.post(path, form_in(page) | choices(page, "mine"))
    assert item(api, "p1")["option_a"] == "An hour of work"
    assert (
        "m1.png" in zipfile.ZipFile(io.BytesIO(api("GET", "banks/quiz/bank.zip").data)).namelist()
    )


def test_a_calibration_merges_but_not_into_a_question_that_changed(alone):
    api, console = alone, Console(alone)
    send(console, bank(0))
    result = calibration(api, console)
    changes = [{"id": "q0", "content": "sums"}, {"id": "q1", "status": "retired"}]
    api("PATCH", "banks/quiz/items", {"edit": [*changes, {"id": "q2", "key": "A"}]})
    page = console.post(result, {"name": "quiz"})
    assert "q2 : measure Its question or key has changed" in words(page)
    confirm(console, page, choices(page, "theirs"))
    items = every(api, "banks/quiz/items")
    assert [one["status"] for one in items[:4]] == ["active", "retired", "unanswered", "active"]
    assert ["se" in one for one in items[:3]] == [True, True, False]
    assert (items[0]["content"], items[2]["key"]) == ("sums", "A")
    table = rows(console.get(f"{result}/measures.csv").data)
    assert (table[0]["id"], float(table[0]["se"])) == ("q0", items[0]["se"])


def proposal_of_a_pilot(api, console, length=8):
    sit(api, bank(0), pilot=True, length=length)
    console.post("refresh", {"test": "quiz"})
    run_job(api.database)
    return f"proposals/{every(api, 'jobs')[0]['id']}"


def ticked(page):
    return re.findall(r'type="checkbox" name="[^"]+" value="(q\d)"[^>]* checked', page.text)


def test_a_pilot_of_sixty_gives_measures_with_their_errors(alone):
    api, console = alone, Console(alone)
    path = proposal_of_a_pilot(api, console, length=6)
    page = console.get(path)
    assert (PERSONS, "The new measures are rough" in words(page)) == (60, True)
    accepted = ticked(page)
    assert len(accepted) >= 7
    assert form_in(console.get("design?test=quiz"))["bank"] == "quiz/1"
    design = form_in(console.post(path, {"items": accepted}))
    assert (design["bank"], design["length"], "pilot" in design) == ("quiz/2", "6", False)
    console.post("design", design | {"publish": "true"})
    assert api("GET", "tests/quiz").json["bank_version"] == 2
    for one in (item(api, name) for name in accepted):
        assert abs(one["difficulty"] - TRUE[one["id"]]) < 3 * one["se"] < 1.5


def test_a_proposal_remembers_what_was_accepted_and_shows_conflicts(alone):
    api, console = alone, Console(alone)
    path = proposal_of_a_pilot(api, console)
    console.post(path, {"items": ["q0", "q1"]})
    api("DELETE", "banks/quiz/items/q1")
    api("PATCH", "banks/quiz/items/q2", {"prompt": "Reworded?"})
    page = console.get(path)
    assert (ticked(page), words(page).count("Accepted in version 2")) == ([], 2)
    assert re.findall(r'name="items" value="(\w+)"', page.text) == [f"q{k}" for k in range(3, 8)]
    assert "Reworded?" in words(page)
    assert console.post(path, {"items": ["q2"]}).status_code == 409
    console.post(path, {re.search(r'name="(_override-\w+)"', page.text)[1]: "q2"})
    assert (item(api, "q2")["prompt"], item(api, "q2")["status"]) == ("Reworded?", "active")
    table = rows(console.get(f"{path}/items.csv").data)
    assert [row["accepted_in_version"] for row in table[:4]] == ["2", "2", "5", ""]


def test_a_bank_says_that_it_has_no_questions_and_finds_an_area_in_any_case(alone):
    console = Console(alone)
    assert "has no questions" not in words(send(console, QUIZ))
    page = send(console, "id,difficulty,content\nQ1,0,Algebra\nQ2,0,Algebra II\n", "bare")
    assert "This bank has no questions" in words(page)
    assert re.findall(r">(Q\d)</a>", console.get("banks/bare?content=algebra").text) == ["Q1"]


@pytest.fixture
def visit(alone, page, axe_violations):
    page.set_viewport_size({"width": 320, "height": 700})
    with listening(alone.app) as url:
        page.goto(f"{url}/login?next=/console/banks#{alone.key}")
        page.get_by_label("Bank file").wait_for()
        yield Visit(page, axe_violations)
        page.close()


@pytest.mark.parametrize("reloaded", [False, True])
@pytest.mark.parametrize("more", [{}, {"content": "sums"}])
def test_a_form_that_is_sent_again_knows_what_it_saved(api, console, more, reloaded):
    page = console.get(EDIT)
    form = form_in(page)
    console.post(EDIT, form | {"key": "A"})
    api("PATCH", "banks/quiz/items/secret-3", {"difficulty": 0.25})
    if reloaded:
        form = form_in(console.get(page.request.full_path))
        assert form["key"] == "A"
    assert "Saved as version 4" in words(console.post(EDIT, form | {"key": "B"} | more))
    assert item(api).items() >= ({"key": "B", "difficulty": 0.25} | more).items()

    api("PATCH", "banks/quiz/items/secret-3", {"prompt": "Theirs?"})
    assert "Nothing has changed" in words(console.post(EDIT, form | {"key": "B"} | more))
    assert console.post(EDIT, form | {"key": "A"}).status_code == 412


def test_another_form_on_the_same_version_undoes_nothing(api, console):
    first, second = (form_in(console.get(EDIT)) for _ in range(2))
    console.post(EDIT, first | {"key": "A"})
    console.post(EDIT, second | {"content": "sums"})
    assert (item(api)["key"], item(api)["content"]) == ("A", "sums")


def test_save_go_back_and_undo(alone, visit, page):
    alone.upload("quiz", QUIZ)
    page.goto(page.url.replace("banks", EDIT))
    for number, key in ((2, "A"), (3, "B")):
        page.get_by_label("Key", exact=True).fill(key)
        visit.press("Save")
        page.get_by_text(f"Saved as version {number}").wait_for()
        assert item(alone)["key"] == key
        page.go_back()
        assert page.locator(".notice.warn").count() == 0


def test_a_files_own_changes_are_listed_before_saving(alone):
    def questions(option):
        rows = (f"q{k},{k}?,{option},y,B" for k in range(25))
        return "\n".join(["id,prompt,option_a,option_b,key", *rows])

    console = Console(alone)
    send(console, questions("0.020"))
    alone("PATCH", "banks/quiz/items/q1", {"content": "sums"})
    said = words(send(console, questions("0.02")))
    assert "That changes 25 items" in said
    assert "q0 option_a was 0.020 now 0.02 " in said
    assert (said.count("was 0.020"), "q24" in said) == (10, True)


def test_coming_back_to_a_form_undoes_nothing(alone, visit, page):
    alone.upload("quiz", QUIZ)
    page.goto(page.url.replace("banks", EDIT))
    page.get_by_label("Prompt").fill("Mine?")
    visit.press("Jobs", "link")
    page.wait_for_url("**/jobs")
    alone("PATCH", "banks/quiz/items/secret-3", {"key": "A", "content": "sums"})
    page.go_back()
    page.get_by_label("Prompt").fill("Mine, still?")
    visit.press("Save")
    page.get_by_label("Use yours").check()
    visit.check("Edit")
    assert (version(alone), page.locator("mark").count()) == (2, 4)
    visit.press("Save")
    page.get_by_text("Saved as version 3").wait_for()
    assert (item(alone)["prompt"], item(alone)["content"]) == ("Mine, still?", "sums")


def test_changed_pictures_are_drawn_in_a_conflict_and_in_the_differences(alone, visit, page):
    def widths():
        images = page.locator("main img")
        images.last.scroll_into_view_if_needed()
        return images.evaluate_all(
            "all => Promise.all(all.map(i => i.decode().then(() => i.width)))"
        )

    for size in (10, 20):
        alone.upload("maps", pictured(size)[1])
    visit.choose("Bank file", "maps.zip", pictured(30)[1])
    visit.press("Upload")
    visit.check("Check before saving")
    assert widths() == [20, 30]
    page.get_by_label("Use the file’s").check()
    visit.press("Save")
    visit.press("Differences", "link")
    page.locator("ins").wait_for()
    visit.check("maps")
    assert widths() == [20, 30]
    assert not re.search("[0-9a-f]{64}", page.locator("main").inner_text())
