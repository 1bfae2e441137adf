"""The linear half of a content model: ridge regressions on terms and word vectors, folded into a row for each term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.linalg import blas, lapack
from scipy.sparse import csr_array, diags_array

from datapipe_assets.stages.quality.evidence import DAMPING, TermCounts
from training.content.vocabulary import Vocabulary

_DENSE_FROM = 250
"""Terms in more texts than this are quicker to multiply as a dense matrix."""


class Blend(NamedTuple):
    """How much each view of a text counts in a regression. The first four are the kinds of term."""

    words: float
    pairs: float
    shapes: float
    layout: float
    vectors: float


class Regression(NamedTuple):
    targets: Sequence[pl.Expr]
    """It learns from the rows that have the first."""
    blend: Blend


class Evidence(NamedTuple):
    weights: np.ndarray
    """A row for each term, and a column for each target."""
    unseen: np.ndarray
    """A row for each example: its evidence under weights that were fitted without its group."""


def fit_evidence(
    examples: pl.DataFrame, counts: list[TermCounts], vocabulary: Vocabulary, regressions: Sequence[Regression]
) -> Evidence:
    """Its time is cubic in the number of examples, so those that are `for_network_only` are left out."""
    kinds = [_tf_idf(each, vocabulary) for each in counts]
    pooled = sum(matrix[:, vocabulary.vector_rows] for matrix in kinds) @ vocabulary.vectors
    scale = np.mean(np.sum(pooled**2, axis=1)) ** -0.5
    views, groups = [*kinds, pooled * scale], examples["group"].rank("dense").to_numpy()
    is_used = np.ones(len(examples), bool)
    if "for_network_only" in examples:
        is_used = examples["for_network_only"].ne_missing(True).to_numpy()
    grams, weights, unseen = [_gram(view[is_used]) for view in views], [], []
    for targets, blend in regressions:
        values = examples.select(target.cast(pl.Float32).alias(str(n)) for n, target in enumerate(targets))
        known = values["0"].is_not_null().to_numpy() & is_used
        gram = _blended(grams, blend)[known[is_used]][:, known[is_used]]
        duals, left_out = _ridge(gram, values.filter(known).fill_null(0).to_numpy(), groups[known])
        *by_kind, by_vector = (share * (view[known].T @ duals) for share, view in zip(blend, views, strict=True))
        own = np.sum(by_kind, axis=0)
        own[vocabulary.vector_rows] += vocabulary.vectors @ by_vector * scale
        weights.append(own * vocabulary.rarities[:, None])
        unseen.append(np.sum([matrix @ own for matrix in kinds], axis=0))
        unseen[-1][known] = left_out
    return Evidence(np.hstack(weights), np.hstack(unseen))


def _tf_idf(counts: TermCounts, vocabulary: Vocabulary) -> csr_array:
    """The vectors that `evidence_of` multiplies by the weights."""
    values, shape = counts.frequencies * vocabulary.rarities[counts.rows], (len(counts.totals), len(vocabulary.terms))
    matrix = csr_array((values, counts.rows.astype(np.int32), counts.offsets), shape)
    return csr_array(diags_array((matrix.power(2).sum(axis=1) + DAMPING) ** -0.5) @ matrix)


def _blended(grams: list[np.ndarray], blend: Blend) -> np.ndarray:
    total = np.zeros(grams[0].size, np.float32)
    for gram, share in zip(grams, blend, strict=True):
        blas.saxpy(gram.ravel(), total, a=share)  # in place, as each is hundreds of megabytes
    return total.reshape(grams[0].shape)


def _gram(view: np.ndarray | csr_array) -> np.ndarray:
    if isinstance(view, np.ndarray):
        return view @ view.T
    is_dense = np.bincount(view.indices, minlength=view.shape[1]) > _DENSE_FROM
    sparse = view[:, np.flatnonzero(~is_dense)]
    return _gram(view[:, np.flatnonzero(is_dense)].toarray()) + (sparse @ sparse.T).toarray()


def _ridge(gram: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights, and each row's prediction with its whole group left out, which one inverse gives exactly.

    Predictions are about the targets' means.
    """
    targets = targets - targets.mean(axis=0)
    gram = np.ascontiguousarray(gram)
    gram[np.diag_indices_from(gram)] += 1
    factor, _ = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.spotri(factor, lower=True, overwrite_c=True)  # Only its lower triangle is filled.
    duals = blas.ssymm(1, inverse, targets, lower=True)
    errors, order = np.empty_like(duals), np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        block = np.tril(inverse[np.ix_(rows, rows)])
        errors[rows] = np.linalg.solve(block + np.tril(block, -1).T, duals[rows])
    return duals, targets - errors
