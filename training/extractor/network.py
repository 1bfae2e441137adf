"""Trains the network, as a PyTorch twin of the kernel that runs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from datapipe_assets.resources.extractor_model import FEATURES, MESSAGE, POOLS, ROUNDS, STATE, TAGS, Network
from datapipe_assets.stages.extract.model.features import Features
from datapipe_assets.stages.extract.model.network import NEAR

_PAGES_A_STEP = 12
_EPOCHS = 22
_RATE, _WEIGHT_DECAY, _DROPOUT = 4e-3, 0.05, 0.2
_F1_WEIGHT = 2.0
_LONG_PAGE_BLOCKS = 600


class Lesson(NamedTuple):
    features: Features
    labels: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    """What each block counts in the page's F1."""
    importance: float


class _Batch:
    """Pages end to end."""

    def __init__(self, pages: Sequence[Features]) -> None:
        counts = [len(page.places) for page in pages]
        places = np.concatenate([page.places for page in pages])
        page = np.repeat(np.arange(len(pages)), counts)
        end = np.cumsum(counts)[page]
        start, number = end - np.array(counts)[page], np.arange(len(page))
        spans = [
            (np.maximum(number - 1, start), number),
            (number + 1, np.minimum(number + 2, end)),
            (np.maximum(number - NEAR, start), number),
            (number + 1, np.minimum(number + 1 + NEAR, end)),
            (start, number),
            (number + 1, end),
            (start + places["inner"], start + places["inner_end"]),
            (start + places["outer"], start + places["outer_end"]),
        ]
        self.starts, self.ends = (torch.from_numpy(np.column_stack(side).ravel()) for side in zip(*spans, strict=True))
        groups = (np.unique(page << 32 | places[name], return_inverse=True)[1] for name in ("style", "shape"))
        self.groups = [torch.from_numpy(group) for group in groups]
        self.values = torch.from_numpy(np.concatenate([np.hstack([page.own, page.around]) for page in pages]))
        self.tags, self.page = torch.from_numpy(places["tag"].astype(np.int64)), torch.from_numpy(page)
        self.masses = torch.from_numpy(places["mass"].astype(np.float32))[:, None]


class Model(nn.Module):
    def __init__(self, sample: np.ndarray) -> None:
        """`sample` has rows of features, by which they are scaled."""
        super().__init__()
        scales = np.array([_typical_size(column) for column in np.abs(sample).T], np.float32)
        squashed = sample / (np.abs(sample) + scales)
        self.scales, self.means = torch.from_numpy(scales), torch.from_numpy(squashed.mean(axis=0))
        self.spreads = torch.from_numpy(np.maximum(squashed.std(axis=0), 0.15))
        self.first, self.by_tag = nn.Linear(FEATURES, STATE), nn.Parameter(torch.zeros(TAGS, STATE))
        self.senders = nn.ModuleList(nn.Linear(STATE, MESSAGE) for _ in range(ROUNDS))
        self.updaters = nn.ModuleList(nn.Linear(STATE + POOLS * MESSAGE, STATE) for _ in range(ROUNDS))
        self.last = nn.Linear(STATE, 1)

    def forward(self, batch: _Batch) -> torch.Tensor:
        inputs = (batch.values / (batch.values.abs() + self.scales) - self.means) / self.spreads
        states = torch.relu(self.first(self._dropout(inputs, batch)) + self.by_tag.index_select(0, batch.tags))
        for sender, updater in zip(self.senders, self.updaters, strict=True):
            messages = torch.cat([sender(states) * batch.masses, batch.masses], 1)
            sums = nn.functional.pad(messages.double().cumsum(0), (0, 0, 1, 0))
            spans = (sums.index_select(0, batch.ends) - sums.index_select(0, batch.starts)).float()
            pools = [_mean(spans).view(len(states), -1)]
            for group in batch.groups:
                pools.append(_mean(torch.zeros_like(messages).index_add(0, group, messages)).index_select(0, group))
            states = states + torch.relu(updater(self._dropout(torch.cat([states, *pools], 1), batch)))
        return self.last(states)[:, 0]

    def _dropout(self, values: torch.Tensor, batch: _Batch) -> torch.Tensor:
        """A page loses the same inputs in all its blocks, or pooling would bring them back."""
        if not self.training:
            return values
        mask = (torch.rand(_PAGES_A_STEP, values.shape[1]) > _DROPOUT) / (1 - _DROPOUT)
        return values * mask.index_select(0, batch.page)

    def chances(self, features: Features) -> np.ndarray:
        with torch.no_grad():
            return torch.sigmoid(self.eval()(_Batch([features]))).numpy()

    def export(self) -> Network:
        first = self.first.weight / self.spreads
        arrays = (
            self.scales,
            self.by_tag + self.first.bias - first @ self.means,
            first.T,
            torch.stack([layer.weight.T for layer in self.senders]),
            torch.stack([layer.bias for layer in self.senders]),
            torch.stack([layer.weight.T for layer in self.updaters]),
            torch.stack([layer.bias for layer in self.updaters]),
            torch.cat([self.last.weight[0], self.last.bias]),
        )
        return Network(*(array.detach().contiguous().numpy() for array in arrays))


def _typical_size(sizes: np.ndarray) -> float:
    sizes = sizes[sizes > 0]
    return float(np.minimum(sizes, np.quantile(sizes, 0.8)).mean()) if len(sizes) else 1.0


def _mean(sums: torch.Tensor) -> torch.Tensor:
    return sums[:, :-1] / (sums[:, -1:] + 1)


def fit_network(lessons: Sequence[Lesson]) -> Model:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    model = Model(np.concatenate([np.hstack([each.features.own[::9], each.features.around[::9]]) for each in lessons]))
    # Unimportant and long pages are drawn less often, and count for more when they are.
    odds = np.array([min(each.importance, 1) * min(_LONG_PAGE_BLOCKS / len(each.labels), 1) for each in lessons])
    epochs = [random.permutation(np.flatnonzero(random.random(len(odds)) < odds)) for _ in range(_EPOCHS)]
    order = np.concatenate(epochs)
    steps = order[: len(order) // _PAGES_A_STEP * _PAGES_A_STEP].reshape(-1, _PAGES_A_STEP)
    optimizer = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=len(steps), pct_start=0.1)
    for step in steps:
        optimizer.zero_grad()
        (_losses(model, [lessons[number] for number in step]) / torch.from_numpy(odds[step])).mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return model


def _losses(model: Model, lessons: Sequence[Lesson]) -> torch.Tensor:
    """For each page: the cross-entropy of its blocks, and what its expected F1 lacks."""
    batch = _Batch([lesson.features for lesson in lessons])

    def joined(field: str) -> torch.Tensor:
        return torch.from_numpy(np.concatenate([getattr(lesson, field) for lesson in lessons], dtype=np.float32))

    def by_page(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(lessons)).index_add(0, batch.page, values)

    scores, labels, sizes = model(batch), joined("labels"), joined("sizes")
    entropy = nn.functional.binary_cross_entropy_with_logits(scores, labels, joined("weights"), reduction="none")
    kept = torch.sigmoid(scores) * sizes
    f1 = 2 * by_page(kept * labels) / (by_page(kept + labels * sizes) + 1)
    return by_page(entropy) + _F1_WEIGHT * (1 - f1) * torch.tensor([lesson.importance for lesson in lessons])
