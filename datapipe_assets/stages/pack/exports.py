"""Writes a shard in formats other than Megatron's."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.recipe.dataset import Export
from datapipe_assets.stages.pack.tfrecord import write_tfrecord

FIELDS = ("id", "url", "source", "language", "text")


def write_export(documents: pl.DataFrame, tokens: Iterable[bytes], form: Export, dtype: np.dtype, path: Path) -> None:
    # A reader that infers types from its first rows fails on a column that starts with nulls.
    fields = documents.select(FIELDS).fill_null("")
    match form:
        case "parquet":
            fields.rechunk().write_parquet(path, row_group_size=2000)
        case "jsonl.zst":
            fields.write_ndjson(path, compression="zstd")
        case "jsonl.gz":
            fields.write_ndjson(path, compression="gzip")
        case "tfrecord":
            write_tfrecord(fields, (np.frombuffer(each, dtype) for each in tokens), path)
