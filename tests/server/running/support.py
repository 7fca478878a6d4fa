import json
import time

from click.testing import CliRunner

from raschcat.cli import main

SECONDS_TO_WAIT = 90


def eventually(ask):
    """The first true thing that `ask` returns."""
    deadline = time.monotonic() + SECONDS_TO_WAIT
    while not (found := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def services_of(api):
    return api.app.extensions["services"]


def settings_of(api):
    return services_of(api).settings


def run(*words, status=0, **environment):
    """A command's output, with none of the caller's own settings."""
    unset = dict.fromkeys(("RASCHCAT_KEY", "RASCHCAT_ADMIN_KEY", "RASCHCAT_DATABASE_URL"))
    result = CliRunner().invoke(main, list(map(str, words)), env=unset | environment)
    assert result.exit_code == status, (result.output, result.exception)
    return json.loads(result.stdout) if "--json" in words and not status else result.output


def files_holding(folder, *texts):
    """The names of the files under a folder whose bytes hold any of these texts.

    Closing a file drops this process's locks on it, so a database that is open here must not be
    shared with another process afterwards.
    """
    contents = {file.name: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return [name for name, data in contents.items() if any(t.encode() in data for t in texts)]
