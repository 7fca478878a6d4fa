"""How many threads linear algebra may use."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (The controller sees only libraries that are already loaded.)
from threadpoolctl import ThreadpoolController

# On a smaller matrix than this, the threads spend longer waiting than they save.
THREADS_FROM = 3000
_libraries = cache(ThreadpoolController)


def threads_for(size: int) -> AbstractContextManager[object]:
    """The right number for square matrices of this size."""
    limited: AbstractContextManager[object]
    limited = _libraries().limit(limits=1 if size < THREADS_FROM else None)
    return limited
