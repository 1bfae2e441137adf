"""What a stage reports of its work. Gates, metadata and reports read these, never the tables."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import polars as pl
from pydantic import BaseModel, ConfigDict

from datapipe_assets.fates import KEPT


class Summary(BaseModel):
    """Summaries add up over chunks, shards and crawls: numbers are summed, dicts merged and lists joined."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @classmethod
    def total(cls, summaries: Iterable["Summary | Mapping[str, Any]"]) -> Self:
        total: dict[str, Any] = {}
        for summary in summaries:
            _add(total, summary.model_dump(mode="json") if isinstance(summary, Summary) else summary)
        return cls.model_validate(total)


class Counts(Summary):
    """The summary of a stage that stores a row for each document."""

    received: int = 0
    written: int = 0
    fates: dict[str, int] = {}
    by_language: dict[str, dict[str, int]] = {}
    """The fates in each language."""
    edits: dict[str, int] = {}
    """Lines and sentences removed, and texts rewritten, by cause."""
    histograms: dict[str, dict[int, int]] = {}

    @property
    def kept(self) -> int:
        return self.fates.get(KEPT, 0)


def count_values(values: pl.Series) -> dict[str, int]:
    return {str(value): count for value, count in sorted(values.drop_nulls().rename("value").value_counts().rows())}


def largest(counts: Mapping[str, int]) -> dict[str, int]:
    """The entries other than `kept`, the largest first."""
    entries = ((key, count) for key, count in counts.items() if key != KEPT and count)
    return dict(sorted(entries, key=lambda entry: (-entry[1], entry[0])))


def _add(total: dict[str, Any], more: Mapping[str, Any]) -> None:
    for key, value in more.items():
        if isinstance(value, dict):
            _add(total.setdefault(key, {}), value)
        elif isinstance(value, list):
            total.setdefault(key, []).extend(value)
        elif isinstance(value, int | float) and total.get(key) is not None:
            total[key] += value
        elif value is not None:
            total[key] = value
