"""How Python functions become machine code: the compiler options and the cache, set once.

Kernels never allocate. Python hands them their arrays.
"""

import hashlib
import logging
import os
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# On these releases of Numba, shortcuts through its internals make compiling several times faster.
# Any other gets the documented API alone. To add a release, list it here and run the tests on it.
TESTED_RELEASES = ("0.68.",)
SHORTCUTS = numba.__version__.startswith(TESTED_RELEASES)

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    # Not fastmath=True, which assumes that no value is NaN or infinite.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_CALLEE_OPTIONS: dict[str, Any] = {}
if SHORTCUTS:
    from cat.native import shortcuts

    OPTIONS |= shortcuts.OPTIONS
    _CALLEE_OPTIONS |= shortcuts.CALLEE_OPTIONS

_dispatchers: set[Any] = set()


def kernel(function: Function, *, nogil: bool = True) -> Function:
    """Compile a function that Python calls. It releases the GIL, and its code is kept on disk."""
    before, folder = numba.config.CACHE_DIR, _cache_folder(function.__module__.partition(".")[0])
    numba.config.CACHE_DIR = folder
    try:
        return _compiled(function, forceinline=False, nogil=nogil, cache=bool(folder))
    finally:
        numba.config.CACHE_DIR = before


def brief_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL, since it ends sooner than another thread could take it."""
    return kernel(function, nogil=False)


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it. Python must not call it."""
    return _compiled(function, forceinline=True, **_CALLEE_OPTIONS)


def routine(function: Function) -> Function:
    """Compile a larger or rarer function for kernels to call. Python must not call it."""
    return _compiled(function, forceinline=False, **_CALLEE_OPTIONS)


def _compiled(function: Function, *, forceinline: bool, **options: Any) -> Function:
    """Left alone, a callee would inherit `forceinline` from its caller."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(function, forceinline=forceinline, **options, **OPTIONS)
    if SHORTCUTS:
        shortcuts.widen_arguments(dispatcher)
    _dispatchers.add(dispatcher)
    return cast(Function, dispatcher)


@cache
def _cache_folder(package: str) -> str:
    """A folder named for the sources that a package's kernels depend on, or "" if unwritable.

    Numba watches only a kernel's own file, so a change to a callee or a constant elsewhere would
    run the old code. Kernels draw on the engine and on the files of their own package that import
    this module.
    """
    engine = Path(__file__).parent
    sources = {path: path.read_bytes() for path in engine.rglob("*.py")}
    for home in getattr(sys.modules[package], "__path__", ()):
        for path in Path(home).rglob("*.py"):
            if __name__.encode() in (text := path.read_bytes()):
                sources[path] = text
    digest = hashlib.sha256(b"\0".join(sources[path] for path in sorted(sources)))
    digest.update(numba.__version__.encode())
    root = os.environ.get("RASCHCAT_CACHE_DIR") or platformdirs.user_cache_dir("raschcat")
    folder = Path(root, "kernels", digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # On Windows, os.access calls every folder writable.
        (probe := folder / uuid.uuid4().hex).touch()
        probe.unlink()
    except OSError:
        return ""
    return str(folder)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not yet on disk."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"] in _dispatchers:
            self.said = True
            logging.getLogger("raschcat").warning(
                "Compiling raschcat for this computer. It takes %s, and only once.",
                "up to half a minute" if SHORTCUTS else "a minute or two",
            )

    def on_end(self, compiled: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
