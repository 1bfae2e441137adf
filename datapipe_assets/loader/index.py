"""Reads a dataset's folder: `dataset.json`, and each shard's tokens, Megatron index and document map."""

import json
import struct
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = 2
"""Format 1 had no phases and no best fit."""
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

PIECE = np.dtype([("document", "<u4"), ("length", "<u4"), ("start", "<i8")])
"""A row of `PREFIX.pieces.npy`, which best fit writes: so many tokens of a document lie from `start` on in the `.bin`.

`document` points into `PREFIX.docs.npy`. The rows are in order of document, and then of its text.
"""


@dataclass(frozen=True)
class Shard:
    """Memory maps of one shard. Without `pieces`, each sequence of its index is one document."""

    tokens: np.ndarray
    lengths: np.ndarray  # int32, in tokens
    byte_starts: np.ndarray  # int64
    documents: np.ndarray  # DOCUMENT
    pieces: np.ndarray | None  # PIECE

    def document_tokens(self, number: int) -> np.ndarray:
        if self.pieces is None:
            start = int(self.byte_starts[number]) // self.tokens.itemsize
            return self.tokens[start : start + int(self.lengths[number])]
        # Not by numpy's search, which would first copy the whole column.
        first, end = (bisect_left(self.pieces["document"], each) for each in (number, number + 1))
        parts = [self.tokens[start : start + length] for _, length, start in self.pieces[first:end].tolist()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def pieces_of(lengths: np.ndarray) -> np.ndarray:
    """Of documents that lie end to end."""
    pieces = np.empty(len(lengths), PIECE)
    pieces["document"], pieces["length"] = np.arange(len(lengths)), lengths
    pieces["start"] = np.cumsum(lengths, dtype=np.int64) - lengths
    return pieces


def read_description(folder: str | Path) -> dict[str, Any]:
    path = Path(folder, DESCRIPTION_FILE)
    return parse_description(path.read_bytes(), str(path))


def parse_description(content: bytes, name: str) -> dict[str, Any]:
    """With the keys of the present format, whichever it was written in."""
    description = json.loads(content)
    if description.get("format") not in (1, FORMAT):
        raise ValueError(f"{name} has format {description.get('format')}; this version reads formats 1 to {FORMAT}.")
    shards = [{"phase": None, "sequence_length": None, "padding": 0, **shard} for shard in description["shards"]]
    return {**description, "shards": shards}


def parse_index(index: np.ndarray) -> tuple[np.dtype, np.ndarray, np.ndarray]:
    """From an `.idx` file's bytes: the tokens' type, and each sequence's length in tokens and start in bytes."""
    magic, version, code, count, _ = HEADER.unpack(index[: HEADER.size].tobytes().ljust(HEADER.size))
    if (magic, version) != (MAGIC, 1) or code not in TOKEN_TYPES or len(index) != HEADER.size + 20 * count + 8:
        raise ValueError("not a whole Megatron index of uint16 or int32 tokens")
    lengths = np.frombuffer(index, "<i4", count, HEADER.size)
    return TOKEN_TYPES[code], lengths, np.frombuffer(index, "<i8", count, HEADER.size + lengths.nbytes)


def open_shard(prefix: str | Path) -> Shard:
    """Raises ValueError if the shard's files do not belong together."""
    try:
        dtype, lengths, byte_starts = parse_index(np.memmap(f"{prefix}.idx", np.uint8, mode="r"))
    except ValueError as error:
        raise ValueError(f"{prefix}.idx cannot be read: {error}.") from None
    tokens = map_tokens(prefix, dtype, int(byte_starts[-1]) // dtype.itemsize + int(lengths[-1]))
    documents = np.load(f"{prefix}.docs.npy", mmap_mode="r")
    pieces = np.load(path, mmap_mode="r") if (path := Path(f"{prefix}.pieces.npy")).exists() else None
    count = len(lengths) if pieces is None else int(pieces["document"][-1]) + 1
    if len(documents) != count:
        raise ValueError(f"{prefix}.docs.npy has {len(documents):,} documents, but the shard has {count:,}.")
    return Shard(tokens, lengths, byte_starts, documents, pieces)


def map_tokens(prefix: str | Path, dtype: np.dtype, count: int) -> np.ndarray:
    path = Path(f"{prefix}.bin")
    if (size := path.stat().st_size) != count * dtype.itemsize:
        raise ValueError(f"{path} has {size:,} bytes, but should have {count * dtype.itemsize:,}.")
    # A plain array is sliced several times faster than a memmap.
    return np.memmap(path, dtype, mode="r").view(np.ndarray)
