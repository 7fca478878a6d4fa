"""Design files: the keys of `Design`, in TOML."""

import tomllib
from pathlib import Path

from cat.design import Design
from cat.errors import InputError, Problem
from itembank.formats.tables.delimited import decode
from itembank.formats.tables.grid import check_limit, read_file
from itembank.formats.tables.table import naming

MOST_DESIGN_BYTES = 1024**2


def read_design(path: str | Path) -> Design:
    """The design in a TOML file."""
    with naming(str(path)):
        data = read_file(Path(path))
        check_limit(len(data), MOST_DESIGN_BYTES, "bytes")
        text = decode(data)
        try:
            keys = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            remedy = 'Write one setting on each line, such as see = 0.3 or estimator = "eap".'
            message = f"This is not valid TOML: {error}."
            raise InputError(Problem(message, remedy, code="syntax_error")) from None
        return Design(**keys)
