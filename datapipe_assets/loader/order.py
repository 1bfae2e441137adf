"""Which samples each rank takes at each step. All of it is computed from the seed, so nothing is stored or replayed."""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import isqrt

import numpy as np

_BLOCK = 1024
"""Places worked out together, to spread the cost of numpy's calls."""


class Shuffle:
    """An endless order of `range(count)`: a new permutation for each epoch, from a Feistel network."""

    def __init__(self, count: int, seed: int = 0) -> None:
        self.count, self.seed = count, seed
        self._block: tuple[tuple[int, int], list[int]] = ((-1, -1), [])

    def at(self, epoch: int, place: int) -> int:
        number, offset = divmod(place, _BLOCK)
        block = self._block
        if block[0] != (epoch, number):
            places = np.arange(number * _BLOCK, min((number + 1) * _BLOCK, self.count), dtype=np.uint64)
            block = self._block = ((epoch, number), self._permute(epoch, places).tolist())
        return block[1][offset]

    def _permute(self, epoch: int, places: np.ndarray) -> np.ndarray:
        keys = np.frombuffer(hashlib.blake2b(f"{self.seed} {epoch}".encode()).digest(), "<u8")
        side = np.uint64(isqrt(self.count - 1) + 1)
        outside = np.ones(len(places), bool)
        # The network permutes a square a little larger than the count. What lands outside goes through again.
        while outside.any():
            left, right = np.divmod(places[outside], side)
            for key in keys:
                scrambled = (right ^ key) * np.uint64(0x9E3779B97F4A7C15)
                scrambled = (scrambled ^ scrambled >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
                left, right = right, (left + (scrambled >> np.uint64(24))) % side
            places[outside] = left * side + right
            outside = places >= self.count
        return places


class Schedule:
    """Ranks take disjoint, equal batches, from one phase after another and shuffled within each.

    `samples` is their number, or the number in each phase. Those that do not fill a phase's last step are left out.
    """

    def __init__(
        self, samples: int | Sequence[int], batch_size: int, *, seed: int = 0, rank: int = 0, world_size: int = 1
    ) -> None:
        sizes = list(samples) if isinstance(samples, Sequence) else [samples]
        if batch_size < 1 or not 0 <= rank < world_size:
            raise ValueError("batch_size must be at least 1, and rank from 0 to world_size - 1.")
        if min(sizes) < batch_size * world_size:
            raise ValueError(f"{min(sizes):,} samples are too few for {world_size} batches of {batch_size}.")
        self.batch_size, self.rank, self.world_size = batch_size, rank, world_size
        *self.phase_starts, self.steps_per_epoch = [0, *accumulate(size // (batch_size * world_size) for size in sizes)]
        """The step at which each phase begins, and the one after the last."""
        self._firsts, self._shuffles = [0, *accumulate(sizes)], [Shuffle(size, seed) for size in sizes]

    def numbers(self, step: int) -> list[int]:
        """This rank's samples. Steps count from 0 through all epochs."""
        epoch, within = divmod(step, self.steps_per_epoch)
        phase = bisect_right(self.phase_starts, within) - 1
        first = ((within - self.phase_starts[phase]) * self.world_size + self.rank) * self.batch_size
        shuffle, before = self._shuffles[phase], self._firsts[phase]
        return [before + shuffle.at(epoch, place) for place in range(first, first + self.batch_size)]
