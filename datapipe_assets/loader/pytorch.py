"""The loader as PyTorch datasets."""

from collections.abc import Iterator

import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from datapipe_assets.loader.order import Schedule
from datapipe_assets.loader.samples import IGNORED, Sample, Samples

Tensors = dict[str, torch.Tensor]


class SampleDataset(Dataset[Tensors]):
    """Single samples, already shuffled, one phase and one epoch after another. Read it in order."""

    def __init__(self, samples: Samples, *, seed: int = 0, epochs: int = 1) -> None:
        self._samples, self._schedule = samples, Schedule(samples.phase_sizes, 1, seed=seed)
        self._indexes = range(len(samples) * epochs)

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: int) -> Tensors:
        return _as_tensors(self._samples[self._schedule.numbers(self._indexes[index])[0]])


class TrainerDataset(SampleDataset):
    """For Hugging Face's `Trainer`, whose models shift the labels themselves and find documents by their positions."""

    def __getitem__(self, index: int) -> Tensors:
        sample = super().__getitem__(index)
        tokens, positions = sample["tokens"], sample["position_ids"]
        labels = sample["labels"].roll(1).masked_fill(positions == 0, IGNORED)
        return {"input_ids": tokens, "labels": labels, "position_ids": positions}


class BatchStream(IterableDataset[Tensors]):
    """This rank's batches from `start_step` up to `steps` (one epoch if unset), for `DataLoader(batch_size=None)`.

    Workers take steps in turn, so their number does not change the order. The rank and the world size are those of
    `torch.distributed` unless given.
    """

    def __init__(
        self,
        samples: Samples,
        batch_size: int,
        *,
        steps: int | None = None,
        start_step: int = 0,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if rank is None:
            rank = torch.distributed.get_rank() if distributed else 0
        if world_size is None:
            world_size = torch.distributed.get_world_size() if distributed else 1
        self.schedule = Schedule(samples.phase_sizes, batch_size, seed=seed, rank=rank, world_size=world_size)
        self._samples = samples
        self._steps = range(start_step, self.schedule.steps_per_epoch if steps is None else steps)

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Tensors]:
        worker = get_worker_info()
        for step in self._steps[worker.id :: worker.num_workers] if worker else self._steps:
            yield _as_tensors(self._samples.batch(self.schedule.numbers(step)))


def _as_tensors(sample: Sample) -> Tensors:
    return {name: torch.from_numpy(values) for name, values in sample.items()}
