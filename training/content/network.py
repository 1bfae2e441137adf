"""The other half of a content model: one small network that learns every score from the evidence and the signals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch.nn import functional

from datapipe_assets.stages.quality.content import PROBABILITIES

_SCORES = (*PROBABILITIES, "educational")
_MEMBERS, _UNITS = 3, 48
"""Several networks are trained side by side, and their mean is stored as one."""
_EPOCHS, _BATCH = 30, 256
_RATE, _DECAY, _DROPOUT, _NOISE = 6e-3, 0.1, 0.2, 0.3
_CLASS_PENALTY = 0.01
"""On the squares of the classes' weights: each class has few examples, and its own evidence is hard to better."""
_SUBSTANCE_COUNTS = 4
"""Its loss counts this many times, since it decides what is kept."""


class Network(NamedTuple):
    hidden_weights: np.ndarray
    output_weights: np.ndarray
    outputs: np.ndarray


def fit_network(inputs: np.ndarray, examples: pl.DataFrame, labels: Sequence[str]) -> Network:
    """`inputs` are standardised. `labels` names the examples' columns that are classes, such as `topic`."""
    torch.manual_seed(0)
    classes = {label: examples[label].drop_nulls().unique().sort() for label in labels}
    names = [*_SCORES, *(f"{label}:{name}" for label in labels for name in classes[label])]
    targets = {name: torch.tensor(examples[name].to_numpy(), dtype=torch.float32) for name in [*_SCORES, "weight"]}
    targets |= {
        label: torch.tensor(examples[label].rank("dense").fill_null(0).cast(pl.Int64).to_numpy() - 1)
        for label in labels
    }
    rows, width = torch.tensor(inputs), inputs.shape[1]
    first = (torch.randn(_MEMBERS, width + 1, _UNITS) / width**0.5 / 2).requires_grad_()
    second = torch.zeros(_MEMBERS, width + _UNITS + 1, len(names), requires_grad=True)
    trust = torch.ones(len(names) - len(_SCORES), requires_grad=True)
    optimizer = torch.optim.AdamW(
        [{"params": [first, second]}, {"params": [trust], "weight_decay": 0}], weight_decay=_DECAY
    )

    def with_own_evidence() -> torch.Tensor:
        """The first inputs are each class's evidence, in the classes' order."""
        return second + functional.pad(trust.diag(), (len(_SCORES), 0, 0, second.shape[1] - len(trust)))

    batches = len(rows) // _BATCH + 1
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=_EPOCHS * batches, pct_start=0.1)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(rows)).chunk(batches):
            noisy = rows[batch] + _NOISE * torch.randn(_MEMBERS, len(batch), width)
            hidden = functional.dropout((_with_one(noisy) @ first).relu(), _DROPOUT)
            outputs = _with_one(torch.cat([noisy, hidden], dim=2)) @ with_own_evidence()
            own = {name: values[batch] for name, values in targets.items()}
            optimizer.zero_grad()
            penalty = _CLASS_PENALTY * second[:, :-1, len(_SCORES) :].square().sum()
            (_loss(outputs, own, {label: len(classes[label]) for label in labels}) + penalty).backward()
            optimizer.step()
            schedule.step()
    direct, through, bias = (part.detach() / _MEMBERS for part in with_own_evidence().split([width, _UNITS, 1], dim=1))
    merged = torch.cat([direct.sum(dim=0), *through, bias.sum(dim=0)])
    return Network(torch.cat([*first.detach()], dim=1).numpy(), merged.numpy(), np.array(names))


def _with_one(values: torch.Tensor) -> torch.Tensor:
    return functional.pad(values, (0, 1), value=1)


def _loss(outputs: torch.Tensor, targets: dict[str, torch.Tensor], class_counts: dict[str, int]) -> torch.Tensor:
    """A target that is NaN, or a class of -1, is not known and adds nothing."""
    total = torch.zeros(())
    parts = outputs.split([1] * len(_SCORES) + list(class_counts.values()), dim=2)
    for name, part in zip([*_SCORES, *class_counts], parts, strict=True):
        wanted = targets[name].expand(_MEMBERS, -1)
        if name in class_counts:
            total = total + functional.cross_entropy(part.transpose(1, 2), wanted, ignore_index=-1, reduction="sum")
            continue
        measure = functional.mse_loss if name == "educational" else functional.binary_cross_entropy_with_logits
        losses = measure(part[..., 0], wanted.nan_to_num(), reduction="none") * ~wanted.isnan()
        total = total + (losses * (_SUBSTANCE_COUNTS * targets["weight"] if name == "substance" else 1)).sum()
    return total / outputs.shape[1]
