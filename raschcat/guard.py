"""Our packages have everyday names, so a user's own `server.py` or `cat/` can hide one of them."""

import importlib.util
import sys
from pathlib import Path

PACKAGES = ("cat", "itembank", "simulations", "server")


def refuse_hidden_packages() -> None:
    """Raise `ImportError`, naming each file that Python would import in place of ours."""
    if lines := [
        f'{source} hides "{name}", a package of raschcat. Rename it, or run from another folder.'
        for name in PACKAGES
        if (source := _stand_in(name))
    ]:
        raise ImportError("\n".join(lines), name=__package__)


def _stand_in(name: str) -> str | None:
    """Where `import name` leads, unless that is the package installed beside this one."""
    if name in sys.modules:
        source = getattr(sys.modules[name], "__file__", None) or repr(sys.modules[name])
    elif (spec := importlib.util.find_spec(name)) and spec.origin:
        source = spec.origin
    else:
        return None
    found = Path(source)
    if found.name == "__init__.py":
        found = found.parent
    return None if found.resolve() == Path(__file__).resolve().parents[1] / name else str(found)
