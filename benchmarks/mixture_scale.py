"""The CPU and memory of the one process that allots copies, on generated documents in 24 topics with a curve each.

Usage: python -m benchmarks.mixture_scale DOCUMENTS [--phases]
"""

import argparse
import resource
import time
from collections.abc import Iterator

import numpy as np
import polars as pl

from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.lots import allot, draw_bits, lots_of
from datapipe_assets.stages.mix.realised import realise
from datapipe_assets.stages.mix.shares import Stock, plan_phase
from datapipe_assets.stages.mix.tally import add_up

SHARD_DOCUMENTS, MEAN_TOKENS = 500_000, 1000


def mixture_for(tokens: int, with_phases: bool) -> Mixture:
    curve = [0] * 8 + np.linspace(0.3, 4, 12).tolist()
    topics = [{"name": f"topic{n}", "where": {"topic": n}, "curve": curve} for n in range(24)]
    main = {"groups": topics, "token_budget": tokens // 2}
    best = {"name": "best", "min_quantile": 0.9, "weight": 1}
    long = {"name": "long", "where": {"token_count": {"min": 4096}}, "weight": 1}
    phases = [
        {"name": "main", **main},
        {"name": "anneal", "groups": [best], "token_budget": tokens // 200},
        {"name": "long", "groups": [long], "token_budget": tokens // 1000},
    ]
    return Mixture.model_validate({"max_epochs": 7, **({"phases": phases} if with_phases else main)})


def shard(number: int, mixture: Mixture) -> pl.DataFrame:
    """`quality` is its own quantile."""
    chance = np.random.default_rng(number)
    documents = pl.DataFrame(
        {
            "topic": chance.integers(24, size=SHARD_DOCUMENTS),
            "quality": chance.random(SHARD_DOCUMENTS),
            "token_count": chance.lognormal(6.4, 1, SHARD_DOCUMENTS).astype(int) + 2,
            "draw": chance.integers(0, 2**64, SHARD_DOCUMENTS, np.uint64),
            "weight": 1.0,
            "split": "train",
        }
    )
    groupings = map(Grouping, mixture.curriculum)
    bands = [each.bands(documents, "", "web", lambda _, rows: rows["quality"].to_numpy()) for each in groupings]
    return documents.with_columns(bands=pl.Series(np.column_stack(bands)).arr.to_list())


def measure(count: int, with_phases: bool) -> None:
    mixture, shards, in_shards = mixture_for(count * MEAN_TOKENS, with_phases), count // SHARD_DOCUMENTS, [0.0]
    sample = shard(0, mixture)
    tokens = sample["token_count"].to_numpy() * float(shards)
    stock = Stock(sample["bands"].list.first().to_numpy(), np.zeros(len(tokens), bool), 0 * tokens, tokens)
    first, bits = plan_phase(Grouping(mixture.curriculum[0]), mixture, stock), draw_bits(sample["bands"].n_unique())

    def counted() -> Iterator[pl.DataFrame]:
        for number in range(shards):
            started = time.process_time()
            own = add_up([lots_of(shard(number, mixture), False, first, bits)])
            in_shards.append(time.process_time() - started)
            assert own is not None
            yield own

    started = time.process_time()
    lots = add_up(counted())
    assert lots is not None
    groups = realise(lots, list(allot(lots, mixture, first))).groups
    seconds = time.process_time() - started - sum(in_shards)
    miss = max(abs(each.tokens / each.tokens_wanted - 1) for each in groups if each.tokens_wanted)
    print(f"{lots.height:,} lots, {seconds / count * 1e6:.2f} µs a document in one process")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB; worst miss {miss:.4%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int)
    parser.add_argument("--phases", action="store_true")
    arguments = parser.parse_args()
    measure(arguments.documents, arguments.phases)
