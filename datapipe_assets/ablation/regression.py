"""Finds good weights from the losses of random ones, as RegMix does (Liu et al., 2024)."""

from dataclasses import dataclass

import numpy as np

_SIMULATED, _AVERAGED = 100_000, 100


@dataclass(frozen=True)
class Choices:
    """The mixtures that the corpus allows, with an entry for each group."""

    sizes: np.ndarray
    most: np.ndarray
    """The largest weight that `max_epochs` allows."""
    synthetic: np.ndarray
    """The share of its tokens that is synthetic."""
    most_synthetic: float

    def draw(self, count: int, chance: np.random.Generator) -> np.ndarray:
        """Up to so many, from near the groups' sizes to far from them."""
        # By the root, or a small group would hardly ever get a weight worth measuring.
        centre = np.sqrt(self.sizes) / np.sqrt(self.sizes).mean()
        weights = chance.gamma(centre * chance.uniform(0.5, 3, (count, 1))) + 1e-9
        is_full = np.zeros(weights.shape, bool)
        for _ in self.sizes:
            free, left = weights * ~is_full, 1 - is_full @ self.most
            weights = np.where(is_full, self.most, free * (left / free.sum(axis=1).clip(1e-300))[:, None])
            is_full |= weights > self.most
        return weights[weights @ self.synthetic <= self.most_synthetic]


def best_weights(choices: Choices, tried: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean of the mixtures that are predicted best, and how well the regression ranks runs that it has not seen."""
    from scipy.stats import spearmanr
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, StandardScaler

    # A group's first tokens help far more than its last, which the logarithm can express.
    features = FunctionTransformer(lambda weights: np.hstack([weights, np.log(weights + 0.02)]))
    regression = make_pipeline(features, StandardScaler(), RidgeCV(np.logspace(-3, 3, 13)))
    unseen = cross_val_predict(regression, tried, losses, cv=KFold(min(len(tried), 16)))
    simulated = choices.draw(_SIMULATED, np.random.default_rng(1))
    best = np.argsort(regression.fit(tried, losses).predict(simulated))[:_AVERAGED]
    return simulated[best].mean(axis=0), float(np.nan_to_num(spearmanr(unseen, losses).statistic))
