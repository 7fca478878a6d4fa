"""How much memory an object holds, for callers that bound a cache in bytes."""

import ctypes
import gc
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType

import numpy as np

_CODE = (type, FunctionType, ModuleType)


def deep_sizeof(root: object, shared: Iterable[object] = ()) -> int:
    """The bytes of `root` and of all that it refers to, short of code and the `shared` objects."""
    seen, total, level = set(map(id, shared)), 0, [root]
    while level:
        new = {id(each): each for each in level if id(each) not in seen}
        seen.update(new)
        data = [each for each in new.values() if not isinstance(each, _CODE)]
        total += sum(map(sys.getsizeof, data))
        total += sum(ctypes.sizeof(each) for each in data if isinstance(each, ctypes.Structure))
        # A view's data is counted with the array that owns it.
        level = gc.get_referents(*data) + [each.base for each in data if type(each) is np.ndarray]
    return total
