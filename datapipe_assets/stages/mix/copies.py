"""Turns each document's rate, such as 2.4, into a whole number of copies, so that each group's tokens meet the plan."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.stages.mix.draws import uniform
from datapipe_assets.stages.mix.pool import IS_KEPT, IS_TRAINING
from datapipe_assets.stages.mix.shares import MixPlan

_RANKS = 1 << 16


class Allotment:
    """A document gets the whole part of its rate, and queues for one more copy by its draw and the fraction left.

    Each group's queue is served until its tokens are met. Only the tokens at each rank are held, not the documents.
    """

    def __init__(self, plan: MixPlan, pool: Iterable[pl.DataFrame]) -> None:
        self._rates = plan.rates
        queued, missing = np.zeros((len(plan.names), _RANKS), np.int64), plan.wanted.copy()
        self.coarseness = np.zeros(len(plan.names))
        """Each group's longest document that could be rounded either way."""
        for table in pool:
            training = table.filter(IS_TRAINING)
            groups, whole, fraction, ranks = self._queue(training)
            tokens = training["token_count"].to_numpy().astype(np.int64)
            missing -= np.bincount(groups, whole * tokens, len(missing))
            np.add.at(queued, (groups, ranks), tokens * (fraction > 0))
            np.maximum.at(self.coarseness, groups, tokens * (fraction > 0))
        self._served = np.stack([_serve(*each) for each in zip(queued, missing, strict=True)])

    def decide(self, table: pl.DataFrame) -> pl.DataFrame:
        """Adds `copies`, and gives a fate to the documents that get none."""
        groups, whole, fraction, ranks = self._queue(table)
        in_training = pl.Series(whole + (fraction > 0) * self._served[groups, ranks])
        # Held-out documents are thinned with their group, but never repeated.
        held_out = pl.Series((whole > 0) | (uniform(table["draw"].to_numpy()) < fraction))
        copies = pl.when(IS_TRAINING).then(in_training).when(IS_KEPT).then(held_out).otherwise(0)
        reason = pl.when(pl.col("weight") < 1).then(pl.lit("soft_duplicate")).otherwise(pl.lit("not_sampled"))
        fate = pl.when(~IS_KEPT).then("fate").when(pl.col("copies") == 0).then(reason).otherwise(pl.lit(KEPT))
        return table.with_columns(copies=copies.cast(pl.UInt32)).with_columns(fate=fate)

    def _queue(self, table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        groups = table["group"].fill_null(0).to_numpy()
        rates = self._rates[groups, table["synthetic"].to_numpy()] * table["weight"].fill_null(0).to_numpy()
        fraction, whole = np.modf(rates.round(9))
        draws = uniform(table["draw"].to_numpy())
        # A draw under the fraction gives a rank in the first half, which plain sampling would serve.
        ranks = (_RANKS - 1) * draws / np.maximum(draws + fraction, 1e-300)
        return groups, whole.astype(np.int64), fraction, ranks.astype(np.int64)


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
