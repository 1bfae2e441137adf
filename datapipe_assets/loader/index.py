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

TOKEN_TYPES = {8: np.dtype("<u2"), 4: np.dtype("<i4")}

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

    def sequence_at(self, token: int) -> int:
        """The number of the sequence that holds this shard's `token`-th token."""
        return int(np.searchsorted(self.byte_starts, token * self.tokens.itemsize, side="right")) - 1


def read_description(folder: str | Path) -> dict[str, Any]:
    path = Path(folder, DESCRIPTION_FILE)
    description = json.loads(path.read_bytes())
    if description.get("format") != FORMAT:
        raise ValueError(f"{path} has format {description.get('format')}; this version reads format {FORMAT}.")
    return description


def read_chunks(folder: str | Path) -> np.ndarray:
    return np.load(Path(folder, CHUNKS_FILE), mmap_mode="r")


def open_shard(prefix: str | Path) -> Shard:
    """Raises ValueError if the shard's three files do not belong together."""
    index = np.memmap(f"{prefix}.idx", np.uint8, mode="r")
    magic, version, code, count, _ = HEADER.unpack(index[: HEADER.size].tobytes().ljust(HEADER.size))
    if (magic, version) != (MAGIC, 1) or code not in TOKEN_TYPES or len(index) != HEADER.size + 20 * count + 8:
        raise ValueError(f"{prefix}.idx is not a whole Megatron index of uint16 or int32 tokens.")
    lengths = np.frombuffer(index, "<i4", count, HEADER.size)
    byte_starts = np.frombuffer(index, "<i8", count, HEADER.size + lengths.nbytes)

    expected = int(byte_starts[-1]) + int(lengths[-1]) * TOKEN_TYPES[code].itemsize
    if (size := Path(f"{prefix}.bin").stat().st_size) != expected:
        raise ValueError(f"{prefix}.bin has {size:,} bytes, but its index covers {expected:,}.")
    documents = np.load(f"{prefix}.docs.npy", mmap_mode="r")
    if len(documents) != count:
        raise ValueError(f"{prefix}.docs.npy has {len(documents):,} documents, but the index has {count:,}.")
    return Shard(np.memmap(f"{prefix}.bin", TOKEN_TYPES[code], mode="r"), lengths, byte_starts, documents)
