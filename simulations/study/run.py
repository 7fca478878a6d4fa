"""Run a study."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from cat.engine import ENGINE_VERSION
from cat.errors import InputError, Problem
from simulations.simulate.simulate import thread_count
from simulations.study.factors import named
from simulations.study.folder import folder_problems, row_files, write_results
from simulations.study.plan import Plan
from simulations.study.reading import plan_of
from simulations.study.result import StudyResult
from simulations.study.source import source_of
from simulations.study.tables import Tables
from simulations.study.totals import Totals
from simulations.study.work import Part, perform, tasks_of
from simulations.study.workers import Workers, cluster, threads, version

Progress = Callable[[int, int], None]


def study(
    study: str | PathLike[str] | Mapping[str, Any],
    *,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run the study in a TOML file, in an earlier run's record.json, or in a dictionary.

    With `out`, that folder gets the tables, the record and the report. The numbers are the same on
    any number of `workers`, which is every core by default, and on the Dask cluster at `scheduler`.
    `progress` is called with the number of examinees done and their total.
    """
    source, folder = source_of(study), None if out is None else Path(out)
    problems = list(_worker_problems(workers, scheduler))
    if folder:
        problems += folder_problems(folder)
    elif source.keys.get("rows"):
        message = "Rows are written to a folder."
        problems.append(Problem(message, "Give `out`.", "rows", code="missing_value"))
    plan = plan_of(source, problems)
    if any(callable(each.design.selector) or each.design.stop_rule for each in plan.conditions):
        if scheduler:
            message = "A design's own function may keep state, which a cluster would not share."
            remedy = "Run this study here."
            raise InputError(Problem(message, remedy, "scheduler", code="conflicting_values"))
        workers = 1
    with ExitStack() as stack:
        crew = stack.enter_context(
            cluster(plan, scheduler) if scheduler else threads(plan, thread_count(workers))
        )
        files = stack.enter_context(row_files(plan, folder)) if folder else {}
        tables = _simulate(plan, crew, files, progress)
    result = StudyResult(plan.title, plan.factors, _record(plan), **tables.frames())
    if folder:
        write_results(result, plan, folder)
    return result


def _simulate(
    plan: Plan, crew: Workers, files: dict[str, BinaryIO], progress: Progress | None
) -> Tables:
    order = sorted(range(len(plan.conditions)), key=lambda index: index + 1 != plan.baseline)
    replications = range(len(plan.seeds))
    tasks = (task for k in order for r in replications for task in tasks_of(plan, k, r))
    tables, done, total = Tables(plan), 0, len(order) * len(replications) * plan.examinees

    def parts(index: int, replication: int) -> Iterator[Part]:
        nonlocal done
        for task, part in zip(tasks_of(plan, index, replication), results, strict=False):
            for kind, lines in part.lines:
                files[kind].write(lines)
            done += task.past - task.first
            if progress:
                progress(done, total)
            yield part

    with closing(crew.map(perform, tasks)) as results:
        for index in order:
            totals = Totals(plan.conditions[index])
            for replication in replications:
                totals.add_replication(parts(index, replication))
            tables.add(index + 1, totals)
    return tables


def _worker_problems(workers: int | None, scheduler: str | None) -> Iterator[Problem]:
    if scheduler and workers is not None:
        message = "A cluster has its own workers."
        yield Problem(message, "Leave one of the two out.", "workers", code="not_applicable")
        return
    try:
        thread_count(workers)
    except InputError as error:
        yield from error.problems


def _record(plan: Plan) -> dict[str, Any]:
    record = {
        "seed": plan.seeds[0],
        "version": version(),
        "engine_version": ENGINE_VERSION,
        "study": plan.study,
        "inputs": plan.inputs,
        "replication_seeds": plan.seeds,
        "notes": plan.notes,
        "settings": [condition.to_dict() for condition in plan.conditions],
    }
    plain: dict[str, Any] = json.loads(json.dumps(record, default=named))
    return plain
