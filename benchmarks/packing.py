"""What best fit cuts and pads at several lengths, beside laying the same documents end to end.

Usage: python -m benchmarks.packing DATASET_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from datapipe_assets.loader import PackedDataset
from datapipe_assets.stages.pack.best_fit import best_fit


def report(lengths: np.ndarray, size: int, label: str) -> None:
    pieces, fits, ends = best_fit(lengths, size), lengths <= size, np.cumsum(lengths)
    cut_end_to_end = ((ends - lengths) // size != (ends - 1) // size)[fits].sum()
    cut = (np.bincount(pieces["document"]) > 1)[fits].sum()
    padding = 1 - lengths.sum() / ((pieces["start"].max() // size + 1) * size)
    print(f"| {size:,} | {label} | {fits.sum():,} | {cut_end_to_end:,} | {cut:,} | {padding:.2%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    dataset = PackedDataset(parser.parse_args().folder)
    lengths = np.array([len(dataset[number].tokens) for number in range(len(dataset))])
    print("| Length | Documents | That fit | Cut end to end | Cut by best fit | Padding |\n|---|---|---|---|---|---|")
    for size in (512, 2048, 8192):
        report(lengths, size, "all")
    report(lengths[lengths >= 4096], 8192, "from 4,096 tokens")
