"""TFRecord files of `tf.train.Example`, written without TensorFlow."""

import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from datapipe_assets.stages.protobuf import field

_BYTES_LIST, _INT64_LIST = 1, 3
_AT_ONCE = 1 << 18


def write_tfrecord(rows: Iterable[Mapping[str, bytes]], tokens: Iterable[np.ndarray], path: Path) -> None:
    """An example for each row: its strings as bytes features, and `input_ids`."""
    from google_crc32c import value as crc32c

    def checked(content: bytes) -> bytes:
        crc = crc32c(content)
        return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    with path.open("wb") as file:
        for row, ids in zip(rows, tokens, strict=True):
            features = [_feature(name, _BYTES_LIST, text) for name, text in row.items()]
            packed = b"".join(_varints(ids[start : start + _AT_ONCE]) for start in range(0, len(ids), _AT_ONCE))
            example = field(1, b"".join([*features, _feature("input_ids", _INT64_LIST, packed)]))
            file.write(checked(struct.pack("<Q", len(example))) + checked(example))


def _feature(name: str, kind: int, values: bytes) -> bytes:
    return field(1, field(1, name.encode()) + field(2, field(kind, field(1, values))))


def _varints(ids: np.ndarray) -> bytes:
    """Four groups of seven bits hold any vocabulary."""
    rests = ids.astype(np.uint32)[:, None] >> np.array([0, 7, 14, 21], np.uint32)
    needed = rests > 0
    needed[:, 0] = True
    return (rests & 0x7F | (rests > 0x7F) << 7).astype(np.uint8)[needed].tobytes()
