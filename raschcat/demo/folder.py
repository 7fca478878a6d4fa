"""The demo's temporary folder."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raschcat.cli.output import say

REMOVAL_ATTEMPTS = 25
SECONDS_BETWEEN_ATTEMPTS = 0.2


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder that is removed afterwards, or else named to the user.

    Windows removes no file that is open, and a stopped server's workers take a moment to exit. Nor
    does it remove a folder that another terminal is in.
    """
    folder = Path(tempfile.mkdtemp(prefix="raschcat-demo-"))
    try:
        yield folder
    finally:
        for _ in range(REMOVAL_ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                break
            time.sleep(SECONDS_BETWEEN_ATTEMPTS)
        else:
            say(f"{folder} is still in use, so it was not removed.")
