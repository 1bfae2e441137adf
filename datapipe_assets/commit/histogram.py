from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from datapipe_assets.recipe.recipe import Recipe

BINS = 40


@dataclass(frozen=True)
class Histogram:
    """A column's distribution in fixed bins, so that chunks add up. Values past either end fall into the end bins."""

    column: str
    lowest: float = 0
    highest: float = 1
    threshold: Callable[[Recipe], float | None] = lambda recipe: None
    log: bool = False

    @property
    def edges(self) -> np.ndarray:
        return (np.geomspace if self.log else np.linspace)(self.lowest, self.highest, BINS + 1)

    def count(self, values: pl.Series) -> dict[int, int]:
        """By the number of each bin that is not empty."""
        bins = np.searchsorted(self.edges[1:-1], values.drop_nulls().to_numpy(), "right")
        return {number: count for number, count in enumerate(np.bincount(bins).tolist()) if count}

    def heights(self, histograms: Mapping[str, Mapping[int, int]]) -> list[int]:
        return [histograms.get(self.column, {}).get(number, 0) for number in range(BINS)]
