"""Every problem in the source has a code, and every remedy names only what its reader has."""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

import pytest

import raschcat as rc
from cat.errors import Problem
from cat.problem_codes import PROBLEM_CODES
from itembank.interfaces import OPTIONS
from raschcat.cli.calibrate import calibrate
from server.api.job_schemas import CalibrationSchema

ROOT = Path(__file__).parent.parent
PACKAGES = ("cat", "itembank", "simulations", "server", "raschcat")
CODES = [code for group in PROBLEM_CODES.values() for code in group]
# What these say is read only at the command line, or by whoever runs the server.
COMMAND_ONLY = ("raschcat/", "server/client/", "server/running/", "server/store/")
COMMAND_ONLY += ("server/operations/delivery/links.py",)
NOT_ON_THE_SERVER = ("itembank/facets/", "itembank/comparing/")
FLAG = re.compile(r"(?<![\w-])--[a-z]|\braschcat (calibrate|compare|convert|publish|invite)\b")
KEYWORD = re.compile(rf"(?<![\w?&])({'|'.join(OPTIONS)})=")


@cache
def sources():
    paths = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}


def calls(tree, *names):
    found = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in found if not names or ast.unparse(call.func) in names]


def sentences(node, under=None):
    """Each string but the docstrings, with the keyword argument that it is part of."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node, under
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from sentences(child, node.arg if isinstance(node, ast.keyword) else under)


def test_every_problem_is_given_a_code():
    assert [
        f"{path}:{call.lineno}"
        for path, tree in sources().items()
        for call in calls(tree, "Problem")
        if not {"code", None} & {keyword.arg for keyword in call.keywords}  # None is **stored
    ] == []


def test_the_codes_in_use_are_the_declared_ones():
    used = {
        keyword.value.value
        for tree in sources().values()
        for call in calls(tree)
        for keyword in call.keywords
        if keyword.arg == "code" and ast.unparse(call.func) != "Finding"
        if isinstance(keyword.value, ast.Constant)
    }
    assert sorted(used) == sorted(CODES)


def test_a_problem_can_be_made_without_a_code():
    problem = Problem("It is wrong.", "Mend it.", "row 2")
    assert (str(problem), problem.code) == ("row 2: It is wrong. Mend it.", "other")


@pytest.mark.parametrize(
    ("pattern", "interface"), [(FLAG, "command"), (KEYWORD, "python")], ids=["flags", "keywords"]
)
def test_no_shared_sentence_spells_an_option_for_one_interface(pattern, interface):
    assert [
        f"{path}:{text.lineno}"
        for path, tree in sources().items()
        if not path.startswith(COMMAND_ONLY)
        for text, under in sentences(tree)
        if under != interface and pattern.search(text.value)
    ] == []


def test_a_remedy_that_the_server_may_give_names_only_options_of_its_jobs():
    named = [
        (path, call.args[0].value)
        for path, tree in sources().items()
        if not path.startswith("raschcat/cli/")  # There, `option` is click's.
        for call in calls(tree, "option")
    ]
    assert {name for _, name in named} == set(OPTIONS)
    shared = [(path, name) for path, name in named if not path.startswith(NOT_ON_THE_SERVER)]
    assert [(path, name) for path, name in shared if not OPTIONS[name].label] == []


def test_nothing_is_worded_at_import():
    assert [
        f"{path}:{statement.lineno}"
        for path, tree in sources().items()
        for statement in tree.body
        if isinstance(statement, ast.Assign) and calls(statement, "option", "worded")
    ] == []


@pytest.mark.parametrize("name", OPTIONS)
def test_each_interface_has_the_options_that_it_is_told_of(name):
    function, label, flag = OPTIONS[name]
    assert name in inspect.signature(getattr(rc, function)).parameters
    assert f"--{flag or name}".replace("_", "-") in [own.opts[0] for own in calibrate.params]
    assert ((flag or name) in CalibrationSchema().fields) == bool(label)
