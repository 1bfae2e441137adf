"""TFRecord files of `tf.train.Example`, written without TensorFlow."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

_BYTES_LIST, _INT64_LIST = 1, 3


def write_tfrecord(strings: pl.DataFrame, tokens: Iterable[np.ndarray], path: Path) -> None:
    """An example for each row: its strings as bytes features, and `input_ids`."""
    from google_crc32c import value as crc32c

    def checked(content: bytes) -> bytes:
        crc = crc32c(content)
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    with path.open("wb") as file:
        for row, ids in zip(strings.iter_rows(named=True), tokens, strict=True):
            features = [_feature(name, _BYTES_LIST, text.encode()) for name, text in row.items()]
            example = _field(1, b"".join([*features, _feature("input_ids", _INT64_LIST, _varints(ids))]))
            file.write(checked(struct.pack("<Q", len(example))) + checked(example))


def _feature(name: str, kind: int, values: bytes) -> bytes:
    return _field(1, _field(1, name.encode()) + _field(2, _field(kind, _field(1, values))))


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    head, length = bytearray([number << 3 | 2]), len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content


def _varints(ids: np.ndarray) -> bytes:
    """Four groups of seven bits hold any vocabulary."""
    rests = ids.astype(np.uint32)[:, None] >> np.array([0, 7, 14, 21], np.uint32)
    needed = rests > 0
    needed[:, 0] = True
    return (rests & 0x7F | (rests > 0x7F) << 7).astype(np.uint8)[needed].tobytes()
