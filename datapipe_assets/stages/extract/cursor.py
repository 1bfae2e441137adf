"""Compiles numba kernels, and reads bytes inside them."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import register_jitable

# Callers bring every buffer, so kernels can do without reference counting, which would double their time.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
helper = register_jitable(**_OPTIONS, forceinline=True)
as_int: Any = np.int64  # In a kernel, `int` leaves narrow and unsigned types as they are.

END = -1
LT, GT, SLASH, EQUALS, QUOTE, APOSTROPHE, AMPERSAND, SPACE, NEWLINE, TAB, DASH, BANG = b"<>/=\"'& \n\t-!"
HASH_SIGN, SEMICOLON, QUESTION_MARK, DIGIT_ZERO, BACKSLASH, DOLLAR, RETURN = b"#;?0\\$\r"
_memchr: Any = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_SOURCES = [zlib.crc32(file.read_bytes()) for file in sorted(Path(__file__).parent.rglob("*.py"))]


def kernel(function: Callable) -> Any:
    """Compiled on first use, and kept on disk until any source file of the extractor changes."""
    compiled = njit(cache=True, **_OPTIONS)(function)
    if hasattr(compiled, "_cache"):  # Not so under NUMBA_DISABLE_JIT.
        # Numba watches only the kernel's own file, and would go on running the old code of helpers in others.
        compiled._cache._cache_file._source_stamp = _SOURCES
    return compiled


def record(fields: str, kind: type = np.int32) -> np.dtype:
    return np.dtype([(name, kind) for name in fields.split()], align=True)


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
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@helper
def find(data: np.ndarray, byte: int, at: int, end: int) -> int:
    """Where `byte` next occurs before `end`, or else `end`."""
    if at >= end:
        return end
    start = as_int(data.ctypes.data)
    found = _memchr(start + at, byte, min(end, len(data)) - min(at, len(data)))
    return found - start if found else end


@helper
def matches(data: np.ndarray, at: int, word: np.ndarray) -> bool:
    """Whether the lower-case `word` stands at `at`, in either case."""
    same = 0
    while same < len(word) and peek(data, at + same) | 32 == word[same] | 32:
        same += 1
    return same == len(word)


@helper
def extend_hash(value: int, byte: int) -> int:
    """Letter case makes no difference."""
    return value * 16777619 + (byte | 32)


@helper
def read_name(data: np.ndarray, at: int) -> tuple[int, int]:
    """The hash of the tag's or attribute's name at `at`, and where it ends."""
    value, byte = 0, peek(data, at)
    while byte > GT or (byte > SPACE and byte != GT and byte != SLASH and byte != EQUALS):
        at += 1
        value, byte = extend_hash(value, byte), peek(data, at)
    return value, at


def name_table(values: Mapping[str, int], extend: Callable[[int, int], int] = extend_hash) -> np.ndarray:
    """A hash table for `look_up`, at most a quarter full. No value may be 0."""
    size, rows = 4 << len(values).bit_length(), {}
    for name, value in values.items():
        key = 0
        for byte in name.encode():
            key = extend(key, byte)
        key &= _KEY_MASK
        slot = key % size
        while slot in rows:
            slot = (slot + 1) % size
        rows[slot] = key, value
    table = np.zeros((size, 2), np.int64)
    table[list(rows)] = list(rows.values())
    return table


_KEY_MASK = (1 << 62) - 1


@helper
def look_up(table: np.ndarray, key: int) -> int:
    """The value of the name that has this hash, or 0."""
    slot = np.uintp(key & (len(table) - 1))
    while table[slot, 1] and table[slot, 0] != key & _KEY_MASK:
        slot = np.uintp((as_int(slot) + 1) & (len(table) - 1))
    return table[slot, 1]
