import polars as pl

from datapipe_assets.assets.signatures import signatures
from datapipe_assets.commit.exchange import bucket_bytes, read_bucket
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.keys import KEY
from datapipe_assets.stages.dedup.pairs import candidate_pairs, distinct
from datapipe_assets.stages.dedup.recurring import PASSAGE, levels_of, recurring
from datapipe_assets.stages.dedup.spill import gathered, regroup

_FROM_KEYS = {"signatures": ["exact", "minhash", "simhash"]}
PAIR_COLUMNS = {
    "first": Column(pl.UInt64, "A document's address: its crawl, shard, chunk and row.", _FROM_KEYS),
    "second": Column(pl.UInt64, "The address of one that shares a key with it.", _FROM_KEYS),
}


@stage(
    group="deduplicate",
    grain=Grain.BUCKET,
    version=1,
    inputs=[signatures],
    settings=lambda recipe: (recipe.dedup.enabled, recipe.dedup.templates.min_pages),
    columns=PAIR_COLUMNS,
)
def duplicate_pairs(work: Work) -> Tally:
    """The documents that share a key, and the passages that recur, in one range of hashes over all shards."""
    settings, shards = work.recipe.dedup, work.outputs(signatures)
    keys = regroup(read_bucket(work, shards, "keys", KEY), "key", bucket_bytes(work, shards, "keys"), work.scratch)
    pairs = distinct(map(candidate_pairs, keys) if settings.enabled else ()).sort("first", "second")
    work.write("pairs", pairs)
    for level in levels_of(settings, work.kind):
        records = read_bucket(work, shards, level, PASSAGE)
        batches = regroup(records, "key", bucket_bytes(work, shards, level), work.scratch)
        for number, batch in enumerate(gathered(recurring(batch, level, settings) for batch in batches)):
            work.write(f"{level}/{number}", batch.tobytes())
    return {"rows": {"pairs": pairs.height}}
