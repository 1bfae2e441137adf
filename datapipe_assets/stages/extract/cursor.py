"""What the extractor's kernels share, beyond `text/kernels.py`: searches, hashes and tables of names."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import types

from datapipe_assets.text.kernels import SPACE, as_int, peek, small_helper

LT, GT, SLASH, EQUALS, AMPERSAND, DASH, BANG = b"<>/=&-!"
HASH_SIGN, SEMICOLON, DIGIT_ZERO, BACKSLASH, DOLLAR, RETURN = b"#;0\\$\r"
_KEY_MASK = (1 << 62) - 1
_memchr: Any = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


def record(fields: str, kind: type = np.int32) -> np.dtype:
    return np.dtype([(name, kind) for name in fields.split()], align=True)


def literal(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)


@small_helper
def is_space(byte: int) -> bool:
    return 0 <= byte <= SPACE


@small_helper
def find_byte(data: np.ndarray, byte: int, at: int, end: int) -> int:
    """Where `byte` next occurs before `end`, or else `end`. Quicker than `kernels.find` over long stretches."""
    if at >= end:
        return end
    start = as_int(data.ctypes.data)
    found = _memchr(start + at, byte, min(end, len(data)) - min(at, len(data)))
    return found - start if found else end


@small_helper
def matches(data: np.ndarray, at: int, word: np.ndarray) -> bool:
    """Whether the lower-case `word` stands at `at`, in either case."""
    same = 0
    while same < len(word) and peek(data, at + same) | 32 == word[same] | 32:
        same += 1
    return same == len(word)


@small_helper
def extend_hash(value: int, byte: int) -> int:
    """Letter case makes no difference."""
    return value * 16777619 + (byte | 32)


@small_helper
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


@small_helper
def look_up(table: np.ndarray, key: int) -> int:
    """The value of the name that has this hash, or 0."""
    slot = np.uintp(key & (len(table) - 1))
    while table[slot, 1] and table[slot, 0] != key & _KEY_MASK:
        slot = np.uintp((as_int(slot) + 1) & (len(table) - 1))
    return table[slot, 1]
