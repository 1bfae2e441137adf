"""Language models for perplexity: our own table of hashed n-grams, or a KenLM or ARPA file."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.weights import load_weights, save_weights

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

SLOTS = 8
"""The entries in a bucket: half a cache line."""
_KIND = "perplexity"


class NgramTable(NamedTuple):
    entries: np.ndarray
    """uint32, a power of two of buckets. An entry holds 16 bits of hash, the n-gram's cost and its back-off cost."""
    unknown_cost: np.ndarray
    is_of_han: np.ndarray
    """Whether most of what it was trained on is Han characters."""

    def save(self, path: Path) -> None:
        save_weights(path, _KIND, self._asdict())


class KenLm(Protocol):
    def score(self, sentence: str) -> float:
        """The base-10 logarithm of the probability of the words, and of the sentence's end."""

    def __contains__(self, word: str) -> bool: ...


@cache
def load_ngrams(file: ModelFile) -> NgramTable | KenLm:
    if file.path.suffix.lower() != ".npz":
        return _load_kenlm(file.path)
    table = NgramTable(*load_weights(file.path, _KIND, NgramTable._fields))
    if table.entries.shape[1:] != (SLOTS,) or len(table.entries).bit_count() != 1:
        raise ResourceError(f"Model {file.path} does not hold a table of n-grams.")
    return table


@cache
def load_sentencepiece(file: ModelFile) -> "SentencePieceProcessor":
    from sentencepiece import SentencePieceProcessor

    try:
        return SentencePieceProcessor(model_file=str(file.path))
    except (OSError, RuntimeError) as error:
        raise ResourceError(f"Model {file.path} is not a whole SentencePiece model.") from error


def _load_kenlm(path: Path) -> KenLm:
    import kenlm

    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(str(path), config)
    except (OSError, UnicodeDecodeError) as error:
        raise ResourceError(f"Model {path} is not a whole KenLM or ARPA file: {str(error)[-200:]}") from error
