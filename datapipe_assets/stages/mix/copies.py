"""Turns a rate, such as 2.4, into a whole number of copies, so that each group's tokens meet the plan.

A document gets the whole part of its rate, and queues for one more copy by its draw and the fraction left. Each group's
queue is served until its tokens are met.
"""

import numpy as np
import polars as pl

RANKS = 1 << 16
_NOT_WAITING = -1


def queue(rates: np.ndarray, draws: np.ndarray, is_training: np.ndarray) -> dict[str, np.ndarray]:
    """The copies that are `certain`, and the `rank` in the queue for one more. `draws` lie from 0 to 1."""
    fraction, whole = np.modf(rates.round(9))
    # A draw under the fraction gives a rank in the first half, which plain sampling would serve.
    ranks = ((RANKS - 1) * draws / np.maximum(draws + fraction, 1e-300)).astype(np.int32)
    # Held-out documents are thinned with their group, but never repeated.
    certain = np.where(is_training, whole, (whole > 0) | (draws < fraction)).astype(np.int32)
    return {"certain": certain, "rank": np.where(is_training & (fraction > 0), ranks, np.int32(_NOT_WAITING))}


def serve_queues(lots: pl.DataFrame, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each lot's copies, and each group's largest lot that could be rounded either way.

    `lots` has `group`, `split`, `tokens` and the columns of `queue`.
    """
    group, tokens, rank = (lots[name].to_numpy() for name in ("group", "tokens", "rank"))
    copies, coarseness = lots["certain"].to_numpy().astype(np.int64), np.zeros(len(wanted), np.int64)
    missing = wanted - np.bincount(group, tokens * copies * (lots["split"] == "train").to_numpy(), len(wanted))
    waiting = lots.with_row_index().filter(pl.col("rank") != _NOT_WAITING).group_by("group").agg("index")
    for number, indexes in zip(waiting["group"], waiting["index"], strict=True):
        own = indexes.to_numpy()
        queued = np.bincount(rank[own], tokens[own]).astype(np.int64)
        copies[own] += _serve(queued, missing[number])[rank[own]]
        coarseness[number] = queued.max()
    return copies, coarseness


def _serve(queued: np.ndarray, missing: float) -> np.ndarray:
    """Which ranks to serve: in order, passing over those that no longer fit."""
    served = np.cumsum(queued) <= missing
    missing -= queued[served].sum()
    while len(fitting := np.flatnonzero(~served & (queued > 0) & (queued <= missing))):
        served[fitting[0]] = True
        missing -= queued[fitting[0]]
    if len(waiting := np.flatnonzero(~served & (queued > 0) & (queued < 2 * missing))):
        served[waiting[queued[waiting].argmin()]] = True
    return served
