"""One run: trains a model on a diet, and gives its bits per byte on each target."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from datapipe_assets.ablation.candidates import Diet, Pools
from datapipe_assets.ablation.sizes import Size
from datapipe_assets.ablation.targets import Targets
from datapipe_assets.errors import DatapipeError

if TYPE_CHECKING:
    from datapipe_assets.ablation.model import Hardware

_COUNTED_WINDOWS = 20_000


def require_torch() -> None:
    if not find_spec("torch"):
        raise DatapipeError("`datapipe ablate` needs PyTorch: install datapipe[torch].")


@dataclass(frozen=True)
class Bench:
    """What all the runs of an experiment share."""

    size: Size
    targets: Targets
    hardware: "Hardware"

    @classmethod
    def set_up(cls, size: Size, targets: Targets, threads: int) -> "Bench":
        import torch

        from datapipe_assets.ablation.model import Hardware

        torch.set_num_threads(threads)
        return cls(size, targets, Hardware.at_hand())

    def run(self, pools: Pools, diet: Diet, seed: int) -> dict[str, float]:
        """The seed draws the first weights, the windows of text and their order."""
        from datapipe_assets.ablation.model import new_model

        size, windows = self.size, draw_windows(pools, diet, self.size, seed)

        def read(chosen: list[tuple[str, int]]) -> np.ndarray:
            places = np.arange(size.context + 1)
            return np.stack([pools.tokens[group].take(start + places, mode="wrap") for group, start in chosen])

        counts = np.bincount(read(windows[:: len(windows) // _COUNTED_WINDOWS + 1]).ravel(), minlength=pools.vocab_size)
        model = new_model(counts, size, self.hardware, seed)
        model.learn(read(windows[start : start + size.batch]) for start in range(0, len(windows), size.batch))
        found = {}
        for name, passages in self.targets.passages.items():
            table = pools.encoder.encode_documents(pl.DataFrame({"text": passages, "id": "1" * 16}))
            tokens = np.append(pools.end_token_id, np.frombuffer(b"".join(table["tokens"]), pools.dtype))
            is_text = (tokens != pools.end_token_id) & (tokens != pools.begin_token_id)
            found[name] = model.bits(tokens, is_text) / int(table["text_bytes"].sum())
        return found


def draw_windows(pools: Pools, diet: Diet, size: Size, seed: int) -> list[tuple[str, int]]:
    """The group and start of every window of a run: phase after phase, and none twice before all have come once."""
    chance, windows, so_far = np.random.default_rng(seed), list[tuple[str, int]](), 0.0
    total = sum(part for phase in diet for group, part in phase.items() if group in pools.tokens)
    for phase in diet:
        own: list[tuple[str, int]] = []
        for group in (group for group in phase if group in pools.tokens):
            so_far += phase[group] / total
            count, tokens = round(so_far * size.steps * size.batch) - len(windows) - len(own), len(pools.tokens[group])
            starts = chance.permutation(np.arange(0, tokens, size.context)) + chance.integers(size.context)
            own += [(group, start) for start in np.resize(starts, count).tolist()]
        windows += [own[place] for place in chance.permutation(len(own))]
    return windows
