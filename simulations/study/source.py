"""Where a study comes from: a TOML file, an earlier run's record, or a dictionary."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from cat.errors import InputError, Problem
from itembank.formats.tables.delimited import decode
from itembank.formats.tables.grid import check_limit, read_file
from itembank.formats.tables.table import naming

MOST_STUDY_BYTES = 64 * 1024**2  # A record lists every condition in full.


@dataclass(frozen=True)
class Source:
    keys: Mapping[str, Any]
    folder: Path = Path()
    name: str = ""
    # What a record says of the run that is to be repeated.
    inputs: Mapping[str, str] = field(default_factory=dict)
    version: str | None = None


def source_of(study: str | PathLike[str] | Mapping[str, Any]) -> Source:
    if isinstance(study, Mapping):
        return Source(study)
    if not isinstance(study, str | PathLike):
        remedy = "Give the path of a study file, or a dictionary of its keys."
        message = f"A {type(study).__name__} is not a study."
        raise InputError(Problem(message, remedy, code="wrong_type"))
    path = Path(study)
    with naming(str(path)):
        data = read_file(path)
        check_limit(len(data), MOST_STUDY_BYTES, "bytes")
        return (_from_record if path.suffix.lower() == ".json" else _from_toml)(decode(data), path)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_toml(text: str, path: Path) -> Source:
    try:
        keys = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = 'Write one key on each line, such as see = [0.3, 0.4] or estimator = "eap".'
        message = f"This is not valid TOML: {error}."
        raise InputError(Problem(message, remedy, code="syntax_error")) from None
    if not keys:
        message = "The file has no keys."
        raise InputError(Problem(message, "Give at least a [design] table.", code="empty_input"))
    return Source(keys, path.parent, str(path))


def _from_record(text: str, path: Path) -> Source:
    try:
        record = json.loads(text)
        folder, version = path.resolve().parent / record["folder"], str(record["version"])
        return Source(dict(record["study"]), folder, str(path), dict(record["inputs"]), version)
    except (ValueError, TypeError, KeyError, RecursionError):
        remedy = "Give a study in TOML, or the record.json that a run wrote."
        message = "This is not the record of a study."
        raise InputError(Problem(message, remedy, code="wrong_file")) from None
