"""Long work in a worker process: what comes back, and what happens when it goes wrong."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from cat.errors import InputError
from server.errors import Code, Refusal
from server.jobs import offload as offloading
from server.jobs import resources
from server.jobs.offload import offload
from server.jobs.runner import Runner
from server.operations.publishing import banks
from tests.oversized import filled_down_bank, stray_cell_roster, zipped_rows
from tests.server.jobs import tasks
from tests.server.running.support import eventually, settings_of
from tests.server.support import QUIZ, refusal, serving_in_process

ROOT = Path(__file__).parents[3]
LINUX = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's limits.")


@pytest.fixture
def api(tmp_path):
    with serving_in_process(tmp_path) as api:
        yield api


@LINUX
def test_one_warm_process_of_low_priority_does_the_work(api):
    pid, niceness = offload(api.database, tasks.describe)
    assert pid != os.getpid()
    assert niceness == min(os.nice(0) + offloading.NICENESS, 19)
    assert offload(api.database, tasks.describe)[0] == pid


def test_writes_are_run_by_the_caller_and_a_failed_one_keeps_nothing(api):
    with pytest.raises(Refusal, match="Gone"):
        offload(api.database, tasks.write_badly)
    assert offload(api.database, tasks.record_and_count) == (os.getpid(), 1)


def test_errors_come_back_with_their_problems_or_their_traceback(api):
    with pytest.raises(InputError, match="The file has 5,000 problems") as caught:
        offload(api.database, tasks.fail, 5_000)
    assert caught.value.problems[999].message == "Fault 999."
    with pytest.raises(RuntimeError, match=r"(?s)tasks.py.*a fault of ours"):
        offload(api.database, tasks.fail, 0)


@LINUX
def test_too_much_memory_a_crash_and_too_long_are_refusals(api, tmp_path, monkeypatch):
    def refused(*call):
        with pytest.raises(Refusal) as caught:
            offload(api.database, *call)
        assert caught.value.code is Code.resource_limit
        return caught.value.message

    assert "needs too much memory. The limit is 1,280 MiB" in refused(tasks.allocate, 3 * 2**29)
    assert "stopped" in refused(tasks.abort)
    with monkeypatch.context() as patch:
        patch.setattr(offloading, "MAX_WORK_SECONDS", 0.01)
        assert "took over" in refused(tasks.wait_for, tmp_path / "never")
    assert api.upload("next", QUIZ).status_code == 201


def test_where_no_limit_is_enforced_a_thread_ends_the_process():
    code = "from tests.server.jobs import tasks; tasks.outgrow_the_limit_as_on_macos()"
    ended = subprocess.run([sys.executable, "-c", f"import psutil; {code}"], cwd=ROOT, timeout=50)
    assert ended.returncode == resources.EXIT_OUT_OF_MEMORY


def test_callers_past_the_bound_are_turned_away_while_answers_go_on(api, tmp_path, monkeypatch):
    session, started, go = api.start(), tmp_path / "started", tmp_path / "go"
    monkeypatch.setattr(offloading, "MAX_CALLERS", 1)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(offload, api.database, tasks.wait_for, go, started)
        try:
            eventually(started.exists)
            assert refusal(api.upload("next", QUIZ)) == (503, "busy")
            assert api.answer(session, 1, response="B").status_code == 200
        finally:
            go.touch()
        held.result()
    assert api.upload("next", QUIZ).status_code == 201
    monkeypatch.setattr(offloading, "MAX_CALLERS_BYTES", len(QUIZ) - 1)
    assert refusal(api.upload("next", QUIZ)) == (503, "busy")


def test_a_worker_at_work_ends_when_its_parent_is_killed(tmp_path):
    code = (
        "import sys; from pathlib import Path; from server.jobs.offload import Database, offload; "
        "from tests.server.jobs import tasks; at = Path(sys.argv[1]); "
        "offload(Database(at / 'db'), tasks.wait_for, at / 'never', at / 'started')"
    )
    started = tmp_path / "started"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], cwd=ROOT) as parent:
        try:
            worker = psutil.Process(
                int(eventually(lambda: started.exists() and started.read_text()))
            )
        finally:
            parent.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert eventually(has_ended)


@LINUX
def test_a_job_has_the_same_limit(api, monkeypatch):
    monkeypatch.setenv(resources.MEMORY_VARIABLE, "40")
    job = api("POST", "jobs/calibrate-file", data=b"a,b\n" + b"1,0\n" * 6_000_000).location
    Runner(api.database, settings_of(api)).run_next()
    error = api("GET", job).json["error"]
    assert (error["code"], "40 MiB" in error["message"]) == ("resource_limit", True)
    monkeypatch.setenv(resources.MEMORY_VARIABLE, "2 GB")
    with pytest.raises(InputError, match=resources.MEMORY_VARIABLE):
        Runner(api.database, settings_of(api))


def test_small_files_that_stand_for_huge_tables_are_refused_with_the_cause(api):
    before = api.stored()
    for method, path, data, cause in [
        ("POST", "tests/quiz/invitations", stray_cell_roster(), "cell AB1048576"),
        ("PUT", "banks/new", filled_down_bank(rows=8_400), "filled down"),
        ("PUT", "banks/new", zipped_rows(millions=11), "10,000,000 lines"),
    ]:
        reply = api(method, path, data=data)
        assert refusal(reply) == (422, "invalid_input")
        assert cause in reply.json["message"]
    assert api.stored() == before


def test_the_serving_process_builds_no_bank_to_upload_publish_or_invite(api, monkeypatch):
    monkeypatch.delattr(banks.Bank, "__init__")
    assert api.upload("open", QUIZ.replace("Which is", "Find")).status_code == 201
    assert api("PATCH", "banks/open/items/secret-1", {"key": "A"}).status_code == 201
    test = {"bank": "open", "design": {"practice": True}}
    assert api("PUT", "tests/open", test).status_code == 201
    assert api("POST", "tests/open/invitations", data="examinee\nada").status_code == 200
