"""What the lists of sessions, tests and jobs show and find."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from server.jobs.records import add_job
from server.operations.administration import results
from server.operations.paging import Paging
from server.operations.searching import fold
from tests.server.pages.console.support import Console, words
from tests.server.pages.console.test_sittings import named, take
from tests.server.pages.sitting import run_job
from tests.server.support import QUIZ

NAMES = ["Émile Roux", "E\u0301MILE 2", "emile3", "Łukasz", "Straße", "ΟΔΥΣΣΕΑΣ", "Ёлка", "Işık"]


def test_searches_ignore_case_and_accents(api):
    console = Console(api)
    for name in NAMES:
        api.start(name)
    for search, found in {
        "émile": NAMES[:3],
        "EMILE": NAMES[:3],
        "lukasz": ["Łukasz"],
        "strasse": ["Straße"],
        "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ"],
        "ёлка": ["Ёлка"],
        "isik": ["Işık"],
        "_": [],
    }.items():
        page = console.get("tests/quiz/sessions", query_string={"search": search})
        assert named(page) == found[::-1]
    assert 'href="/console/tests/quiz"' in console.get("tests?search=QUÍZ").text


@given(st.text(), st.text(), st.text())
def test_any_part_of_a_text_finds_it(before, part, after):
    assert fold(part) in fold(before + part + after)


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_search_misses_nothing_between_its_pages(api, monkeypatch, newest_first):
    monkeypatch.setattr(results, "ROWS_PER_SEARCH", 2)
    names = [f"{'Zoë' if k % 3 else 'Bob'} {k}" for k in range(11)]
    for name in names:
        api.start(name)
    store, found, cursor = api.app.extensions["raschcat"][0], [], None
    for _ in range(3):
        page = results.list_sessions(
            store, Paging(3, cursor), "quiz", search="zoe", newest_first=newest_first
        )
        found += [one["examinee"] for one in page["items"]]
        cursor = page["next"] and int(page["next"])
    wanted = [name for name in names if "Zoë" in name]
    assert (found, cursor) == (wanted[:: -1 if newest_first else 1], None)


def test_sessions_tell_versions_scales_and_endings_apart(api):
    def publish(bank, origin, unit):
        design = {"length": 2, "scale_origin": origin, "scale_unit": unit}
        api("PUT", "tests/quiz", {"bank": bank, "design": design})

    console = Console(api)
    publish("quiz", 500, 100)
    take(api, "ada", "BA")
    publish("quiz", 50, 10)
    api("POST", f"sessions/{take(api, 'bob', 'B')}/end")
    page = console.get("tests/quiz/sessions")
    bob, ada = (row.split("</td>") for row in page.text.split("<tr>")[2:])
    assert "500 + 100 \N{MULTIPLICATION SIGN} ability 50 + 10" in words(page)
    assert [[one[k].rpartition(">")[2] != "" for k in (5, 6)] for one in (ada, bob)] == [
        [True, False],
        [False, True],
    ]
    assert "bob finished An administrator ended it" in words(page)
    assert "ada finished It reached its length" in words(page)
    assert [one[4].rpartition(">")[2] for one in (ada, bob)] == ["2", "3"]
    assert "different banks" not in page.text
    api.upload("other", QUIZ)
    publish("other", 50, 10)
    take(api, "cy", "B")
    assert "different banks" in console.get("tests/quiz/sessions").text


def test_live_counts_void_sessions(api):
    api("POST", f"sessions/{api.start()['id']}/void")
    assert "Void 1" in words(Console(api).get("tests/quiz/live"))


def test_jobs_name_their_file_and_a_finished_one_can_be_deleted(api):
    console = Console(api)
    api("POST", "jobs/simulate", {"bank": "quiz", "design": {"length": 3}, "examinees": 10})
    job = run_job(api.database)
    add_job(api.database, None, "calibration", {"filename": "7A <autumn>.xlsx"})
    page = console.get("jobs")
    assert "Calibration 7A <autumn>.xlsx queued" in words(page)
    assert f'href="/console/jobs/{job}/delete"' in page.text
    assert "Delete this job" in console.get(f"jobs/{job}/delete").text
    assert job not in console.post(f"jobs/{job}/delete").text
    assert api("GET", f"jobs/{job}").status_code == 404
