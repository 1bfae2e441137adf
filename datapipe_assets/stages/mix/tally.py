"""Adds up tables by `key`, in memory that goes by the number of keys."""

from collections.abc import Iterable

import polars as pl

_COUNTS = ("documents", "tokens")


def add_up(tables: Iterable[pl.DataFrame]) -> pl.DataFrame | None:
    """In order of key. Counts are summed, and the other columns must follow from the key. None without a table."""
    waiting: list[pl.DataFrame] = []
    for table in tables:
        waiting.append(table)
        if sum(each.height for each in waiting) > 2 * waiting[0].height + 100_000:
            waiting = [_summed(waiting)]
    return _summed(waiting).sort("key") if waiting else None


def _summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
    columns = (pl.sum(name) if name in _COUNTS else pl.first(name) for name in tables[0].columns if name != "key")
    return pl.concat(tables).group_by("key").agg(columns)
