"""Writes a shard in formats other than Megatron's, a batch of documents at a time."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import zstandard
from isal.igzip import IGzipFile
from polars.io.plugins import register_io_source

from datapipe_assets.recipe.dataset import Export
from datapipe_assets.stages.pack.shuffle import GatheredShard
from datapipe_assets.stages.pack.tfrecord import write_tfrecord

FIELDS = ("id", "url", "source", "language", "text", "metadata")
_MOST_ROWS, _BATCH_BYTES = 2000, 16_000_000


def with_title(metadata: pl.Expr, title: pl.Expr) -> pl.Expr:
    """A JSON object that also holds the title. A row's own field of that name wins."""
    only_title = pl.struct(title).struct.json_encode()
    both = only_title.str.strip_suffix("}") + "," + metadata.str.strip_prefix("{")
    stands = title.is_null() | metadata.str.json_path_match("$.title").is_not_null()
    return (
        pl.when(stands)
        .then(metadata.fill_null("{}"))
        .when(metadata.fill_null("{}") == "{}")
        .then(only_title)
        .otherwise(both)
    )


def write_export(shard: GatheredShard, documents: pl.DataFrame, form: Export, dtype: np.dtype, path: Path) -> None:
    sizes = documents["text_size"].cast(pl.Int64) + documents["metadata_size"]
    # A row group is held in memory whole, by its writer and by its readers.
    group_rows = min(max(_BATCH_BYTES * len(sizes) // int(sizes.sum()), 1), _MOST_ROWS)
    batches = _batches(shard, documents, sizes)
    if form == "parquet":
        source = register_io_source(lambda *_: batches, schema=dict.fromkeys(FIELDS, pl.String))
        source.sink_parquet(path, row_group_size=group_rows)
    elif form == "tfrecord":
        rows = (row for batch in batches for row in batch.cast(pl.Binary).iter_rows(named=True))
        write_tfrecord(rows, (np.frombuffer(each, dtype) for each in shard.read("tokens", documents)), path)
    else:
        with path.open("wb") as file:
            lines = zstandard.open(file, "wb") if form == "jsonl.zst" else IGzipFile("", "wb", 3, file, mtime=0)
            with lines:
                for batch in batches:
                    batch.write_ndjson(buffer := io.BytesIO())
                    lines.write(buffer.getbuffer())


def _batches(shard: GatheredShard, documents: pl.DataFrame, sizes: pl.Series) -> Iterator[pl.DataFrame]:
    _, starts = np.unique(sizes.cum_sum() // _BATCH_BYTES, return_index=True)
    for start, end in zip(starts, [*starts[1:], len(sizes)], strict=True):
        rows = documents[start:end]
        spilled = {
            name: pl.Series(list(shard.read(name, rows)), dtype=pl.Binary) for name in FIELDS if name not in rows
        }
        # A reader that infers types from its first rows fails on a column that starts with nulls.
        yield rows.with_columns(**spilled).select(FIELDS).cast(pl.String).fill_null("")
