"""The terms that a content model knows, their rarity, and the vectors of those that are words."""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.stages.quality.terms import find_terms
from training.content.word_vectors import word_vectors

_DIMENSIONS = 512
_SCRIPT = r"^\p{Han}"


class Vocabulary(NamedTuple):
    terms: np.ndarray
    """Sorted."""
    rarities: np.ndarray
    vector_rows: np.ndarray
    """The places in `terms` of those that have a vector."""
    vectors: np.ndarray


def build_vocabulary(texts: pl.DataFrame, words: pl.Series, encoder: str, least_texts: dict[str, int]) -> Vocabulary:
    """The `words`, and each kind's terms that so many of the `text`s hold.

    A term is as rare as it is in the `language` that uses it most.
    """
    uses = pl.concat(
        pl.DataFrame({"term": hashes, "text": np.repeat(np.arange(len(texts)), np.diff(offsets))})
        .unique()
        .with_columns(least=least_texts.get(kind, len(texts) + 1))
        for kind, (hashes, offsets) in find_terms(Sample(texts["text"]))._asdict().items()
    )
    languages = texts.select(pl.col("language").rank("dense"), size=pl.len().over("language"))
    counts = uses.hstack(languages[uses["text"]]).group_by("term", "least", "language", "size").len()
    share = (pl.col("len") / pl.col("size").clip(1000)).max()
    counts = counts.group_by("term").agg(share=share, is_common=pl.col("len").sum() >= pl.col("least").min())

    word_terms, first = np.unique(_terms_of(words), return_index=True)
    terms = np.union1d(word_terms, counts.filter("is_common")["term"].to_numpy())
    shares = pl.DataFrame({"term": terms}).join(counts, "term", "left", maintain_order="left")["share"]
    rarities = 0.5 - np.log(shares.fill_null(0).to_numpy() + 3e-4)
    vectors = _whitened(
        word_vectors(words.gather(first), encoder), words.gather(first).str.contains(_SCRIPT).to_numpy()
    )
    return Vocabulary(terms, rarities.astype(np.float32), np.searchsorted(terms, word_terms), vectors)


def _terms_of(words: pl.Series) -> np.ndarray:
    """A Chinese word of two characters is a pair."""
    terms = find_terms(Sample(words))
    last = terms.words.offsets[1:] - 1
    return np.where(np.diff(terms.words.offsets) > 1, terms.pairs.hashes[last], terms.words.hashes[last])


def _whitened(vectors: np.ndarray, is_han: np.ndarray) -> np.ndarray:
    """Without each script's mean, with the leading directions evened out by half, and of unit length."""
    centred = vectors.copy()
    for rows in (is_han, ~is_han):
        centred[rows] -= centred[rows].sum(axis=0) / max(rows.sum(), 1)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    evened = centred @ (directions[:, -_DIMENSIONS:] / (variances[-_DIMENSIONS:].clip(0) + 1e-4) ** 0.25)
    return evened / np.linalg.norm(evened, axis=1, keepdims=True)
