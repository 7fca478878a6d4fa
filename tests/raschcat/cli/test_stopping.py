"""What a command leaves behind when it is stopped, and its output on a narrow code page."""

import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from cat.errors import Problem
from itembank.formats.tables import writing
from raschcat.cli import COMMANDS, main
from server.client.api import Client, OutcomeUnknown, Reply
from server.running.folder import DataFolder
from server.store import backup
from tests.server.running.support import run
from tests.server.support import rows, serving_in_process

STOPS = [(signal.SIGINT, 1), (signal.SIGTERM, 143), (signal.SIGHUP, 129)]


@pytest.fixture(autouse=True)
def as_from_a_terminal():
    """A suite that runs in the background or under nohup inherits ignored signals."""
    earlier = {number: signal.signal(number, signal.default_int_handler) for number, _ in STOPS}
    yield
    for number, handler in earlier.items():
        signal.signal(number, handler)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An application that commands reach with no socket. Its `after` runs once it has replied."""
    (data := tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roster.csv").write_text("examinee\nŁukasz\n李明\n", encoding="utf-8")
    with serving_in_process(data) as api, DataFolder(data).announcing("http://127.0.0.1:1"):

        def request(_client, method, path, body=None, headers=None):
            reply = api(method, path, data=body)
            api.after()
            return Reply(reply.status_code, reply.headers, reply.data)

        api.after = lambda: None
        (data / "admin.key").write_text(api.key)
        monkeypatch.setattr(Client, "request", request)
        yield api


def invite(*more, status=0):
    words = ("invite", "roster.csv", "--test", "quiz", "--out", "links.csv", "--data", "data")
    return run(*words, *more, status=status)


def links(folder):
    return [bool(row["url"]) for row in rows((folder / "links.csv").read_bytes())]


@pytest.mark.parametrize(("number", "status"), STOPS)
def test_a_stopped_backup_leaves_no_draft(server, tmp_path, monkeypatch, number, status):
    before = set(tmp_path.iterdir())
    monkeypatch.setattr(backup, "move_durably", lambda *_: signal.raise_signal(number))
    assert "run the command again" in run("backup", "copy", "--data", "data", status=status)
    assert set(tmp_path.iterdir()) == before


def test_a_stopped_table_leaves_no_draft_and_the_earlier_file_whole(server, tmp_path, monkeypatch):
    server.start()
    run("results", "quiz", "--out", "results.csv", "--data", "data")
    before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    server.start("another")
    monkeypatch.setattr(writing, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    run("results", "quiz", "--out", "results.csv", "--data", "data", status=143)
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()} == before


@pytest.mark.parametrize(("number", "status"), STOPS)
def test_invite_saves_its_links_before_it_stops(server, tmp_path, number, status):
    server.after = lambda: signal.raise_signal(number)
    assert "finished its work" in invite(status=status)
    assert links(tmp_path) == [True, True]


def press_twice():
    for _ in range(2):
        signal.raise_signal(signal.SIGINT)


def lose_the_reply():
    raise OutcomeUnknown(Problem("There was no reply."))


@pytest.mark.parametrize(("mishap", "status"), [(press_twice, 1), (lose_the_reply, 2)])
def test_links_that_are_lost_leave_no_file_and_the_way_on_works(server, tmp_path, mishap, status):
    server.after = mishap
    assert "again with --renew" in invite(status=status)
    assert not (tmp_path / "links.csv").exists()
    server.after = lambda: None
    invite("--renew")
    assert links(tmp_path) == [True, True]


def test_the_empty_file_of_a_killed_invite_blocks_nothing_and_a_full_one_is_safe(server, tmp_path):
    (tmp_path / "links.csv").touch(mode=0o644)
    invite()
    assert (tmp_path / "links.csv").stat().st_mode & 0o077 == 0
    assert "new file" in invite("--renew", status=2)
    assert links(tmp_path) == [True, True]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp437"])
def test_names_and_help_reach_a_stream_that_lacks_their_letters(server, encoding):
    invite()
    runner = CliRunner(charset=encoding)
    shown = runner.invoke(main, ["results", "quiz", "--data", "data"], catch_exceptions=False)
    assert b"\\u0141ukasz" in shown.stdout_bytes or "Łukasz".encode() in shown.stdout_bytes
    for name in COMMANDS:
        assert runner.invoke(main, [name, "--help"], catch_exceptions=False).exit_code == 0


def test_a_real_cp1252_pipe_gets_output(tmp_path):
    with serving_in_process(tmp_path, publish=False):
        run("keys", "create", "--role", "read", "--name", "Łukasz é", "--data", tmp_path)
    command = [sys.executable, "-m", "raschcat", "keys", "list", "--data", tmp_path]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "\\u0141ukasz é" in output.decode("cp1252")
