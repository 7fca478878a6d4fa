"""Records of numbers and arrays that kernels take by reference.

Numba checks and copies a tuple of arrays at every call, which costs several times a whole step of
a test. A `Struct` is one address instead. Python reads and writes its numbers as attributes and
sees its arrays as they are; a kernel sees each array as a bare pointer, with flat indexing, no
length and no bounds check. With NUMBA_DISABLE_JIT=1 the same code runs on the arrays, checked.
"""

import ctypes
import inspect
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types

from cat.arrays import DTYPES
from cat.compiled import OPTIONS, SHORTCUTS

# Keeps a struct off the cache lines of its neighbours, which another thread may be writing.
_MARGIN = ctypes.c_char * 128
_NUMBERS = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


class Struct(ctypes.Structure):
    """Subclasses annotate their fields and take the `struct` decorator. Numbers start at 0."""

    _numba_type_: ClassVar[Any]
    _dtypes: ClassVar[dict[str, Any]]

    def __init__(self, **values: Any) -> None:
        self._address = ctypes.addressof(self)
        self.set(**values)

    def set(self, **values: Any) -> None:
        """Set fields. An array is converted to its declared type, and is kept alive."""
        for name, value in values.items():
            if name in self._dtypes:
                value = np.ascontiguousarray(value, self._dtypes[name]).reshape(-1)
                setattr(self, f"_{name}", value.ctypes.data)
            elif isinstance(value, Struct):
                setattr(self, f"_{name}", value._address)
            setattr(self, name, value)

    def reserve_room(self, room: "Room") -> None:
        """Give array fields zeroed arrays, all in one block."""
        self._block = room.block_type()
        self._room, start = room, ctypes.addressof(self._block)
        for pointer, offset in room.pointers:
            setattr(self, pointer, start + offset)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Python looks at few of those arrays, so each is made when it is first wanted."""
            if name.startswith("_") or name not in self._room.arrays:
                raise AttributeError(name)
            setattr(self, name, np.frombuffer(self._block, *self._room.arrays[name]))
            return getattr(self, name)


class Room:
    """The layout of some array fields of a struct, by their lengths, worked out once."""

    def __init__(self, owner: type[Struct], **lengths: int) -> None:
        self.size = 0
        self.arrays: dict[str, tuple[Any, int, int]] = {}
        self.pointers: list[tuple[str, int]] = []
        for name, length in lengths.items():
            self.arrays[name] = owner._dtypes[name], length, self.size
            self.pointers.append((f"_{name}", self.size))
            self.size += -(-length * owner._dtypes[name].itemsize // 16) * 16
        self.block_type = ctypes.c_char * self.size


AnyStruct = TypeVar("AnyStruct", bound=type[Struct])


def struct(cls: AnyStruct) -> AnyStruct:
    """Lay out a `Struct` from its annotations: int, float, bool, an array type or a `Struct`."""
    layout: list[tuple[str, Any]] = []
    kinds, cls._dtypes = {}, {}
    for name, kind in inspect.get_annotations(cls).items():
        if kind in _NUMBERS:
            layout.append((name, _NUMBERS[kind][0]))
            kinds[name] = _NUMBERS[kind][1]
            continue
        layout.append((f"_{name}", ctypes.c_void_p))
        if hasattr(kind, "_numba_type_"):
            kinds[name] = kind._numba_type_
        else:
            dtype = cls._dtypes[name] = np.dtype(DTYPES[kind])
            # Numba reads through a pointer as stored, which for a flag is a byte.
            kinds[name] = types.CPointer(
                types.uint8 if dtype.kind == "b" else numba.from_dtype(dtype)
            )
    cls._fields_ = [("_before", _MARGIN), *layout, ("_after", _MARGIN)]
    offsets = [getattr(cls, name).offset for name, _ in layout]
    members = dict(zip(kinds, zip(offsets, kinds.values(), strict=True), strict=True))
    cls._numba_type_ = _StructType(f"{cls.__module__}.{cls.__name__}", members)
    if not SHORTCUTS:
        for name in members:
            _overload_getter(name)
    return cls


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, members: dict[str, tuple[int, Any]]) -> None:
        self.members = members
        super().__init__(name)


def _field(context: Any, builder: Any, owner: _StructType, address: Any, name: str) -> Any:
    """A pointer to a field. In memory, a flag is a byte."""
    offset, kind = owner.members[name]
    stored = ir.IntType(8) if kind == types.boolean else context.get_value_type(kind)
    start = builder.gep(address, [ir.IntType(64)(offset)], inbounds=True)
    return builder.bitcast(start, stored.as_pointer())


def _load(context: Any, builder: Any, owner: _StructType, address: Any, name: str) -> Any:
    value = builder.load(_field(context, builder, owner, address, name))
    return builder.trunc(value, ir.IntType(1)) if owner.members[name][1] == types.boolean else value


def _store(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    owner, given = signature.args
    kind = owner.members[name][1]
    value = context.cast(builder, args[1], given, kind)
    if kind == types.boolean:
        value = builder.zext(value, ir.IntType(8))
    builder.store(value, _field(context, builder, owner, args[0], name))


@cache
def _overload_getter(name: str) -> None:
    """Let kernels read the field of this name, in whichever structs have one."""

    def typed_load(typing_context: Any, owner: _StructType) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _load(context, builder, owner, args[0], name)

        return owner.members[name][1](owner), generate

    def getter(owner: _StructType) -> Any:
        return (lambda owner: load(owner)) if name in owner.members else None

    load = extending.intrinsic(typed_load)
    options = OPTIONS | {"forceinline": True}
    extending.overload_attribute(_StructType, name, strict=False, jit_options=options)(getter)


def _unbox(owner: _StructType, value: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(value, "_address")
    address = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    return extending.NativeValue(address)


extending.typeof_impl.register(Struct)(lambda value, _: value._numba_type_)
extending.register_model(_StructType)(extending.models.OpaqueModel)
extending.unbox(_StructType)(_unbox)
extending.lower_setattr_generic(_StructType)(_store)
if SHORTCUTS:
    from cat.native import shortcuts

    shortcuts.register_getters(_StructType, _load)
