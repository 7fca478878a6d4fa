"""What each kind of job computes. This runs in the job's own process, and writes nothing."""

import json
import logging
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select

from cat.bank import Bank
from cat.design import Design
from itembank.calibration.calibrate import calibrate
from itembank.calibration.result import Calibration
from itembank.diagnostics.diagnosis import RASCH_ONLY, diagnose
from itembank.formats.banks.bank_file import bank_bytes
from itembank.formats.notes import notes_to
from itembank.formats.responses.response_file import parse_responses
from itembank.formats.tables.cells import split_list
from itembank.interfaces import Interface, using_interface
from itembank.refreshing.refresh import refresh
from server.jobs.records import BANK, EXPOSURE, REPORT, RESPONSES, RESULT, read_file
from server.jobs.resources import memory_advice
from server.operations.administration.exports import responses_csv
from server.operations.calibrating import proposals
from server.operations.calibrating.evidence import explained, gather_evidence
from server.operations.publishing.banks import find_bank
from server.operations.store import Store
from server.store.database import Database
from server.store.tables import bank_versions, jobs
from simulations.simulate.run import Run
from simulations.simulate.simulate import simulate

POINTS_OF_EXPOSURE = 500
NO_REPORT = "The diagnostic report could not be made; the server's log says why. The measures hold."
_LISTS = {
    **dict.fromkeys(("ignore", "drop", "reverse", "missing", "wrong"), ","),
    **dict.fromkeys(("codes", "collapse"), ";"),
}

Progress = Callable[[int, int], None]

log = logging.getLogger(__name__)


def warm_up() -> None:
    """Load the compiled engine, which is most of what a small simulation would wait for."""
    simulate(Bank.from_difficulties([0.0, 1.0, 2.0]), Design(), 2, seed=0, workers=1)


def perform(database: Database, job_id: str, progress: Progress) -> dict[str, bytes]:
    """The job's files, by name. What they say is worded for the interface that submitted it."""
    (job,) = database.rows(select(jobs).filter_by(id=job_id))
    with using_interface(Interface(job.interface)):
        return _files(database, job, progress)


def _files(database: Database, job: Row[Any], progress: Progress) -> dict[str, bytes]:
    store, options = Store(database), dict(job.request)
    if job.kind == proposals.KIND:
        return {RESULT: _json(_proposal(store, options, progress))}
    bank = _take_bank(store, options, "bank")
    if bank is not None and job.kind == "simulation":
        design = Design.from_dict(options["design"])
        n, seed = options["examinees"], options["seed"]
        run = simulate(bank, design, n, seed=seed, workers=1, progress=progress)
        return {RESULT: _json(run.summary()), EXPOSURE: _json(_exposure_curve(run))}

    anchors = _take_bank(store, options, "anchors")
    if test := options.pop("test", None):
        data, name = "".join(responses_csv(store, test)).encode(), "The test's answers"
    else:
        data = b"".join(read_file(database, job.id, RESPONSES))
        name = options.pop("filename", "") or "The response file"
    items = {item for known in (bank, anchors) if known is not None for item in known.ids}
    notes: list[str] = []
    reading, group = _take_reading(options), options.pop("group", None) or None
    with notes_to(notes.append):
        responses = parse_responses(data, name, items=items, person_columns=group or (), **reading)

    def first_half(done: int, total: int) -> None:
        progress(done, 2 * total)

    fit = calibrate(
        responses, bank=bank, anchors=anchors, groups=group, progress=first_half, **options
    )
    return _calibration_files(replace(fit, notes=(*notes, *fit.notes)), progress)


def _calibration_files(fit: Calibration, progress: Progress) -> dict[str, bytes]:
    """A fault in the diagnosis costs the report, but never the measures."""
    files = {BANK: bank_bytes(fit.bank)}
    summary = fit.summary() | {"findings": None, "report": False}
    if fit.slopes:
        return files | {RESULT: _json(summary | {"notes": [*fit.notes, RASCH_ONLY]})}
    try:
        diagnosis = diagnose(fit)
        summary["findings"] = [finding.to_dict() for finding in diagnosis.findings]
        progress(3, 4)
        with tempfile.TemporaryDirectory() as folder:
            diagnosis.write_report(report := Path(folder, REPORT))
            files[REPORT], summary["report"] = report.read_bytes(), True
    except MemoryError:
        said = "The diagnostic report needs too much memory, but the measures hold."
        summary["notes"] = [*fit.notes, f"{said} {memory_advice()}"]
    except Exception:
        log.exception("A calibration's report could not be made.")
        summary["notes"] = [*fit.notes, NO_REPORT]
    return files | {RESULT: _json(summary)}


def _proposal(store: Store, request: dict[str, Any], progress: Progress) -> dict[str, Any]:
    version = find_bank(store.database, request["bank"], request["bank_version"])
    evidence = gather_evidence(store, request["test"], version)
    proposal = refresh(
        store.bank(version.id),
        evidence.responses,
        seconds=evidence.seconds,
        min_answers=request["min_answers"],
        collected="adaptive" if evidence.responses.adaptive else "fixed",
        progress=progress,
    )
    return request | {"left_out": evidence.left_out} | explained(proposal, evidence).summary()


def _exposure_curve(run: Run) -> dict[str, Any]:
    """The exposure of scored items at evenly spaced ranks, from the most seen."""
    shares = sorted(run.exposure[run.bank.usable].tolist(), reverse=True)
    return {"shares": shares[:: 1 + len(shares) // POINTS_OF_EXPOSURE]}


def _take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `read_responses`, with each list split."""
    reading = {name: given for name in ("key", "omitted") if (given := options.pop(name, ""))}
    for name, separator in _LISTS.items():
        reading[name] = split_list(options.pop(name, ""), separator)
    return reading


def _take_bank(store: Store, options: dict[str, Any], key: str) -> Bank | None:
    if key not in options:
        return None
    named = {"name": options.pop(key), "version": options.pop(f"{key}_version")}
    (version,) = store.database.rows(select(bank_versions.c.id).filter_by(**named))
    return store.bank(version.id)


def _json(summary: dict[str, Any]) -> bytes:
    """With null for each number that is not finite."""
    return json.dumps(json.loads(json.dumps(summary), parse_constant=lambda _: None)).encode()
