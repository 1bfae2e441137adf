"""Educational value and spam: linear models over an excerpt's words and form."""

import numpy as np
import polars as pl

from datapipe_assets.stages.linear import fit_classifier, fit_regression, predict, probability
from datapipe_assets.stages.quality.sample import Sample
from resources.linear_model import LinearModel

TOP_GRADE = 5


def educational_value(sample: Sample, model: LinearModel) -> np.ndarray:
    return predict(model, sample.passages).clip(0, TOP_GRADE)


def train_educational(texts: pl.Series, grades: np.ndarray) -> LinearModel:
    return fit_regression(Sample(texts).passages, grades, trust=0.3)


def spam_probability(sample: Sample, model: LinearModel) -> np.ndarray:
    return probability(predict(model, sample.passages))


def train_spam(texts: pl.Series, is_spam: np.ndarray) -> LinearModel:
    return fit_classifier(Sample(texts).passages, is_spam, trust=1)
