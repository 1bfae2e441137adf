"""Writes shards in Megatron's format, and the files that tell Megatron how to blend them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from datapipe_assets.loader.index import DOCUMENT, HEADER, MAGIC, SPLITS, TOKEN_TYPES, open_shard

SUFFIXES = (".bin", ".idx", ".docs.npy")
_TOKENS_AT_ONCE = 1 << 20


def shard_prefix(split: str, number: int, version: str) -> str:
    """Megatron caches its indexes by path alone, so a file carries its version wherever it is copied."""
    return f"{split}-{number:05d}-{version}"


def write_shard(documents: pl.DataFrame, tokens: Iterable[bytes], dtype: np.dtype, prefix: Path) -> None:
    with Path(f"{prefix}.bin").open("wb") as file:
        file.writelines(tokens)
    Path(f"{prefix}.idx").write_bytes(index_bytes(documents["token_count"].to_numpy(), dtype))
    rows = np.empty(documents.height, DOCUMENT)
    for field in DOCUMENT.names or ():
        rows[field] = documents[field].to_numpy()
    np.save(f"{prefix}.docs.npy", rows)


def index_bytes(lengths: np.ndarray, dtype: np.dtype) -> bytes:
    code = next(code for code, known in TOKEN_TYPES.items() if known == dtype)
    sizes = lengths.astype("<i8") * dtype.itemsize
    parts = [lengths.astype("<i4"), np.cumsum(sizes) - sizes, np.arange(len(lengths) + 1, dtype="<i8")]
    return HEADER.pack(MAGIC, 1, code, len(lengths), len(lengths) + 1) + b"".join(part.tobytes() for part in parts)


def count_faults(prefix: Path, end_token_id: int, vocab_size: int) -> int:
    """Reads a shard back: sequences must adjoin, hold known tokens, and have an end token at their end alone."""
    try:
        shard = open_shard(prefix)
    except ValueError:
        return 1
    ends = np.cumsum(shard.lengths, dtype=np.int64)
    misplaced = np.count_nonzero(shard.byte_starts != (ends - shard.lengths) * shard.tokens.itemsize)
    found, has_unknown, dtype = [], False, shard.tokens.dtype
    # Not through the memory map, which would bring the whole file into this process.
    for start in range(0, len(shard.tokens), _TOKENS_AT_ONCE):
        tokens = np.fromfile(f"{prefix}.bin", dtype, _TOKENS_AT_ONCE, offset=start * dtype.itemsize)
        found.append(start + np.flatnonzero(tokens == end_token_id))
        has_unknown |= bool(tokens.min() < 0 or tokens.max() >= vocab_size)
    return int(misplaced) + len(np.setxor1d(np.concatenate(found), ends - 1, assume_unique=True)) + has_unknown


def blend_files(shards: Sequence[Mapping[str, Any]], folder: str) -> dict[str, bytes]:
    """The shards already hold the mixture, repeats included, so a shard's weight is only its share of the tokens."""
    blends: dict[str, list[str] | None] = {}
    for split in SPLITS:
        tokens = {f"{folder}/{shard['prefix']}": shard["tokens"] for shard in shards if shard["split"] == split}
        total = sum(tokens.values())
        blends[split] = [word for path, count in tokens.items() for word in (repr(count / total), path)] or None
    return {
        "blend.json": json.dumps(blends, indent=2).encode() + b"\n",
        "data-args.txt": " ".join(blends["train"] or []).encode() + b"\n",
    }
