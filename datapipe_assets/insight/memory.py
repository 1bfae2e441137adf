"""Tables that were costly to read or work out, kept by a key that names their content."""

from collections.abc import Hashable
from threading import Lock

import polars as pl
from cachetools import LRUCache


class Memory:
    """It forgets those that were used longest ago. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self._tables, self._lock = LRUCache[Hashable, pl.DataFrame](most_bytes, _size), Lock()

    def get(self, key: Hashable) -> pl.DataFrame | None:
        with self._lock:
            return self._tables.get(key)

    def put(self, key: Hashable, table: pl.DataFrame) -> pl.DataFrame:
        with self._lock:
            if _size(table) <= self._tables.maxsize:
                self._tables[key] = table
        return table


def _size(table: pl.DataFrame) -> int:
    """Polars leaves out the 16 bytes with which it points to each string."""
    return 1_000 + int(table.estimated_size()) + 16 * table.height * table.dtypes.count(pl.String())
