"""Sets of items as rows of bits, so that a search skips 64 closed items at a time."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from cat.arrays import Flags, Ints, Words
from cat.compiled import OPTIONS, inline

_NONE, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)


def pack(members: Flags) -> Words:
    """The set that these flags describe, with a spare word so that a search may start past it."""
    padded = np.zeros((len(members) // 64 + 1) * 64, np.bool_)
    padded[: len(members)] = members
    return np.packbits(padded, bitorder="little").view("<u8")


def flags(words: Words) -> Flags:
    """The reverse of `pack`, with its padding."""
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(np.bool_)


def unpack(words: Words) -> Ints:
    """A set's members, in order."""
    return np.flatnonzero(flags(words))


@inline
def holds(words: Words, member: int) -> bool:
    return bool((words[member >> 6] >> np.uint64(member & 63)) & _ONE)


@inline
def remove(words: Words, member: int) -> None:
    words[member >> 6] &= ~(_ONE << np.uint64(member & 63))


@inline
def put(words: Words, member: int, present: bool) -> None:
    remove(words, member)
    words[member >> 6] |= np.uint64(present) << np.uint64(member & 63)


@inline
def copy(source: Words, target: Words, length: int) -> None:
    for index in range(length):
        target[index] = source[index]


@inline
def intersect(words: Words, other: Words, length: int) -> None:
    for index in range(length):
        words[index] &= other[index]


@inline
def unite(words: Words, sets: Words, first: int, length: int) -> None:
    """Add the set whose words begin at sets[first]."""
    for index in range(length):
        words[index] |= sets[first + index]


@inline
def subtract(words: Words, sets: Words, first: int, length: int) -> None:
    """Take away the set whose words begin at sets[first]."""
    for index in range(length):
        words[index] &= ~sets[first + index]


@inline
def first_from(words: Words, start: int, end: int) -> int:
    """The least member from `start` on. If none is below `end`, the result is not either."""
    index = start >> 6
    word = words[index] & (_ALL << np.uint64(start & 63))
    while word == _NONE:
        index += 1
        if index << 6 >= end:
            return end
        word = words[index]
    return (index << 6) + _lowest(word)


@inline
def last_before(words: Words, end: int) -> int:
    """The greatest member below `end`, or -1."""
    index = end >> 6
    word = words[index] & ~(_ALL << np.uint64(end & 63))
    while word == _NONE:
        index -= 1
        if index < 0:
            return -1
        word = words[index]
    return (index << 6) + _highest(word)


@inline
def count_between(words: Words, start: int, end: int) -> int:
    """How many members lie in [start, end)."""
    total = -_count(words[start >> 6] & ~(_ALL << np.uint64(start & 63)))
    for index in range(start >> 6, end >> 6):
        total += _count(words[index])
    return total + _count(words[end >> 6] & ~(_ALL << np.uint64(end & 63)))


@inline
def nth_from(words: Words, start: int, skipped: int) -> int:
    """The member that follows `skipped` others from `start` on. It must exist."""
    index = start >> 6
    word = words[index] & (_ALL << np.uint64(start & 63))
    while skipped >= _count(word):
        skipped -= _count(word)
        index += 1
        word = words[index]
    for _ in range(skipped):
        word &= word - _ONE
    return (index << 6) + _lowest(word)


@inline
def _count(word: np.uint64) -> int:
    total = 0
    while word != _NONE:  # The compiler turns this loop into one instruction.
        word &= word - _ONE
        total += 1
    return total


def _lowest(word: np.uint64) -> int:
    return (int(word) & -int(word)).bit_length() - 1


def _highest(word: np.uint64) -> int:
    return int(word).bit_length() - 1


def _zeros_counter(instruction: str) -> Any:
    """LLVM's count of a word's zeros, from one end, as a function for compiled code."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], ir.IntType(1)(False))

    return extending.intrinsic(lambda _, word: (types.int64(types.uint64), generate))


def _compile_as(function: Any, implementation: Any) -> None:
    extending.overload(function, jit_options=OPTIONS, strict=False)(lambda word: implementation)


_trailing_zeros, _leading_zeros = _zeros_counter("cttz"), _zeros_counter("ctlz")
_compile_as(_lowest, lambda word: _trailing_zeros(word))
_compile_as(_highest, lambda word: 63 - _leading_zeros(word))
