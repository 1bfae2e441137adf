"""A small Transformer, its training, and its bits on a text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from datapipe_assets.ablation.sizes import Size

_HEAD_WIDTH = 32
_CUTOFFS = (500, 1500, 4000, 8000, 16_000, 32_000, 64_000)


@dataclass(frozen=True)
class Hardware:
    device: str
    half_type: torch.dtype | None
    """For mixed precision."""

    @classmethod
    def at_hand(cls) -> "Hardware":
        if not torch.cuda.is_available():
            return cls("cpu", None)
        torch.set_float32_matmul_precision("high")  # The softmax stays in 32 bits.
        return cls("cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16)

    def __str__(self) -> str:
        return f"{self.device}, {str(self.half_type or torch.float32).removeprefix('torch.')}"


class Transformer(nn.Module):
    """Its softmax is adaptive: a full one would cost many times more than all the rest."""

    def __init__(self, token_counts: np.ndarray, size: Size, hardware: Hardware) -> None:
        super().__init__()
        self.size, self.hardware, vocab_size = size, hardware, len(token_counts)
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
        self.to(hardware.device)

    def forward(self, windows: np.ndarray) -> torch.Tensor:
        """The loss in nats of each token of each window but its first."""
        device, half_type = self.hardware.device, self.hardware.half_type
        tokens = torch.from_numpy(windows.astype(np.int64)).to(device)
        states = self.tokens(tokens[:, :-1]) + self.places.weight
        mask = nn.Transformer.generate_square_subsequent_mask(self.size.context, tokens.device)
        with torch.autocast(device, half_type, enabled=half_type is not None):
            for layer in self.layers:
                states = layer(states, mask, is_causal=True)
        return -self.softmax(
            self.norm(states.float()).flatten(0, 1), self.frequency_ranks[tokens[:, 1:].ravel()]
        ).output

    def learn(self, batches: Iterable[np.ndarray]) -> None:
        size = self.size
        optimizer = torch.optim.AdamW(self.parameters(), lr=0.4 / size.width, betas=(0.9, 0.95), fused=True)
        # Small gradients would vanish in float16, which has a narrower range than bfloat16.
        scaler = torch.amp.GradScaler(self.hardware.device, 2.0**10, enabled=self.hardware.half_type == torch.float16)
        for step, windows in enumerate(batches):
            warm_up_then_fall = min(20 * (step + 1) / size.steps, 1 - step / size.steps)
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * warm_up_then_fall
            optimizer.zero_grad()
            scaler.scale(self(windows).mean()).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(self.parameters(), 1)
            scaler.step(optimizer)
            scaler.update()

    @torch.no_grad()
    def bits(self, tokens: np.ndarray, is_text: np.ndarray) -> float:
        """Of the tokens that are text, each given those before it in its window. The first is never one."""
        context, batch = self.size.context, self.size.batch
        padded = np.pad(tokens, (0, -(len(tokens) - 1) % context))
        windows = np.lib.stride_tricks.sliding_window_view(padded, context + 1)[::context]
        losses = torch.cat([self(windows[start : start + batch]) for start in range(0, len(windows), batch)])
        return float(losses.cpu().numpy()[: len(tokens) - 1][is_text[1:]].sum(dtype=np.float64)) / math.log(2)


def new_model(token_counts: np.ndarray, size: Size, hardware: Hardware, seed: int) -> Transformer:
    torch.manual_seed(seed)
    return Transformer(token_counts, size, hardware)
