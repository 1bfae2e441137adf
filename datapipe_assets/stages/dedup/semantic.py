"""Candidate pairs by meaning: k-means over the embeddings, then cosines within each cell."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.stages.dedup.spill import regroup, runs_of

_CELL_DOCUMENTS, _SAMPLE_PER_CELL, _MOST_CELLS, _ROUNDS, _BLOCK = 2_000, 30, 20_000, 8, 1_024


def embed(documents: pl.DataFrame, english: Callable, multilingual: Callable) -> pl.Series:
    """Each encoder has its own half of the vector, so that the two never match. Values are bytes, to save room."""
    is_english = (documents["language"] == "en").fill_null(False).to_numpy()
    halves = []
    for encode, is_own in ((english, is_english), (multilingual, ~is_english)):
        vectors = encode(documents["text"].filter(is_own).to_list())
        halves.append(np.zeros((len(is_own), vectors.shape[1]), np.float32))
        halves[-1][is_own] = vectors
    vectors = np.hstack(halves)
    scaled = 127 * vectors / np.abs(vectors).max(1, keepdims=True).clip(1e-9)
    return pl.Series("embedding", scaled.round().astype(np.int8)).arr.to_list()


def semantic_pairs(
    tables: Callable[[], Iterable[pl.DataFrame]], count: int, width: int, threshold: float, scratch: Path
) -> pl.DataFrame:
    """A document lies in its two nearest cells, so that a border does not part it from its paraphrase."""
    centres = _centres(tables, count, width)
    dtype = np.dtype([("cell", np.uint64), ("document", np.uint64), ("embedding", np.int8, (width,))])

    def placed() -> Iterator[np.ndarray]:
        for table in tables():
            vectors = _vectors(table, width)
            for cells in np.argsort(-_unit(vectors) @ centres.T)[:, :2].T:
                records = np.empty(len(table), dtype)
                records["cell"], records["embedding"] = cells.astype(np.uint64) * 0x9E3779B97F4A7C15, vectors
                records["document"] = table["document"].to_numpy()
                yield records

    pairs = [pl.DataFrame(schema={"first": pl.UInt64, "second": pl.UInt64})]
    for batch in regroup(placed(), dtype, "cell", 2 * count * dtype.itemsize, scratch):
        batch = batch.take(np.argsort(batch["cell"], kind="stable"))
        for start, size in zip(*runs_of(batch["cell"]), strict=True):
            pairs += _neighbours(batch[start : start + size], threshold)
    return pl.concat(pairs)


def _neighbours(cell: np.ndarray, threshold: float) -> Iterator[pl.DataFrame]:
    # Copies are paired by their exact hash. Leaving them out here keeps a million of them from costing the square.
    cell = cell[np.sort(np.unique(cell["embedding"], axis=0, return_index=True)[1])]
    vectors = _unit(cell["embedding"])
    for start in range(0, len(cell), _BLOCK):
        cosines = np.tril(vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T, start - 1)
        later, earlier = np.nonzero(cosines >= threshold - 1e-3)
        yield pl.DataFrame({"first": cell["document"][earlier], "second": cell["document"][start + later]})


def _centres(tables: Callable[[], Iterable[pl.DataFrame]], count: int, width: int) -> np.ndarray:
    """The sample is the documents with the smallest ids, however the crawl is sharded."""
    cells = min(count // _CELL_DOCUMENTS + 1, _MOST_CELLS)
    sample = pl.DataFrame(schema={"id": pl.String, "embedding": pl.List(pl.Int8)})
    for table in tables():
        sample = pl.concat([sample, table.select(sample.columns)]).bottom_k(cells * _SAMPLE_PER_CELL, by="id")
    vectors = _unit(_vectors(sample.sort("id"), width))
    centres = vectors[:cells].copy()
    for _ in range(_ROUNDS):
        blocks = np.split(vectors, range(_BLOCK, len(vectors), _BLOCK))
        np.add.at(centres, np.concatenate([(block @ centres.T).argmax(1) for block in blocks]), vectors)
        centres = _unit(centres)
    return centres


def _vectors(table: pl.DataFrame, width: int) -> np.ndarray:
    return table["embedding"].list.to_array(width).to_numpy().reshape(-1, width)


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
