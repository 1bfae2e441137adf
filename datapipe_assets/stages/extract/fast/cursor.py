"""Reads and writes bytes inside numba kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import register_jitable

# Callers bring every buffer, so kernels can do without reference counting, which would double their time.
kernel = njit(cache=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
helper = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
as_int: Any = np.int64  # In a kernel, `int` leaves narrow and unsigned types as they are.

END = -1
LT, GT, SLASH, EQUALS, QUOTE, APOSTROPHE, AMPERSAND, SPACE, NEWLINE, TAB, DASH, BANG = b"<>/=\"'& \n\t-!"
HASH_SIGN, SEMICOLON, QUESTION_MARK, DIGIT_ZERO = b"#;?0"
_memchr: Any = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_TABLE_SIZE = 1024


def literal(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


@helper
def peek(data: np.ndarray, at: int) -> int:
    return as_int(data[np.uintp(at)]) if np.uintp(at) < np.uintp(len(data)) else END


@helper
def is_space(byte: int) -> bool:
    return 0 <= byte <= SPACE


@helper
def is_letter(byte: int) -> bool:
    return 97 <= (byte | 32) <= 122


@helper
def find(data: np.ndarray, byte: int, at: int) -> int:
    """Where `byte` next occurs, or the end of the data."""
    if at >= len(data):
        return len(data)
    start = as_int(data.ctypes.data)
    found = _memchr(start + at, byte, len(data) - at)
    return found - start if found else len(data)


@helper
def matches(data: np.ndarray, at: int, word: np.ndarray) -> bool:
    """Whether the lower-case `word` stands at `at`, in either case."""
    same = 0
    while same < len(word) and peek(data, at + same) | 32 == word[same] | 32:
        same += 1
    return same == len(word)


@helper
def put(out: np.ndarray, size: int, data: np.ndarray) -> int:
    for at in range(len(data)):
        out[np.uintp(size + at)] = data[at]
    return size + len(data)


@helper
def extend_hash(value: int, byte: int) -> int:
    return (value * 16777619 + (byte | 32)) & 0xFFFFFFFFFFFF


@helper
def read_name(data: np.ndarray, at: int) -> tuple[int, int]:
    """The hash of the tag's or attribute's name at `at`, and where it ends."""
    value, byte = 0, peek(data, at)
    while byte > SPACE and byte != GT and byte != SLASH and byte != EQUALS:
        at += 1
        value, byte = extend_hash(value, byte), peek(data, at)
    return value, at


def name_table(values: Mapping[str, int]) -> np.ndarray:
    """A hash table for `look_up`. No value may be 0."""
    table = np.zeros((_TABLE_SIZE, 2), np.int64)
    for name, value in values.items():
        key = 0
        for byte in name.encode():
            key = extend_hash(key, byte)
        slot = key % _TABLE_SIZE
        while table[slot, 1]:
            slot = (slot + 1) % _TABLE_SIZE
        table[slot] = key, value
    return table


@helper
def look_up(table: np.ndarray, key: int) -> int:
    """The value of the name that has this hash, or 0."""
    slot = key & (_TABLE_SIZE - 1)
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + 1) & (_TABLE_SIZE - 1)
    return table[slot, 1]
