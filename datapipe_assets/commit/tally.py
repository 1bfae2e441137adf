"""Counts that add up over chunks, shards and crawls. Gates, metadata and reports read these, never the tables."""

from collections.abc import Iterable

import polars as pl

from datapipe_assets.fates import KEPT

Tally = dict[str, dict[str, int | float]]
"""Named tables of counts, such as `{"fates": {"kept": 90, "too_short": 10}}`."""


def add_up(tallies: Iterable[Tally]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        for name, counts in tally.items():
            table = total.setdefault(name, {})
            for key, count in counts.items():
                table[key] = table.get(key, 0) + count
    return total


def count_of(tally: Tally, table: str, key: str | None = None) -> int | float:
    """One count, or a whole table's sum. What was never counted is 0."""
    counts = tally.get(table, {})
    return sum(counts.values()) if key is None else counts.get(key, 0)


def count_values(values: pl.Series) -> dict[str, int | float]:
    return {str(value): count for value, count in sorted(values.drop_nulls().rename("value").value_counts().rows())}


def largest(tally: Tally, table: str, limit: int | None = None) -> list[tuple[str, int | float]]:
    """A table's entries other than `kept`, the largest first."""
    entries = [(key, count) for key, count in tally.get(table, {}).items() if key != KEPT and count]
    return sorted(entries, key=lambda entry: (-entry[1], entry[0]))[:limit]
