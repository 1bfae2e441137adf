"""Educational value and spam: linear models over an excerpt's words and form."""

import numpy as np
import polars as pl

from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.stages.linear import fit_classifier, fit_regression, predict, probability
from datapipe_assets.stages.quality.sample import Sample

TOP_GRADE = 5
OPENING = 100


def educational_value(sample: Sample, model: LinearModel) -> np.ndarray:
    return predict(model, sample.passages).clip(0, TOP_GRADE)


def train_educational(texts: pl.Series, grades: np.ndarray) -> LinearModel:
    return fit_regression(Sample(texts).passages, grades, trust=0.3)


def spam_probability(sample: Sample, model: LinearModel) -> np.ndarray:
    """The opening is judged by itself too, because doorway pages are often copied text under a stuffed title."""
    openings = Sample(sample.texts.str.head(OPENING))
    return probability(np.maximum(predict(model, sample.passages), predict(model, openings.passages) - 1))


def train_spam(texts: pl.Series, is_spam: np.ndarray) -> LinearModel:
    return fit_classifier(Sample(texts).passages, is_spam, trust=1)
