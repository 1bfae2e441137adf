"""Reads the items of a user's benchmark file."""

from pathlib import Path
from typing import Any

import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.safety import Benchmark
from datapipe_assets.stages.read.rows import field_key, read_rows

# Sentences that pages all over the web hold, and that so come into benchmarks made from pages.
_STOCK_PHRASES = (
    "all rights reserved|uses? cookies|use of cookies|privacy policy|terms (?:of use|of service|and conditions)"
    "|creative commons|lorem ipsum|enable javascript|subscribe to our|sign up for our|licensed under the"
    "|without warranty|permission is hereby granted"
    "|版权所有|版權所有|未经.{0,6}(?:授权|许可)|转载请注明|免责声明|隐私政策"
)
_STOCK_SENTENCE = rf"(?i)[^.!?。！？\n]*(?:{_STOCK_PHRASES})[^.!?。！？\n]*"


def name_of(benchmark: Benchmark) -> str:
    return benchmark.name or Path(benchmark.path.partition("#sha256=")[0]).name.partition(".")[0]


def read_items(benchmark: Benchmark, path: Path) -> pl.Series:
    """One text for each of the named fields of each row, less sentences of web boilerplate."""
    items = []
    for row in read_rows(path):
        for field in benchmark.fields:
            if field_key(field) not in row.fields:
                present = ", ".join(list(row.fields)[:20])
                problem = f'The benchmark {path}, line {row.line}, has no field "{field}".'
                raise DatapipeError(f"{problem} Set its `fields` to some of: {present}.")
            items.append(_as_text(row.fields[field_key(field)]))
    if not items:
        raise DatapipeError(f"The benchmark {path} has no rows.")
    return pl.Series(items, dtype=pl.String).str.replace_all(_STOCK_SENTENCE, "")


def _as_text(value: Any) -> str:
    if isinstance(value, list | dict):
        return " ".join(map(_as_text, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value)
