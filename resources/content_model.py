"""The model that judges what a text holds: weights for its terms, and a small network over their sums."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.weights import load_weights, save_weights

_KIND = "content"


class ContentModel(NamedTuple):
    terms: np.ndarray
    """uint32: each term's hash, in rising order."""
    term_weights: np.ndarray
    """int8, a row for each term: its evidence for each of several linear models."""
    term_steps: np.ndarray
    """What each term's weights are multiplied by."""
    rarities: np.ndarray
    signals: np.ndarray
    """The names of the rule signals that the network reads last."""
    centres: np.ndarray
    spreads: np.ndarray
    """With `centres`, they standardise the network's inputs."""
    hidden_weights: np.ndarray
    """A row for each input, and a last one of biases."""
    output_weights: np.ndarray
    """A row for each input, then for each hidden unit, and a last one of biases."""
    outputs: np.ndarray
    """Their names: a score's, or such as `topic:health`."""

    def save(self, path: Path) -> None:
        # Unpacking would take longer than all else that a worker does to start.
        save_weights(path, _KIND, self._asdict(), compressed=False)


@cache
def load_content_model(file: ModelFile) -> ContentModel:
    model = ContentModel(*load_weights(file.path, _KIND, ContentModel._fields))
    # The kernels index the arrays unchecked.
    if not _is_consistent(model):
        raise ResourceError(f"Model {file.path} holds arrays whose sizes do not fit each other.")
    return model


def _is_consistent(model: ContentModel) -> bool:
    terms, inputs = model.terms.size, model.centres.size
    if model.hidden_weights.ndim != 2:
        return False
    return (
        model.terms.dtype == np.uint32
        and model.term_weights.shape[:-1] == model.term_steps.shape == model.rarities.shape == (terms,)
        and model.spreads.shape == (inputs,)
        and len(model.hidden_weights) == inputs + 1
        and model.output_weights.shape == (inputs + model.hidden_weights.shape[1] + 1, model.outputs.size)
    )
