"""The learned extractor's weights, and their file."""

import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import DOWNLOADS, ModelFile, locate

FORMAT = 2
"""Changes with the file's layout, and with the meaning of any feature."""
WORD_BITS = 18
WORD_MODELS = 4
FEATURES = 172
DEPTH = 6
LEAVES = 1 << DEPTH


class Forest(NamedTuple):
    """Complete trees, a row each. Node 1 is the root, and node n has the children 2n and 2n + 1."""

    features: np.ndarray  # uint8
    thresholds: np.ndarray  # float32
    leaves: np.ndarray  # float32


class Extractor(NamedTuple):
    word_weights: np.ndarray
    """A row for each hashed word and a column for each linear model."""
    first: Forest
    """Judges each block from the page's layout."""
    second: Forest
    """Judges again, knowing what the first made of the other blocks."""


def save_extractor(model: Extractor, path: Path) -> None:
    words = np.flatnonzero(model.word_weights.any(axis=1)).astype(np.int32)
    arrays = {"format": np.array(FORMAT), "words": words, "weights": model.word_weights[words].astype(np.float16)}
    for name, forest in (("first", model.first), ("second", model.second)):
        arrays |= {f"{name}_{field}": array for field, array in forest._asdict().items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def load_extractor(source: str, cache_folder: str = DOWNLOADS) -> Extractor:
    return _load(locate(source, cache_folder))


@cache
def _load(file: ModelFile) -> Extractor:
    try:
        with file.path.open("rb") as stream, np.load(stream) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError(f"it has format {arrays['format']}, and this version reads format {FORMAT}")
            word_weights = np.zeros((1 << WORD_BITS, WORD_MODELS), np.float32)
            word_weights[arrays["words"]] = arrays["weights"]
            forests = [Forest(*(arrays[f"{name}_{field}"] for field in Forest._fields)) for name in ("first", "second")]
        for forest in forests:  # The kernel that walks the trees checks no bounds.
            shapes = {array.shape for array in forest}
            if shapes != {(len(forest.leaves), LEAVES)} or forest.features.dtype != np.uint8:
                raise ValueError("its trees have the wrong shape")
            if forest.features.max() >= FEATURES:
                raise ValueError("its trees ask for unknown features")
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ResourceError(f"Model {file.path} is not an extractor model: {error}") from error
    return Extractor(word_weights, *forests)
