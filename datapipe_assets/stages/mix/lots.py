"""A lot is a set of documents that all get the same copies. Shards count their lots, and one process allots to them.

With one phase the rates are known beforehand, so a lot is one place in a group's queue. With several, each phase's
rates depend on what the earlier ones took. A lot is then a random part of the documents that are alike in every phase.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.copies import queue, serve_queues
from datapipe_assets.stages.mix.draws import redraw, uniform
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.shares import MixPlan, Stock, plan_phase

_LOTS_IN_AN_OCTAVE = 1 << 17
"""The lots for the draws from 1/2 to 1, again from 1/4 to 1/2, and so on, for all sorts of documents together."""


@dataclass(frozen=True)
class Allotment:
    """One phase's outcome, with an entry for each lot in `groups` and `copies`."""

    plan: MixPlan
    groups: np.ndarray
    copies: np.ndarray
    coarseness: np.ndarray


def draw_bits(sorts: int) -> int:
    """How finely to divide each of so many sorts of documents into lots."""
    return int(np.clip(np.log2(_LOTS_IN_AN_OCTAVE / max(sorts, 1)), 4, 14))


def lots_of(documents: pl.DataFrame, is_synthetic: bool, first: MixPlan, bits: int) -> pl.DataFrame:
    """A row for each document, which has `bands`, `weight`, `split`, `draw` and `token_count`."""
    bands, weights = bands_of(documents), documents["weight"].to_numpy()
    draws, splits = uniform(documents["draw"].to_numpy()), documents["split"].cast(pl.Enum(SPLITS))
    if bands.shape[1] == 1:
        rates = first.rates(bands[:, 0], is_synthetic) * weights
        traits = {
            "group": first.grouping.group_of_band[bands[:, 0]],
            **queue(rates, draws, (splits == "train").to_numpy()),
        }
    else:
        traits = {f"band_{number}": column for number, column in enumerate(bands.T)}
        # The leading bits of a float give lots of all sizes, down to one document, with which any budget can be met.
        traits |= {
            "weight": weights,
            "is_synthetic": np.full(len(draws), is_synthetic),
            "part": draws.view(np.int64) >> (52 - bits),
        }
    keys = splits.to_physical().to_numpy().astype(np.uint64)
    for values in traits.values():
        keys = redraw(keys, values.view(np.int64) if values.dtype == float else values)
    tokens = documents["token_count"].cast(pl.Int64)
    return pl.DataFrame(
        {"key": keys, "split": splits, **traits, "documents": np.ones(len(keys), np.int64), "tokens": tokens}
    )


def bands_of(documents: pl.DataFrame) -> np.ndarray:
    """A row for each document, with its band in each phase."""
    return documents["bands"].explode().to_numpy().reshape(documents.height, -1)


def allot(lots: pl.DataFrame, mixture: Mixture, first: MixPlan) -> Iterator[Allotment]:
    if len(mixture.curriculum) == 1:
        yield Allotment(first, lots["group"].to_numpy(), *serve_queues(lots, first.wanted))
        return
    is_training, weights = (lots["split"] == "train").to_numpy(), lots["weight"].to_numpy()
    taken = np.zeros(lots.height, np.int64)
    for number, phase in enumerate(mixture.curriculum):
        grouping, table = Grouping(phase), lots.with_columns(band=f"band_{number}", used=taken / weights)
        plan, bands = plan_phase(grouping, mixture, _stock(table.filter(is_training))), table["band"].to_numpy()
        rates = plan.rates(bands, table["is_synthetic"].to_numpy(), taken / weights) * weights
        rates[~is_training & (taken > 0)] = 0  # All phases share the held-out documents.
        groups = grouping.group_of_band[bands]
        queued = table.select("split", "tokens", group=groups, **queue(rates, _draws(table, number), is_training))
        copies, coarseness = serve_queues(queued, plan.wanted)
        taken += copies
        yield Allotment(plan, groups, copies, coarseness)


def _stock(lots: pl.DataFrame) -> Stock:
    # Whole numbers are added first and the rest in a fixed order, so that the sums are the same everywhere.
    sorts = ["band", "is_synthetic", "used", "weight"]
    totals = lots.group_by(sorts).agg(pl.sum("tokens")).sort(sorts).with_columns(pl.col("tokens") * pl.col("weight"))
    return Stock(*(totals[name].to_numpy() for name in Stock._fields))


def _draws(lots: pl.DataFrame, phase_number: int) -> np.ndarray:
    """Each lot's place among the documents of its sort, from 0 to 1, so that a phase takes as much of every sort."""
    sort = [name for name in lots.columns if name not in ("key", "part", "documents", "tokens")]
    table = (
        lots.with_row_index().with_columns(jitter=uniform(redraw(lots["key"].to_numpy(), phase_number))).sort("part")
    )
    count = pl.col("documents")
    places = table.select("index", place=((count.cum_sum() - count * (1 - pl.col("jitter"))) / count.sum()).over(sort))
    return places.sort("index")["place"].to_numpy()
