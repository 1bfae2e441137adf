"""Writes shards in Megatron's format, and the files that tell Megatron how to blend them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from datapipe_assets.loader.index import DOCUMENT, HEADER, MAGIC, SPLITS, TOKEN_TYPES, open_shard, pieces_of
from datapipe_assets.stages.pack.best_fit import best_fit

_TOKENS_AT_ONCE = 1 << 20


def write_shard(documents: pl.DataFrame, tokens: Iterable[bytes], dtype: np.dtype, prefix: Path) -> None:
    """Each document is one of Megatron's sequences."""
    with Path(f"{prefix}.bin").open("wb") as file:
        file.writelines(tokens)
    _write_maps(documents, documents["token_count"].to_numpy(), dtype, prefix)


def write_best_fit_shard(
    documents: pl.DataFrame, tokens: Iterable[bytes], dtype: np.dtype, prefix: Path, length: int, end_token_id: int
) -> None:
    """Every sequence has the same length, so Megatron's samples of that length are exactly these sequences.

    The padding is the end token, which every tokenizer has and which Megatron can mask.
    """
    pieces = best_fit(documents["token_count"].to_numpy(), length)
    filled = np.bincount(pieces["start"] // length, pieces["length"]).astype(np.int64)
    places = zip((pieces["start"] * dtype.itemsize).tolist(), (pieces["length"] * dtype.itemsize).tolist(), strict=True)
    padding = np.full(length, end_token_id, dtype)
    with Path(f"{prefix}.bin").open("wb") as file:
        for document in tokens:
            rest = memoryview(document)
            while rest:
                start, size = next(places)
                file.seek(start)
                file.write(rest[:size])
                rest = rest[size:]
        for sequence in np.flatnonzero(filled < length):
            file.seek((sequence * length + filled[sequence]) * dtype.itemsize)
            file.write(padding[filled[sequence] :].data)
    np.save(f"{prefix}.pieces.npy", pieces)
    _write_maps(documents, np.full(len(filled), length), dtype, prefix)


def _write_maps(documents: pl.DataFrame, lengths: np.ndarray, dtype: np.dtype, prefix: Path) -> None:
    Path(f"{prefix}.idx").write_bytes(index_bytes(lengths, dtype))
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
    """Reads a shard back: sequences must adjoin and hold known tokens, and end tokens only end documents and pad."""
    try:
        shard = open_shard(prefix)
    except ValueError:
        return 1
    dtype, pieces = shard.tokens.dtype, pieces_of(shard.lengths) if shard.pieces is None else shard.pieces
    faults = np.count_nonzero(shard.byte_starts != pieces_of(shard.lengths)["start"] * dtype.itemsize)
    piece_ends = pieces["start"] + pieces["length"]
    document_ends = piece_ends[np.diff(pieces["document"], append=len(shard.documents)) > 0]
    starts, ends, found, padding = np.sort(pieces["start"]), np.sort(piece_ends), [], 0
    # Not through the memory map, which would bring the whole file into this process.
    for start in range(0, len(shard.tokens), _TOKENS_AT_ONCE):
        tokens = np.fromfile(f"{prefix}.bin", dtype, _TOKENS_AT_ONCE, offset=start * dtype.itemsize)
        places = start + np.flatnonzero(tokens == end_token_id)
        found.append(places[places < ends[np.searchsorted(starts, places, "right") - 1]])
        padding += len(places) - len(found[-1])
        faults += bool(tokens.min() < 0 or tokens.max() >= vocab_size)
    faults += padding != len(shard.tokens) - pieces["length"].sum(dtype=np.int64)
    return int(faults) + len(np.setxor1d(np.concatenate(found), document_ends - 1, assume_unique=True))


def blend_files(shards: Sequence[Mapping[str, Any]], folder: str) -> dict[str, bytes]:
    """A pair for each phase. The shards already hold the mixture, so a shard's weight is its share of the tokens."""
    files = {}
    for phase in dict.fromkeys(shard["phase"] for shard in shards if shard["phase"]) or [None]:
        blends: dict[str, list[str] | None] = {}
        for split in SPLITS:
            own = (shard for shard in shards if shard["split"] == split and shard["phase"] in (None, phase))
            tokens = {f"{folder}/{shard['prefix']}": shard["tokens"] + shard["padding"] for shard in own}
            total = sum(tokens.values())
            blends[split] = [word for path, count in tokens.items() for word in (repr(count / total), path)] or None
        suffix = f"-{phase}" if phase else ""
        files[f"blend{suffix}.json"] = json.dumps(blends, indent=2).encode() + b"\n"
        files[f"data-args{suffix}.txt"] = " ".join(blends["train"] or []).encode() + b"\n"
    return files
