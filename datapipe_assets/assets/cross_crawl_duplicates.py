from collections.abc import Iterator

import numpy as np
import polars as pl

from datapipe_assets.assets.duplicate_pairs import PAIR_COLUMNS
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.commit.exchange import bucket_bytes, read_bucket
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT
from datapipe_assets.stages.dedup.bloom import BloomFilter
from datapipe_assets.stages.dedup.keys import KEY
from datapipe_assets.stages.dedup.pairs import candidate_pairs, distinct
from datapipe_assets.stages.dedup.spill import regroup


def kind_rank(kind: Kind) -> int:
    """A curated source wins over the web's copy, and the web over synthetic text."""
    return {"web": 1, "synthetic": 2}.get(kind, 0)


@stage(
    group="across_crawls",
    grain=Grain.DATASET_BUCKET,
    version=1,
    inputs=[signatures],
    settings=lambda recipe: (recipe.dedup.enabled, recipe.dedup.index, recipe.dedup.mode == "soft"),
    columns=PAIR_COLUMNS,
)
def cross_crawl_duplicates(work: Work) -> Tally:
    """The documents of different crawls that share a key, in one range of hashes, from stored signatures alone."""
    settings, crawls = work.recipe.dedup, work.plan.members
    size = bucket_bytes(work, work.outputs(signatures), "keys")
    if settings.enabled and settings.index == "bloom":
        return _ask_bloom_filter(work, BloomFilter(size // KEY.itemsize))
    # Soft mode keeps a crawl's own copies too, and they must be clustered with the others.
    across_only = settings.mode != "soft"
    keys = (batch for crawl in crawls for batch in _keys_of(work, crawl)) if len(crawls) > 1 else ()
    batches = regroup(keys, "key", size, work.scratch)
    pairs = distinct(candidate_pairs(batch, across_only) for batch in batches).sort("first", "second")
    work.write("pairs", pairs)
    return {"rows": {"pairs": pairs.height}}


def _keys_of(work: Work, crawl: str) -> Iterator[np.ndarray]:
    shards = [manifest for manifest in work.outputs(signatures) if manifest.crawl == crawl]
    for batch in map(np.array, read_bucket(work, shards, "keys", KEY)):
        batch["document"] |= np.uint64(work.plan.members.index(crawl) << CRAWL_SHIFT)
        yield batch


def _ask_bloom_filter(work: Work, index: BloomFilter) -> Tally:
    """Crawl by crawl, in an order that their arrival has no part in: how many of a document's keys are known?"""
    hits = []
    for crawl in sorted(work.plan.members, key=lambda name: (kind_rank(work.plan.crawl(name).kind), name)):
        for keys in _keys_of(work, crawl):
            hits.append(pl.Series("document", keys["document"][index.holds(keys["key"])]).value_counts(name="keys"))
        for keys in _keys_of(work, crawl):
            index.add(keys["key"])
    table = pl.concat([pl.DataFrame(schema={"document": pl.UInt64, "keys": pl.UInt32}), *hits]).sort("document")
    work.write("hits", table)
    return {"rows": {"hits": table.height}, "bloom_filter": {"bytes": index.bits.nbytes}}
