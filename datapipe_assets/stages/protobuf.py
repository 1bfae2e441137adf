"""Just enough of the wire format of protocol buffers to write TFRecord examples and SentencePiece models."""

import struct


def field(number: int, value: bytes | int | float) -> bytes:
    """Bytes stand for a string or a message too, and a float has 32 bits."""
    if isinstance(value, bytes):
        return _varint(number << 3 | 2) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    return _varint(number << 3) + _varint(value)


def _varint(number: int) -> bytes:
    groups = []
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])
