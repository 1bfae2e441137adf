"""Which samples each rank takes at each step. All of it is computed from the seed, so nothing is stored or replayed."""

import hashlib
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
    """Ranks take disjoint, equal batches. Samples that do not fill an epoch's last step are left out of that epoch."""

    def __init__(self, samples: int, batch_size: int, *, seed: int = 0, rank: int = 0, world_size: int = 1) -> None:
        if batch_size < 1 or not 0 <= rank < world_size:
            raise ValueError("batch_size must be at least 1, and rank from 0 to world_size - 1.")
        if samples < batch_size * world_size:
            raise ValueError(f"{samples:,} samples are too few for {world_size} batches of {batch_size}.")
        self.batch_size, self.rank, self.world_size = batch_size, rank, world_size
        self.steps_per_epoch = samples // (batch_size * world_size)
        self._shuffle = Shuffle(samples, seed)

    def numbers(self, step: int) -> list[int]:
        """This rank's samples. Steps count from 0 through all epochs."""
        epoch, within = divmod(step, self.steps_per_epoch)
        first = (within * self.world_size + self.rank) * self.batch_size
        return [self._shuffle.at(epoch, place) for place in range(first, first + self.batch_size)]
