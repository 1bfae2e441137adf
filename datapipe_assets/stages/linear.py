"""Scores runs of words with a linear model, and fits one. Toxicity, educational value and spam share this."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.text.features import BUCKETS, FEATURES_PER_WORD, running_totals

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_KNOT_QUANTILES = [0.001, 0.02, 0.15, 0.5, 0.85, 0.98, 0.999]


class Passages(NamedTuple):
    """Passage `i` is words `offsets[i]:offsets[i + 1]`."""

    features: np.ndarray
    """From `word_features`."""
    offsets: np.ndarray
    word_weights: np.ndarray
    """What a word counts for in each passage: less in a long one."""
    signals: np.ndarray
    """A row for each passage; it may have no columns."""


def predict(model: LinearModel, passages: Passages) -> np.ndarray:
    sums = np.diff(running_totals(passages.features, model.weights)[passages.offsets])
    scores = model.bias + model.scale * sums * passages.word_weights
    for values, knots, effects in zip(passages.signals.T, model.knots, model.effects, strict=True):
        scores += np.interp(values, knots, effects)
    return scores


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def fit_classifier(passages: Passages, labels: np.ndarray, *, trust: float) -> LinearModel:
    """Logistic regression on features scaled by their naive Bayes evidence. More `trust` is less regularization."""
    from sklearn.linear_model import LogisticRegression

    counts = _counts(passages)
    seen_in = [np.bincount(counts[labels == label].indices, minlength=BUCKETS) + 1 for label in (True, False)]
    evidence = np.abs(np.log(seen_in[0] / seen_in[0].sum() * seen_in[1].sum() / seen_in[1]))
    design = _Design(passages, counts, evidence)
    fitted = LogisticRegression(C=trust, solver="liblinear", dual=True, tol=0.1, random_state=0).fit(
        design.matrix, labels
    )
    return design.model(fitted.coef_[0], fitted.intercept_[0])


def fit_regression(passages: Passages, values: np.ndarray, *, trust: float) -> LinearModel:
    """Ridge regression on features scaled by their rarity."""
    from sklearn.linear_model import Ridge

    counts = _counts(passages)
    rarity = np.log((len(values) + 1) / (np.bincount(counts.indices, minlength=BUCKETS) + 1))
    design = _Design(passages, counts, np.minimum(rarity, 3) / 3)
    fitted = Ridge(alpha=1 / trust).fit(design.matrix, values)
    return design.model(fitted.coef_, fitted.intercept_)


def _counts(passages: Passages) -> "csr_array":
    from scipy.sparse import csr_array

    buckets, starts = passages.features.ravel().astype(np.int32), passages.offsets.astype(np.int32) * FEATURES_PER_WORD
    counts = csr_array((np.ones(len(buckets), np.float32), buckets, starts), (len(starts) - 1, BUCKETS))
    counts.sum_duplicates()
    return counts


class _Design:
    """The matrix to fit: the buckets that several passages use, then a ramp between each two knots of each signal."""

    def __init__(self, passages: Passages, counts: "csr_array", scales: np.ndarray) -> None:
        from scipy.sparse import diags_array, hstack

        self.used = np.flatnonzero(np.bincount(counts.indices, minlength=BUCKETS) >= 2)
        self.scales = scales[self.used]
        words = diags_array(passages.word_weights) @ counts[:, self.used] @ diags_array(self.scales)
        steps = np.arange(len(_KNOT_QUANTILES)) * 1e-6  # knots must rise, even for a constant signal
        self.knots = np.array([np.quantile(values, _KNOT_QUANTILES) + steps for values in passages.signals.T])
        self.knots = self.knots.reshape(-1, len(steps))
        ramps = ((passages.signals[:, :, None] - self.knots[:, :-1]) / np.diff(self.knots)).clip(0, 1)
        self.matrix = hstack([words, ramps.reshape(counts.shape[0], -1)], format="csr")

    def model(self, coefficients: np.ndarray, bias: float) -> LinearModel:
        weights = np.zeros(BUCKETS)
        weights[self.used] = coefficients[: len(self.used)] * self.scales
        scale = np.abs(weights).max() / 1000 or 1.0
        rises = coefficients[len(self.used) :].reshape(self.knots[:, 1:].shape)
        effects = np.pad(rises.cumsum(axis=1), [(0, 0), (1, 0)])
        return LinearModel(
            np.rint(weights / scale).astype(np.int16), np.array(scale), np.array(bias), self.knots, effects
        )
