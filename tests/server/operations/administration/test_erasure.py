"""What an erasure says of the bytes that are left, checked by searching for them."""

import io
import json
import random
import unicodedata
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from server.jobs import records
from server.jobs.erasure import Mentions
from server.jobs.work import perform
from server.operations.administration.examinees import delete_examinees
from server.running.folder import DataFolder
from server.running.startup import serving_from_folder
from server.settings import Settings
from server.store import scrubbing, sqlite
from tests.server.running.support import files_holding
from tests.server.support import every, serving_in_process

NAME = "Zoë O'Unique"
DECOMPOSED = unicodedata.normalize("NFD", NAME)


def erase(api, examinee):
    return api("POST", "examinees/erase", {"examinee": examinee}).json


def leave_stale_bytes(api):
    """Invite 3,000 and delete half, with SQLite's own `secure_delete`. Return who is left over."""
    people = [
        f"pupil.{number}@example.org" for number in random.Random(1).sample(range(10**6), 3000)
    ]
    api("POST", "tests/quiz/invitations", data="\n".join(["examinee", *people]))
    api.database.write(lambda db: [delete_examinees(db, [name]) for name in people[::2]])
    assert sqlite.truncate_wal(api.database.location)
    content = api.database.location.read_bytes()
    stale = [name for name in people[::2] if name.encode() in content]
    assert stale
    return stale


def test_a_small_store_is_scrubbed_at_once(tmp_path):
    with serving_in_process(tmp_path) as api:
        stale = leave_stale_bytes(api)
        assert erase(api, stale[0])["scrubbed"] is True
        assert files_holding(tmp_path, *stale) == []
        assert len(every(api, "sessions?limit=1000")) == 1500


@pytest.mark.parametrize("moment", ["stop", "start"])
def test_a_large_store_claims_nothing_until_its_server_scrubs_it(tmp_path, monkeypatch, moment):
    monkeypatch.setattr(scrubbing, "MAX_LIVE_SCRUB_BYTES", 0)
    said = []

    def server():
        return serving_from_folder(Settings(DataFolder(tmp_path)), said.append)

    def erase_some():
        with serving_in_process(tmp_path) as api:
            stale = leave_stale_bytes(api)
            reply = erase(api, stale[0])
            with server():  # Beside another, it must not hold up that one's answers.
                pass
        assert (reply["scrubbed"], "next stops or starts" in reply["remaining"][0]) == (None, True)
        assert (files_holding(tmp_path, *stale), said) == (["raschcat.sqlite3"], [])
        return stale

    stale = erase_some() if moment == "start" else None
    with server():
        assert not (stale and files_holding(tmp_path, *stale))
        stale = stale or erase_some()
    assert files_holding(tmp_path, *stale) == []
    with server():
        assert len(said) == 2


def test_every_canonical_form_of_an_id_is_exported_and_erased(api):
    forms = ["Nguyễn Kå_%", "Nguye\u0302\u0303n Ka\u030a_%", "Nguyê\u0303n \u212aå_%"]
    others = ["Nguyen Ka_%", "Nguyễn Kå_x", "nguyễn kå_%"]
    for name in (*forms, *others):
        api.start(name)
    assert len(api("POST", "examinees/export", {"examinee": forms[2]}).json["sessions"]) == 3
    assert erase(api, forms[1])["erased"]["sessions"] == 3
    assert [one["examinee"] for one in every(api, "sessions")] == others


@pytest.mark.parametrize("storage", ["sqlite"], indirect=True)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("aK;`/%_éÅÅ한ﬁ;\u0301\u0323\u0338=\u212a\u1fef", min_size=1, max_size=6))
def test_an_id_is_erased_whatever_form_it_was_stored_in(api, name):
    forms = {name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
    for form in forms:
        api.start(form)
    assert erase(api, unicodedata.normalize("NFC", name))["erased"]["sessions"] == len(forms)


def queue(api, upload):
    return records.add_job(api.database, None, "calibration", {}, upload)


def test_a_waiting_upload_goes_if_it_names_them_or_cannot_be_searched(api, tmp_path):
    with zipfile.ZipFile(workbook := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", NAME)
    across_parts = b"x" * (records.BYTES_PER_WRITE - 3) + DECOMPOSED.encode()
    uploads = [across_parts, *map(NAME.encode, ("utf-16", "cp1252")), workbook.getvalue()]
    named, other = [queue(api, upload) for upload in uploads], queue(api, "id\nZoë\n".encode())
    assert erase(api, NAME)["jobs"] == sorted(named)
    for job in named:
        assert api("GET", f"jobs/{job}").json["error"]["code"] == "erased"
        assert list(records.read_file(api.database, job, records.RESPONSES)) == []
    assert api("GET", f"jobs/{other}").json["state"] == "queued"
    assert files_holding(tmp_path, "Unique") == []


def test_a_report_and_an_error_lose_the_name_and_the_measures_stay(api, tmp_path):
    draw = random.Random(0)
    rows = [
        ",".join(
            [
                f"p{person}",
                *(str(int(draw.gauss(person / 25 - item / 5, 0.7) > 0)) for item in range(20)),
            ]
        )
        for person in range(100)
    ]
    misfit = ",".join([NAME, *"0" * 10, *"1" * 10])
    header = ",".join(["id", *(f"q{item}" for item in range(20))])
    done = queue(api, "\n".join([header, *rows, misfit]).encode())
    records.claim_next(api.database).finish(perform(api.database, done, lambda *_: None))
    failed = queue(api, b"")
    records.claim_next(api.database).finish(records.Failure("invalid_input", f'"{NAME}" twice'))
    assert "Unique" in api("GET", f"jobs/{done}/report.html").text
    before = api("GET", f"jobs/{done}/result.json").json

    assert erase(api, DECOMPOSED)["jobs"] == sorted([done, failed])
    after = api("GET", f"jobs/{done}/result.json").json
    assert (after["report"], after["items"]) == (False, before["items"])
    assert api("GET", f"jobs/{done}/report.html").status_code == 404
    assert api("GET", f"jobs/{done}/bank.csv").status_code == 200
    assert api("GET", f"jobs/{failed}").json["error"]["message"] == '"[erased]" twice'
    assert "Unique" not in "".join(api.stored())
    assert files_holding(tmp_path, "Unique") == []


@pytest.mark.parametrize("request_", [{}, {"test": "quiz"}], ids=["upload", "test"])
def test_a_job_that_had_read_them_stores_nothing_afterwards(api, request_, monkeypatch):
    api.start(NAME)
    job = records.add_job(
        api.database, None, "calibration", request_, NAME.encode() * (not request_)
    )
    claim = records.claim_next(api.database)
    # The erasure comes between the runner's last heartbeat and its first write.
    monkeypatch.setattr(records.Claim, "beat", lambda *_: erase(api, NAME))
    claim.finish({records.RESULT: json.dumps({"notes": [NAME]}).encode()})
    assert api("GET", f"jobs/{job}").json["state"] == ("queued" if request_ else "failed")
    assert "Unique" not in "".join(api.stored())


@pytest.mark.parametrize(
    ("examinee", "text", "redacted"),
    [
        ("Ann", 'Anna, "Ann".', 'Anna, "[erased]".'),
        ("7", "0.7, 7.5, 7,000, 17 and 7.", "0.7, 7.5, 7,000, 17 and [erased]."),
        ("x" * 50, f'"{"x" * 40}…"', '"[erased]"'),
    ],
)
def test_only_a_whole_id_is_redacted(examinee, text, redacted):
    assert Mentions([examinee]).redact([text]) == [redacted]
