"""The weights of the embedded language model. Does not import Dagster."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.weights import load_weights, save_weights

DIMENSIONS = 32
NO_LANGUAGE, UNKNOWN_LANGUAGE = 0, 1
"""The first two labels: code and formulas, and what is in no language that the model has learnt."""


class LanguageWeights(NamedTuple):
    """A text's vector is the sum of its n-grams' embeddings. A linear layer turns it into evidence for each label."""

    labels: np.ndarray
    """A language and its script, such as `sr_Cyrl`."""
    letters: np.ndarray
    """uint16, by code point: the letter that the model reads it as."""
    embeddings: np.ndarray
    """int8, a row for each bucket of hashed n-grams."""
    output: np.ndarray
    """float32, a row for each dimension and a column for each label."""
    log_priors: np.ndarray
    """float32, by label: what is believed before a text is read."""
    groups: np.ndarray
    """int64, by label. Languages so close that a line seldom tells them apart have the same number."""

    def save(self, path: Path) -> None:
        save_weights(path, "language", self._asdict())
        # Stored without compression, since inflating would take most of the time to load it.
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as deflated, zipfile.ZipFile(path, "w") as stored:
            for name in deflated.namelist():
                stored.writestr(zipfile.ZipInfo(name), deflated.read(name))


def holds_language_weights(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as arrays:
            return "letters.npy" in arrays.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def load_language_weights(path: Path) -> LanguageWeights:
    model = LanguageWeights(*load_weights(path, "language", LanguageWeights._fields))
    # The kernels index these unchecked.
    count = len(model.labels)
    shapes = (model.embeddings.shape[1:], model.output.shape, model.log_priors.shape, model.groups.shape)
    has_shapes = shapes == ((DIMENSIONS,), (DIMENSIONS, count), (count,), (count,)) and model.embeddings.size > 0
    if not (has_shapes and model.embeddings.dtype == np.int8 and np.isin(model.groups, np.arange(count)).all()):
        raise ResourceError(f"Model {path} is damaged: its arrays do not fit together.")
    return model
