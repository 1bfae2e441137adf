"""Turns each document's rate, such as 2.4, into a whole number of copies, so that each group's tokens meet the plan."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.stages.mix.draws import uniform
from datapipe_assets.stages.mix.pool import IS_TRAINING

RANKS = 1 << 16


@dataclass(frozen=True)
class Rates:
    """A document gets the whole part of its rate, and queues for one more copy by its draw and the fraction left.

    Each group's queue is served until its tokens are met. Only the tokens at each rank are gathered, not the documents.
    Tables have `group` as a number, `weight`, `split`, `draw` and `token_count`.
    """

    by_group: np.ndarray

    def queue(self, documents: pl.DataFrame) -> pl.DataFrame:
        """By `group`, `split` and `rank`: the tokens that are `certain`, those `queued`, and the `longest` queued."""
        tokens, waits = pl.col("token_count").cast(pl.Int64), IS_TRAINING & (pl.col("fraction") > 0)
        rows = self._ranked(documents).with_columns(
            rank=pl.when(waits).then("rank").otherwise(0), queued=tokens * waits
        )
        return add_queues(
            rows.select("group", "split", "rank", "queued", longest="queued", certain=tokens * pl.col("certain"))
        )

    def decide(self, documents: pl.DataFrame, served: np.ndarray) -> pl.DataFrame:
        """Adds `copies` and `fate`. `served` says for each group and rank whether it gets one more copy."""
        rows = self._ranked(documents)
        is_served = pl.Series(served[rows["group"].to_numpy(), rows["rank"].to_numpy()])
        copies = pl.col("certain") + (IS_TRAINING & (pl.col("fraction") > 0) & is_served)
        reason = pl.when(pl.col("weight") < 1).then(pl.lit("soft_duplicate")).otherwise(pl.lit("not_sampled"))
        return rows.with_columns(copies=copies, fate=pl.when(copies == 0).then(reason).otherwise(pl.lit(KEPT)))

    def _ranked(self, documents: pl.DataFrame) -> pl.DataFrame:
        rates = self.by_group[documents["group"].to_numpy()] * documents["weight"].to_numpy()
        fraction, whole = np.modf(rates.round(9))
        draws = uniform(documents["draw"].to_numpy())
        # A draw under the fraction gives a rank in the first half, which plain sampling would serve.
        ranks = (RANKS - 1) * draws / np.maximum(draws + fraction, 1e-300)
        # Held-out documents are thinned with their group, but never repeated.
        certain = np.where(documents["split"] == "train", whole, (whole > 0) | (draws < fraction))
        return documents.with_columns(fraction=fraction, rank=ranks.astype(np.int64), certain=certain.astype(np.int64))


def add_queues(queues: pl.DataFrame) -> pl.DataFrame:
    totals = queues.group_by("group", "split", "rank").agg(pl.sum("queued", "certain"), pl.max("longest"))
    return totals.sort("group", "split", "rank")


def serve(queued: np.ndarray, missing: float) -> np.ndarray:
    """Which ranks to serve: in order, passing over those that no longer fit."""
    served = np.cumsum(queued) <= missing
    missing -= queued[served].sum()
    while len(fitting := np.flatnonzero(~served & (queued > 0) & (queued <= missing))):
        served[fitting[0]] = True
        missing -= queued[fitting[0]]
    if len(waiting := np.flatnonzero(~served & (queued > 0) & (queued < 2 * missing))):
        served[waiting[queued[waiting].argmin()]] = True
    return served
