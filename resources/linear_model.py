"""A linear model over hashed words, and over signals of a whole text. Does not import Dagster."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.weights import load_weights, save_weights

_BUCKETS = 1 << 20


class LinearModel(NamedTuple):
    weights: np.ndarray
    """int16, one for each bucket of word features."""
    scale: np.ndarray
    bias: np.ndarray
    knots: np.ndarray
    """A row for each signal: values of it, rising."""
    effects: np.ndarray
    """What the signal adds to the score at each knot. Between knots it is interpolated."""

    def save(self, path: Path, kind: str) -> None:
        save_weights(path, kind, self._asdict())


@cache
def load_linear(file: ModelFile, kind: str) -> LinearModel:
    model = LinearModel(*load_weights(file.path, kind, LinearModel._fields))
    # The kernels index the weights unchecked.
    if model.weights.shape != (_BUCKETS,) or model.weights.dtype != np.int16:
        raise ResourceError(f"Model {file.path} does not hold {_BUCKETS:,} two-byte weights.")
    return model
