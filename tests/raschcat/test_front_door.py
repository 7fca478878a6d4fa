import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import raschcat as rc
from raschcat.cli import COMMANDS
from raschcat.guard import PACKAGES

HEAVY = {"numpy", "numba", "pandas", "scipy", "flask", "sqlalchemy", "matplotlib"}


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def last_line(run):
    return run.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", PACKAGES)
def test_a_file_that_hides_a_package_is_named_and_never_run(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("print('ran')")
    run = python("-c", "import raschcat", cwd=tmp_path)
    assert last_line(run).startswith(f'ImportError: {tmp_path / name}.py hides "{name}"')
    assert run.stdout == ""


def test_a_script_that_itself_hides_a_package_is_named(tmp_path):
    (tmp_path / "simulations.py").write_text("import raschcat")
    run = python("simulations.py", cwd=tmp_path)
    assert f"{tmp_path / 'simulations.py'} hides" in last_line(run)


def test_every_culprit_is_named_at_once_even_a_folder_or_one_already_imported(tmp_path):
    (tmp_path / "server").mkdir()
    (tmp_path / "server" / "__init__.py").touch()
    (tmp_path / "cat.py").touch()
    run = python("-c", "import cat, raschcat", cwd=tmp_path)
    assert f"{tmp_path / 'cat.py'} hides" in run.stderr
    assert f"{tmp_path / 'server'} hides" in run.stderr


def test_plain_folders_of_the_same_names_hide_nothing(tmp_path):
    for name in PACKAGES:
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.py").touch()
    run = python("-c", "import raschcat; print(raschcat.InputError.__module__)", cwd=tmp_path)
    assert (run.stdout, run.stderr) == ("cat.errors\n", "")


def test_the_guard_knows_every_package_in_the_wheel():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    shipped = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {*PACKAGES, "raschcat"} == set(shipped)


def test_help_lists_every_command_and_imports_nothing_heavy(tmp_path):
    run = python("-X", "importtime", "-m", "raschcat", "--help", cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in run.stderr.splitlines()}
    assert all(f"\n  {command} " in run.stdout for command in COMMANDS)
    assert "click" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize("name", rc.__all__)
def test_each_public_name_leads_to_a_documented_object(name):
    assert getattr(rc, name).__doc__
