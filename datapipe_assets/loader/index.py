"""Reads a dataset's folder: `dataset.json`, and each shard's tokens, Megatron index and document map."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 1
DESCRIPTION_FILE = "dataset.json"
CHUNKS_FILE = "chunks.npy"
"""The `crawl` and `chunk` names that the document maps point into."""

SPLITS = ("train", "valid", "test")

MAGIC = b"MMIDIDX\0\0"
HEADER = struct.Struct("<9sQBQQ")
"""Magic, version, type code, sequences, documents + 1."""

TOKEN_TYPES: dict[int, np.dtype] = {8: np.dtype("<u2"), 4: np.dtype("<i4")}

DOCUMENT = np.dtype([("id", "S32"), ("chunk", "<u4"), ("row", "<u4"), ("copy", "<u4"), ("group", "<u4")])
"""A row of `PREFIX.docs.npy`. `chunk` points into `chunks.npy`, `group` into the description's groups.

`copy` counts a repeated document's copies from 0.
"""


@dataclass(frozen=True)
class Shard:
    """Memory maps of one shard. A sequence is one document and its end token."""

    tokens: np.ndarray
    lengths: np.ndarray  # int32, in tokens
    byte_starts: np.ndarray  # int64
    documents: np.ndarray  # DOCUMENT

    def __len__(self) -> int:
        return len(self.lengths)

    def sequence(self, number: int) -> np.ndarray:
        start = int(self.byte_starts[number]) // self.tokens.itemsize
        return self.tokens[start : start + int(self.lengths[number])]


def read_description(folder: str | Path) -> dict[str, Any]:
    path = Path(folder, DESCRIPTION_FILE)
    description = json.loads(path.read_bytes())
    if description.get("format") != FORMAT:
        raise ValueError(f"{path} has format {description.get('format')}; this version reads format {FORMAT}.")
    return description


def parse_index(index: np.ndarray) -> tuple[np.dtype, np.ndarray, np.ndarray]:
    """From an `.idx` file's bytes: the tokens' type, and each sequence's length in tokens and start in bytes."""
    magic, version, code, count, _ = HEADER.unpack(index[: HEADER.size].tobytes().ljust(HEADER.size))
    if (magic, version) != (MAGIC, 1) or code not in TOKEN_TYPES or len(index) != HEADER.size + 20 * count + 8:
        raise ValueError("not a whole Megatron index of uint16 or int32 tokens")
    lengths = np.frombuffer(index, "<i4", count, HEADER.size)
    return TOKEN_TYPES[code], lengths, np.frombuffer(index, "<i8", count, HEADER.size + lengths.nbytes)


def open_shard(prefix: str | Path) -> Shard:
    """Raises ValueError if the shard's three files do not belong together."""
    try:
        dtype, lengths, byte_starts = parse_index(np.memmap(f"{prefix}.idx", np.uint8, mode="r"))
    except ValueError as error:
        raise ValueError(f"{prefix}.idx cannot be read: {error}.") from None
    tokens = map_tokens(prefix, dtype, int(byte_starts[-1]) // dtype.itemsize + int(lengths[-1]))
    documents = np.load(f"{prefix}.docs.npy", mmap_mode="r")
    if len(documents) != len(lengths):
        raise ValueError(f"{prefix}.docs.npy has {len(documents):,} documents, but the index has {len(lengths):,}.")
    return Shard(tokens, lengths, byte_starts, documents)


def map_tokens(prefix: str | Path, dtype: np.dtype, count: int) -> np.ndarray:
    path = Path(f"{prefix}.bin")
    if (size := path.stat().st_size) != count * dtype.itemsize:
        raise ValueError(f"{path} has {size:,} bytes, but should have {count * dtype.itemsize:,}.")
    # A plain array is sliced several times faster than a memmap.
    return np.memmap(path, dtype, mode="r").view(np.ndarray)
