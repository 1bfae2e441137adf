"""Fixed-length samples, cut from the run of all documents."""

from collections.abc import Iterable

import numpy as np

from datapipe_assets.loader.documents import PackedDataset

Sample = dict[str, np.ndarray]
"""`tokens`, `labels` (each token's successor) and `position_ids` (0 where a document or the sample starts): int64."""


class Samples:
    """Sample `n` starts at token `n * stride`. Without a stride they are disjoint; a smaller one slides a window."""

    def __init__(self, dataset: PackedDataset, length: int, stride: int | None = None) -> None:
        self.dataset, self.length, self.stride = dataset, length, length if stride is None else stride
        if min(length, self.stride) < 1:
            raise ValueError("The length and the stride must be at least 1.")
        if dataset.token_count <= length:
            raise ValueError(f"The split has {dataset.token_count:,} tokens, too few for a sample of {length:,}.")
        self._numbers = range((dataset.token_count - 1 - length) // self.stride + 1)
        self._positions = np.arange(length, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: int) -> Sample:
        window = self.dataset.tokens(self._numbers[number] * self.stride, self.length + 1)
        positions = self._positions.copy()
        for end in (window[:-2] == self.dataset.end_token_id).nonzero()[0].tolist():
            positions[end + 1 :] = self._positions[: -end - 1]
        return {
            "tokens": window[:-1].astype(np.int64),
            "labels": window[1:].astype(np.int64),
            "position_ids": positions,
        }

    def batch(self, numbers: Iterable[int]) -> Sample:
        """These samples, stacked."""
        samples = [self[number] for number in numbers]
        return {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
