"""The learned extractor's weights, and their file."""

import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import DOWNLOADS, ModelFile, locate

FORMAT = 3
"""Changes with the file's layout, and with the meaning of any feature."""
WORD_BITS = 18
WORD_MODELS = 6
TAGS = 128
BLOCK_FEATURES, CONTAINER_FEATURES, CONTAINERS = 80, 16, 3
FEATURES = BLOCK_FEATURES + CONTAINERS * CONTAINER_FEATURES
STATE, MESSAGE, POOLS, ROUNDS = 48, 8, 10, 2


class Network(NamedTuple):
    """All are float32, and a matrix has a row for each of its inputs."""

    scales: np.ndarray
    by_tag: np.ndarray
    """The first layer's bias, by the tag that holds the block."""
    first: np.ndarray
    senders: np.ndarray
    """For each round, from a block's state to its message."""
    sender_biases: np.ndarray
    updaters: np.ndarray
    """For each round, from a block's state and the pooled messages to the change in its state."""
    updater_biases: np.ndarray
    last: np.ndarray
    """From the final state to the log-odds, and then the bias."""


_SHAPES = {
    "scales": (FEATURES,),
    "by_tag": (TAGS, STATE),
    "first": (FEATURES, STATE),
    "senders": (ROUNDS, STATE, MESSAGE),
    "sender_biases": (ROUNDS, MESSAGE),
    "updaters": (ROUNDS, STATE + POOLS * MESSAGE, STATE),
    "updater_biases": (ROUNDS, STATE),
    "last": (STATE + 1,),
}


class Extractor(NamedTuple):
    word_weights: np.ndarray
    """A row for each hashed word and a column for each linear model."""
    network: Network


def save_extractor(model: Extractor, path: Path) -> None:
    words = np.flatnonzero(model.word_weights.any(axis=1)).astype(np.int32)
    arrays = {"format": np.array(FORMAT), "words": words, "weights": model.word_weights[words].astype(np.float16)}
    np.savez_compressed(path, allow_pickle=False, **arrays, **model.network._asdict())


def load_extractor(source: str, cache_folder: str = DOWNLOADS) -> Extractor:
    return _load(locate(source, cache_folder))


def _aligned(values: np.ndarray) -> np.ndarray:
    """As float32 from the start of a cache line, which makes the network a quarter faster."""
    room = np.empty(values.size + 16, np.float32)
    aligned = room[-room.ctypes.data % 64 // 4 :][: values.size].reshape(values.shape)
    aligned[...] = values
    return aligned


@cache
def _load(file: ModelFile) -> Extractor:
    try:
        with file.path.open("rb") as stream, np.load(stream) as arrays:
            if arrays["format"] != FORMAT:
                raise ResourceError(
                    f"Model {file.path} has format {arrays['format']}, and this version of datapipe reads extractors "
                    f"of format {FORMAT}. Train it again with `python -m training.extractor DATA_FOLDER --out FILE`, "
                    "or remove `extraction.model` from the recipe to use the built-in model."
                )
            word_weights = np.zeros((1 << WORD_BITS, WORD_MODELS), np.float32)
            word_weights[arrays["words"]] = arrays["weights"]
            network = Network(*(_aligned(arrays[name]) for name in Network._fields))
        for name, array in network._asdict().items():
            if array.shape != _SHAPES[name]:  # The kernel that runs the network checks no bounds.
                raise ValueError(f"its `{name}` has the wrong shape")
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ResourceError(f"Model {file.path} is not an extractor model: {error}") from error
    return Extractor(word_weights, network)
