"""Computerized adaptive testing on the Rasch model: calibrate, simulate and deliver."""

import importlib
from typing import TYPE_CHECKING, Any

from raschcat.guard import refuse_hidden_packages

if TYPE_CHECKING:
    from cat.bank import Bank as Bank
    from cat.errors import InputError as InputError

refuse_hidden_packages()

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "Bank": "cat.bank",
    "InputError": "cat.errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'raschcat' has no attribute '{name}'")
    globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
