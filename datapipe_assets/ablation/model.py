"""A small Transformer, trained through the loader."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

from datapipe_assets.loader import PackedDataset, Samples
from datapipe_assets.loader.pytorch import BatchStream
from datapipe_assets.stages.ablate.sizes import Size

_HEAD_WIDTH = 32
_IGNORED = -1
_CUTOFFS = (500, 1500, 4000, 8000, 16_000, 32_000, 64_000)


class Transformer(nn.Module):
    """Its softmax is adaptive: a full one would cost many times more than all the rest."""

    def __init__(self, token_counts: np.ndarray, size: Size) -> None:
        super().__init__()
        vocab_size = len(token_counts)
        self.frequency_ranks = nn.Buffer(torch.from_numpy(np.argsort(-token_counts, kind="stable").argsort()))
        cutoffs = [cutoff for cutoff in _CUTOFFS if cutoff < vocab_size] or [vocab_size // 2]
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(size.width, vocab_size, cutoffs, div_value=1, head_bias=True)
        self.tokens, self.places = nn.Embedding(vocab_size, size.width), nn.Embedding(size.context, size.width)
        for embedding in (self.tokens, self.places):
            nn.init.normal_(embedding.weight, std=0.02)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                size.width, size.width // _HEAD_WIDTH, 4 * size.width, 0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(size.layers)
        )
        self.norm = nn.LayerNorm(size.width)

    def forward(self, tokens: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """The summed loss."""
        tokens, labels = tokens.to(self.tokens.weight.device), labels.to(self.tokens.weight.device)
        states = self.tokens(tokens) + self.places.weight
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], tokens.device)
        for layer in self.layers:
            states = layer(states, mask, is_causal=True)
        judged = labels != _IGNORED
        return -self.softmax(self.norm(states)[judged], self.frequency_ranks[labels[judged]]).output.sum()


def train_and_judge(folder: Path, validation: Mapping[str, np.ndarray], size: Size, seed: int) -> dict[str, float]:
    """The perplexity on each run of tokens. Every call starts from the same weights."""
    dataset = PackedDataset(folder)
    batches = BatchStream(Samples(dataset, size.context), size.batch, steps=size.steps, seed=seed, rank=0, world_size=1)
    torch.manual_seed(seed)
    counts = np.bincount(dataset.tokens(0, min(dataset.token_count, 10_000_000)), minlength=dataset.vocab_size)
    model = Transformer(counts, size).to("cuda" if torch.cuda.is_available() else "cpu")
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.4 / size.width, betas=(0.9, 0.95), fused=True)
    warm_up_then_fall = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(20 * (step + 1) / size.steps, 1 - step / size.steps)
    )
    for batch in batches:
        optimizer.zero_grad()
        (model(batch["tokens"], batch["labels"]) / batch["labels"].numel()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        warm_up_then_fall.step()
    return {source: _perplexity(model, tokens, size) for source, tokens in validation.items()}


@torch.no_grad()
def _perplexity(model: Transformer, run: np.ndarray, size: Size) -> float:
    def batches(values: np.ndarray, filler: int) -> tuple[torch.Tensor, ...]:
        filled = np.pad(values.astype(np.int64), (0, -len(values) % size.context), constant_values=filler)
        return torch.from_numpy(filled).view(-1, size.context).split(size.batch)

    pairs = zip(batches(run[:-1], 0), batches(run[1:], _IGNORED), strict=True)
    return math.exp(sum(model(tokens, labels).item() for tokens, labels in pairs) / (len(run) - 1))
