"""The other half of a content model: one small network that learns every score from the evidence and the signals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch.nn import functional

_SCORES = ("substance", "spam", "classifier", "educational", "adult")
_MEMBERS, _UNITS = 3, 48
"""Several networks are trained side by side, and their mean is stored as one."""
_EPOCHS, _BATCH = 60, 256
_RATE, _DECAY, _DROPOUT, _NOISE = 6e-3, 0.1, 0.2, 0.4
_PENALTIES = {"adult": 0.5, "topic": 0.1, "format": 0.01}
"""On the squares of these outputs' weights: they have few examples, and their own evidence is hard to better."""
_SUBSTANCE_COUNTS = 4
"""Its loss counts this many times, since it decides what is kept."""
_ADULT_WEIGHT = 1.0 + 8 * ((pl.col("adult") == 1) | (pl.col("source") == "sexual health")).fill_null(False)
"""Adult pages are rare, and so are the honest ones that look like them."""


class Network(NamedTuple):
    hidden_weights: np.ndarray
    output_weights: np.ndarray
    outputs: np.ndarray


def fit_network(inputs: np.ndarray, examples: pl.DataFrame, labels: Sequence[str]) -> Network:
    """`labels` names the examples' columns that are classes, such as `topic`.

    `inputs` are standardised. They start with the evidence for `adult`, and then for each class in order.
    """
    torch.manual_seed(0)
    classes = {label: examples[label].drop_nulls().unique().sort() for label in labels}
    names = [*_SCORES, *(f"{label}:{name}" for label in labels for name in classes[label])]
    class_numbers = (pl.col(label).rank("dense").cast(pl.Int64).fill_null(0) - 1 for label in labels)
    columns = examples.select(pl.col(*_SCORES, "weight").cast(pl.Float32), *class_numbers, adult_weight=_ADULT_WEIGHT)
    targets = {column.name: torch.tensor(column.to_numpy()) for column in columns}
    penalties = torch.tensor([_PENALTIES.get(name.partition(":")[0], 0) for name in names])

    rows, width, first_trusted = torch.tensor(inputs), inputs.shape[1], _SCORES.index("adult")
    first = (torch.randn(_MEMBERS, width + 1, _UNITS) / width**0.5 / 2).requires_grad_()
    second = torch.zeros(_MEMBERS, width + _UNITS + 1, len(names), requires_grad=True)
    trust = torch.ones(len(names) - first_trusted, requires_grad=True)

    def with_own_evidence() -> torch.Tensor:
        return second + functional.pad(trust.diag(), (first_trusted, 0, 0, second.shape[1] - len(trust)))

    groups = [{"params": [first, second], "weight_decay": _DECAY}, {"params": [trust], "weight_decay": 0}]
    optimizer, batches = torch.optim.AdamW(groups), len(rows) // _BATCH + 1
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=_EPOCHS * batches, pct_start=0.1)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(rows)).chunk(batches):
            noisy = rows[batch] + _NOISE * torch.randn(_MEMBERS, len(batch), width)
            hidden = functional.dropout((_with_one(noisy) @ first).relu(), _DROPOUT)
            outputs = _with_one(torch.cat([noisy, hidden], dim=2)) @ with_own_evidence()
            wanted = {name: values[batch] for name, values in targets.items()}
            loss = _loss(outputs, wanted, {label: len(classes[label]) for label in labels})
            optimizer.zero_grad()
            (loss + (penalties * second[:, :-1].square()).sum()).backward()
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
        weights = {"substance": _SUBSTANCE_COUNTS * targets["weight"], "adult": targets["adult_weight"]}
        total = total + (losses * weights.get(name, 1)).sum()
    return total / outputs.shape[1]
