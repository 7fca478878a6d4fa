"""The folder that a study writes."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from cat.errors import InputError, Problem, refuse
from itembank.formats.tables.writing import csv_lines, replacing, write_table
from simulations.study.factors import named
from simulations.study.plan import Plan
from simulations.study.result import TABLES, StudyResult
from simulations.study.rows import HEADERS

RECORD, REPORT = "record.json", "report.html"
_OURS = (RECORD, REPORT, *(f"{name}.csv" for name in (*TABLES, *HEADERS)))


def folder_problems(out: Path) -> Iterator[Problem]:
    """Why results cannot go here. Those of an earlier study may be replaced, and nothing else."""
    remedy = "Name another folder."
    nearest = next(each for each in (out, *out.absolute().parents) if os.path.lexists(each))
    if not os.path.isdir(nearest):  # noqa: PTH112  (Path.is_dir raises where access is denied.)
        yield Problem(f"{nearest} is not a folder.", remedy, "out", code="unwritable_file")
    elif not os.access(nearest, os.W_OK | os.X_OK):
        message = f"The folder {nearest} cannot be written."
        yield Problem(message, remedy, "out", code="unwritable_file")
    else:
        earlier = _written_earlier(out)
        for name in _OURS:
            if os.path.lexists(out / name) and name not in earlier:
                message = f"{out / name} exists, and no study wrote it."
                yield Problem(message, remedy, "out", code="would_overwrite")


@contextmanager
def row_files(plan: Plan, out: Path) -> Iterator[dict[str, BinaryIO]]:
    """Make the folder, and open the files of rows. They get their names only if all goes well."""
    ours = {(out / name).resolve() for name in _OURS}
    refuse(
        Problem(
            f"This would replace the input {name}.",
            "Name another folder.",
            "out",
            code="would_overwrite",
        )
        for name in plan.inputs
        if (plan.folder / name).resolve() in ours
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"The folder {out} cannot be made: {error.strerror}."
        raise InputError(Problem(message, "Name another.", "out", code="unwritable_file")) from None
    with ExitStack() as stack:
        files = {kind: stack.enter_context(replacing(out / f"{kind}.csv")) for kind in plan.rows}
        for kind, file in files.items():
            file.writelines(map(str.encode, csv_lines(HEADERS[kind], ())))
        yield files


def write_results(result: StudyResult, plan: Plan, out: Path) -> None:
    """The record first, since it marks the other files as ours, and the report last."""
    from simulations.study.report.page import write_report

    files = [RECORD, REPORT, *(f"{name}.csv" for name in (*TABLES, *plan.rows))]
    for stale in set(_written_earlier(out)) - set(files):
        (out / stale).unlink(missing_ok=True)
    record = result.record | {"folder": _path_from(out, plan.folder), "files": files}
    with replacing(out / RECORD) as file:
        file.write(json.dumps(record, indent=1, default=named, ensure_ascii=False).encode() + b"\n")
    for name, table in result.tables().items():
        rows = table.itertuples(index=False, name=None)
        write_table(out / f"{name}.csv", list(table.columns), rows)
    write_report(result, out / REPORT)


def _path_from(start: Path, target: Path) -> str:
    try:
        return Path(os.path.relpath(target.resolve(), start.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return target.resolve().as_posix()


def _written_earlier(out: Path) -> list[str]:
    try:
        listed = json.loads((out / RECORD).read_bytes())["files"]
        return [name for name in _OURS if name in listed]
    except (OSError, ValueError, TypeError, KeyError):
        return []
