"""A histogram's geometry, in hundredths of its width and height. The template `parts.html` draws it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

_TICKS = 5


class Bar(NamedTuple):
    least: float | None
    """The bars at both ends take all that lies beyond them."""
    below: float | None
    documents: int
    left: float
    width: float
    height: float
    dropped_height: float


class Distribution(BaseModel):
    stage: str
    signal: str
    edges: list[float]
    is_log: bool
    kept: list[int]
    dropped: list[int] = []
    """If it is empty, `kept` counts all documents."""
    threshold: float | None

    @property
    def bars(self) -> list[Bar]:
        """Those that are not empty. None is too low to be seen."""
        dropped = self.dropped or [0] * len(self.kept)
        totals = [sum(each) for each in zip(self.kept, dropped, strict=True)]
        width, bars = 100 / len(totals), []
        for number, (least, below) in enumerate(pairwise([None, *self.edges[1:-1], None])):
            if total := totals[number]:
                height = max(100 * total / max(totals), 1.5)
                bars.append(Bar(least, below, total, number * width, width, height, height * dropped[number] / total))
        return bars

    @property
    def ticks(self) -> list[float]:
        """Evenly spaced from end to end: on a log scale, the powers of ten."""
        low, high = self.edges[0], self.edges[-1]
        if self.is_log:
            return np.geomspace(low, high, round(np.log10(high / low)) + 1).tolist()
        return np.linspace(low, high, _TICKS).tolist()

    def position(self, value: float) -> float:
        scale = np.log if self.is_log else np.asarray
        return float(np.interp(scale(max(value, self.edges[0])), scale(np.array(self.edges)[[0, -1]]), [0, 100]))
