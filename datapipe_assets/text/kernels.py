"""Building blocks for numba kernels that read UTF-8. The strings that they take must be constants."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable

# Callers bring every buffer, so kernels can do without reference counting, which would double their time.
kernel = njit(cache=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
helper = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
small_helper = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
inlined = njit(inline="always")  # For what returns a slice, or passes a constant string on.
as_int: Any = np.int64  # In a kernel, `int` leaves narrow and unsigned types as they are.

BLOCK = 32
"""How many bytes one vector comparison reads."""
END = -1
NEWLINE, SPACE = b"\n "
_BYTE, _INT = ir.IntType(8), ir.IntType(64)
_Typed = tuple[Any, Callable] | None


def _load(context: Any, builder: Any, array_type: Any, array: Any, at: Any, size: int) -> Any:
    """`size` bytes as a vector, with zeros past the array's end."""
    data, vector = context.make_array(array_type)(context, builder, array), ir.VectorType(_BYTE, size)
    source, left = builder.gep(data.data, [at]), builder.sub(data.nitems, at)
    padded, whole = cgutils.alloca_once(builder, vector), builder.block
    with builder.if_then(builder.icmp_signed("<", left, _INT(size)), likely=False):
        builder.store(vector(None), padded)
        length = builder.select(builder.icmp_signed("<", left, _INT(0)), _INT(0), left)
        cgutils.raw_memcpy(builder, padded, source, length, 1)
        cut_short = builder.block
    pointer = builder.phi(source.type)
    pointer.add_incoming(source, whole)
    with builder.goto_block(cut_short):
        pointer.add_incoming(builder.bitcast(padded, source.type), cut_short)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


@intrinsic(prefer_literal=True)
def places_of(_typing: Any, data: Any, at: Any, characters: Any) -> _Typed:
    """Bit `i` is set if byte `at + i` of the block is one of these ASCII characters."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block = _load(context, builder, data, arguments[0], arguments[1], BLOCK)
        found = ir.VectorType(ir.IntType(1), BLOCK)(None)
        for byte in characters.literal_value.encode():
            found = builder.or_(found, builder.icmp_unsigned("==", block, block.type([byte] * BLOCK)))
        return builder.zext(builder.bitcast(found, ir.IntType(BLOCK)), _INT)

    return (types.int64(data, types.int64, characters), generate) if isinstance(characters, types.Literal) else None


@intrinsic
def places_between(_typing: Any, data: Any, _at: Any, _low: Any, _high: Any) -> _Typed:
    """Bit `i` is set if byte `at + i` of the block lies from `low` to `high`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        block = _load(context, builder, data, arguments[0], arguments[1], BLOCK)
        low, high = (_repeated(builder, builder.trunc(bound, _BYTE)) for bound in arguments[2:])
        found = builder.and_(builder.icmp_unsigned(">=", block, low), builder.icmp_unsigned("<=", block, high))
        return builder.zext(builder.bitcast(found, ir.IntType(BLOCK)), _INT)

    return types.int64(data, types.int64, types.int64, types.int64), generate


def _repeated(builder: Any, byte: Any) -> Any:
    first = builder.insert_element(ir.VectorType(_BYTE, BLOCK)(None), byte, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))


@intrinsic(prefer_literal=True)
def has(_typing: Any, data: Any, at: Any, text: Any) -> _Typed:
    """Whether `text` stands at byte `at`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wanted = text.literal_value.encode()
        number = ir.IntType(8 * len(wanted))
        found = builder.bitcast(_load(context, builder, data, arguments[0], arguments[1], len(wanted)), number)
        return builder.icmp_unsigned("==", found, number(int.from_bytes(wanted, "little")))

    return (types.boolean(data, types.int64, text), generate) if isinstance(text, types.Literal) else None


@intrinsic(prefer_literal=True)
def is_any(_typing: Any, _point: Any, characters: Any) -> _Typed:
    """Whether a byte or code point is one of these characters."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        found = cgutils.false_bit
        for character in characters.literal_value:
            found = builder.or_(found, builder.icmp_signed("==", arguments[0], _INT(ord(character))))
        return found

    return (types.boolean(types.int64, characters), generate) if isinstance(characters, types.Literal) else None


@intrinsic
def eight_bytes(_typing: Any, data: Any, _at: Any) -> _Typed:
    """The bytes from `at` on, as one number."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_load(context, builder, data, arguments[0], arguments[1], 8), _INT)

    return types.uint64(data, types.int64), generate


@intrinsic
def count_bits(_typing: Any, _mask: Any) -> _Typed:
    return types.int64(types.int64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@small_helper
def first_bits(number: int) -> int:
    """A mask for the first `number` bytes of a block."""
    return (1 << min(number, BLOCK)) - 1


@inlined
def find(data: np.ndarray, at: int, stop: int, characters: str) -> int:
    """Where one of these ASCII characters next occurs, or `stop`."""
    for block in range(at, stop, BLOCK):
        places = places_of(data, block, characters)
        if places:
            return min(block + trailing_zeros(places), stop)
    return stop


@small_helper
def peek(data: np.ndarray, at: int) -> int:
    return as_int(data[np.uintp(at)]) if np.uintp(at) < np.uintp(len(data)) else END


@small_helper
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@small_helper
def is_lower(byte: int) -> bool:
    return 97 <= byte <= 122


@small_helper
def is_letter(byte: int) -> bool:
    """Of ASCII."""
    return is_lower(byte | 32)


@small_helper
def is_alphanumeric(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte)


@small_helper
def point_at(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point that starts at byte `at`, and where the next one starts."""
    lead = peek(data, at)
    if lead < 0x80:
        return lead, at + 1
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> width)
    for place in range(at + 1, at + width):
        point = point << 6 | peek(data, place) & 0x3F
    return point, at + width


@small_helper
def point_before(data: np.ndarray, at: int) -> int:
    at -= 1
    while peek(data, at) >> 6 == 2:
        at -= 1
    return point_at(data, at)[0]


@helper
def count_characters(data: np.ndarray) -> int:
    count = 0
    for at in range(len(data)):
        count += int(np.int8(data[at]) >= -64)
    return count


@helper
def after_run(data: np.ndarray, at: int) -> int:
    """Where the repeats of the byte at `at` end."""
    byte = peek(data, at)
    while at < len(data) and peek(data, at) == byte:
        at += 1
    return at


@helper
def put(out: np.ndarray, size: int, data: np.ndarray) -> int:
    """Appends `data` to the `size` bytes in `out`, and gives the new size."""
    for at in range(len(data)):
        out[np.uintp(size + at)] = data[at]
    return size + len(data)


def vocabulary(words: str) -> np.ndarray:
    """A set of ASCII words, for `is_in`."""
    return np.array([int.from_bytes(word.encode()[-7:]) for word in words.split()], np.int64)


@small_helper
def word_at(data: np.ndarray, at: int, any_case: bool) -> tuple[int, int]:
    """The run of ASCII letters at `at`, as a number made of its last seven, and where it ends."""
    word = 0
    while is_letter(peek(data, at)):
        word = (word << 8 | peek(data, at) | 32 * any_case) & (1 << 56) - 1
        at += 1
    return word, at


@small_helper
def is_in(word: int, words: np.ndarray) -> bool:
    found = False
    for index in range(len(words)):
        found |= words[index] == word
    return found
