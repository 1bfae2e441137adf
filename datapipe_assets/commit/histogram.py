from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from datapipe_assets.commit.tally import Tally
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

    def tally(self, table: pl.DataFrame) -> Tally:
        values = table[self.column].drop_nulls().to_numpy().clip(self.lowest, self.highest)
        counts = np.histogram(values, self.edges)[0]
        return {f"histogram:{self.column}": {str(number): int(counts[number]) for number in np.flatnonzero(counts)}}

    def counts(self, tally: Tally) -> list[float]:
        return [tally.get(f"histogram:{self.column}", {}).get(str(number), 0) for number in range(BINS)]
