"""Fixed-length samples: windows on the run of all documents, or the sequences that best fit has packed."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from datapipe_assets.loader.documents import PackedDataset

IGNORED = -100
"""The label that PyTorch's cross entropy leaves out."""

Sample = dict[str, np.ndarray]
"""`tokens`, `labels` (each token's successor) and `position_ids` (0 where a document or the sample starts): int64."""


class Samples:
    """Numbered through the phases in their order. No sample spans two of them.

    A phase that was packed for a length gives its sequences. In any other, samples of `length` start every `stride`
    tokens: without a stride they are disjoint, and a smaller one slides a window.
    """

    def __init__(self, dataset: PackedDataset, length: int | None = None, stride: int | None = None) -> None:
        packed_for = [phase.sequence_length for phase in dataset.phases]
        if all(packed_for) and (other := next((n for n in packed_for if {length, stride} - {None, n}), None)):
            raise ValueError(f"The dataset is packed for samples of {other:,} tokens. Give no other length or stride.")
        if length is None and not all(packed_for):
            raise ValueError("The dataset is packed for no one length, so give the length of a sample.")
        self.dataset, self.length = dataset, packed_for[0] or 0 if length is None else length
        self.stride = self.length if stride is None else stride
        if min(self.length, self.stride) < 1:
            raise ValueError("The length and the stride must be at least 1.")
        self.phase_sizes: list[int] = []
        """The number of samples in each phase."""
        for phase in dataset.phases:
            if phase.sequence_length:
                self.phase_sizes.append(phase.token_count // phase.sequence_length)
            elif phase.token_count > self.length:
                self.phase_sizes.append((phase.token_count - 1 - self.length) // self.stride + 1)
            else:
                what = f"The phase {phase.name}" if phase.name else "The split"
                raise ValueError(f"{what} has {phase.token_count:,} tokens, too few for a sample of {self.length:,}.")
        self._firsts = [0, *accumulate(self.phase_sizes)]
        self._numbers = range(self._firsts[-1])
        self._positions = np.arange(max(each or self.length for each in packed_for), dtype=np.int64)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: int) -> Sample:
        number = self._numbers[number]
        place = bisect_right(self._firsts, number) - 1
        phase, within = self.dataset.phases[place], number - self._firsts[place]
        if phase.sequence_length:
            return self._packed(
                self.dataset.tokens(phase.start + within * phase.sequence_length, phase.sequence_length)
            )
        window = self.dataset.tokens(phase.start + within * self.stride, self.length + 1)
        return {
            "tokens": window[:-1].astype(np.int64),
            "labels": window[1:].astype(np.int64),
            "position_ids": self._position_ids(window[:-2] == self.dataset.end_token_id),
        }

    def batch(self, numbers: Iterable[int]) -> Sample:
        """These samples, stacked, with the bounds of their documents as variable-length attention takes them."""
        samples = [self[number] for number in numbers]
        batch = {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
        bounds = np.append(np.flatnonzero(batch["position_ids"] == 0), batch["tokens"].size).astype(np.int32)
        return {**batch, "cu_seqlens": bounds, "max_seqlen": np.array((bounds[1:] - bounds[:-1]).max())}

    def _packed(self, sequence: np.ndarray) -> Sample:
        """Padding is a run of end tokens. It counts as one document, and no token is a label for another document's."""
        tokens, is_end = sequence.astype(np.int64), sequence == self.dataset.end_token_id
        labels = np.empty_like(tokens)
        labels[:-1], labels[-1] = tokens[1:], IGNORED
        labels[is_end] = IGNORED
        is_last = is_end[:-1].copy()
        is_last[1:] &= ~(is_end[:-2] & is_end[2:])
        return {"tokens": tokens, "labels": labels, "position_ids": self._position_ids(is_last)}

    def _position_ids(self, is_last: np.ndarray) -> np.ndarray:
        """`is_last` says of every token but the sample's last whether it ends a document."""
        positions = self._positions[: len(is_last) + 1].copy()
        for end in is_last.nonzero()[0].tolist():
            positions[end + 1 :] = self._positions[: len(is_last) - end]
        return positions
