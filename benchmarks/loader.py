"""Samples a second of the loader and of megatron-core's GPTDataset, on the same files, in one process.

Usage: python -m benchmarks.loader DATASET_FOLDER
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from benchmarks.megatron_reader import build_datasets, card_arguments
from datapipe_assets.loader import PackedDataset, Samples
from datapipe_assets.loader.pytorch import BatchStream, SampleDataset

SAMPLES, BATCH, ROUNDS = 4096, 16, 3


def rate(read: Callable[[], Iterable[object]]) -> float:
    """The best of a few rounds, so that both sides find the files in the page cache."""
    seconds = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        for _ in read():
            pass
        seconds.append(time.perf_counter() - started)
    return SAMPLES / min(seconds)


def one_by_one(dataset: torch.utils.data.Dataset) -> float:
    return rate(lambda: map(dataset.__getitem__, range(SAMPLES)))


def batched(dataset: torch.utils.data.Dataset) -> float:
    return rate(lambda: DataLoader(dataset, BATCH, sampler=range(SAMPLES)))


def compare(folder: Path, length: int) -> None:
    samples = Samples(PackedDataset(folder), length)
    stream = BatchStream(samples, BATCH, steps=SAMPLES // BATCH)
    ours = [one_by_one(SampleDataset(samples, epochs=SAMPLES)), rate(lambda: DataLoader(stream, batch_size=None))]
    for boundaries in (True, False):
        with tempfile.TemporaryDirectory() as cache:
            settings = {"sequence_length": length, "reset_position_ids": boundaries, "create_attention_mask": False}
            blended = build_datasets(card_arguments(folder)[0], Path(cache), SAMPLES, **settings)[0]
            # A lone shard is read without the cost of blending.
            theirs = blended.datasets[0] if len(getattr(blended, "datasets", ())) == 1 else blended
            for how, own, other in zip(["single", "batched"], ours, [one_by_one(theirs), batched(theirs)], strict=True):
                print(f"| {length} | {how} | {boundaries} | {own:,.0f} | {other:,.0f} | {own / other:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    torch.set_num_threads(1)
    print("| Length | Read | GPTDataset marks boundaries | Loader | GPTDataset | Ratio |\n|---|---|---|---|---|---|")
    for length in (512, 2048, 8192):
        compare(folder, length)
