import polars as pl

from datapipe_assets.assets.cross_crawl_clusters import cross_crawl_clusters, cross_crawl_fates
from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.tokenized import bytes_per_token, tokenized
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import Gate, invariant
from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.recipe import Gates
from datapipe_assets.stages.mix.copies import Allotment
from datapipe_assets.stages.mix.groups import group_number, groups_of
from datapipe_assets.stages.mix.pool import Pool
from datapipe_assets.stages.mix.realised import count_sequences, realised_shares, worst_miss
from datapipe_assets.stages.mix.shares import MixPlan, plan_mixture
from datapipe_assets.stages.mix.straddle import count_straddling


def _judge_shares(tally: Tally, gates: Gates) -> Verdict:
    miss = worst_miss(tally, gates.max_share_error) if gates.enabled else None
    if miss is None:
        return Verdict(passed=True, message="Every share is as planned." if gates.enabled else "Not judged.")
    return Verdict(passed=False, message=f"{miss} If this is expected, raise `gates.max_share_error` in the recipe.")


SHARES = Gate(
    "shares_as_planned",
    "Each group's share of the training tokens is the planned one, as far as whole documents allow.",
    _judge_shares,
    ("enabled", "max_share_error"),
)
NO_STRADDLING = invariant(
    "no_cluster_straddles_splits",
    "No training document has a duplicate in the validation or test split.",
    lambda tally: count_of(tally, "faults", "straddling"),
    "training documents have a duplicate that is held out. This is a fault in the code: please report it.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET,
    version=1,
    inputs=[tokenized, cross_crawl_clusters, deduplicated, scrubbed, quality_scored],
    settings=lambda recipe: (
        recipe.mixture,
        recipe.dedup,
        recipe.dataset.model_dump(include={"valid_share", "test_share", "seed"}),
    ),
    columns={
        "duplicate_of": Column(pl.String, "The id of its match in another crawl or source."),
        "group": Column(pl.String, "Its group.", {"tokenized": ["language"], "quality_scored": ["quality"]}),
        "split": Column(pl.String, "train, valid or test; the same for a whole cluster of duplicates."),
        "copies": Column(pl.UInt32, "How often it is packed.", {"tokenized": ["token_count"]}),
        "draw": Column(pl.UInt64, "Its seeded random number, from which its places in the shuffle follow."),
    },
    gates=[SHARES, NO_STRADDLING],
    per_document=True,
)
def mixture(work: Work) -> Tally:
    """Each document's last fate, group, split and number of copies."""
    pool, plan = survey(work)
    allotment = Allotment(plan, pool)
    tallies: list[Tally] = [
        {
            "planned": dict(zip(plan.names, plan.wanted.round().tolist(), strict=True)),
            "coarseness": dict(zip(plan.names, allotment.coarseness.tolist(), strict=True)),
            "faults": {"straddling": count_straddling(pool)},
        }
    ]
    for chunk, documents in zip(work.chunks(), pool, strict=True):
        table = allotment.decide(documents).with_columns(group=pl.Series(plan.names).gather(documents["group"]))
        written = work.write_chunk(chunk.crawl, chunk.name, table.select(list(work.stage.columns)))
        came_in: Tally = {"documents": {"in": chunk.files[tokenized].kept or 0}}
        tallies = [add_up([*tallies, written, came_in, count_sequences(table)])]
    work.note("plan", realised_shares(plan, tallies[0]))
    work.note("bytes_per_token", compression(work))
    return tallies[0]


def survey(work: Work) -> tuple[Pool, MixPlan]:
    groups = groups_of(work.recipe.mixture)
    pool = Pool(work.scratch, work.recipe.dataset, len(groups))

    def read(chunk: Chunk) -> tuple[pl.DataFrame, bool]:
        rows = chunk.rows({tokenized: ["token_count", "language"], quality_scored: ["quality"]})
        rows = rows.select("row", "token_count", group=group_number(groups, chunk.crawl, chunk.kind))
        return cross_crawl_fates(work, chunk).join(rows, on="row").sort("row"), chunk.kind == "synthetic"

    for documents, is_synthetic in read_ahead(read, work.chunks()):
        pool.add(documents, is_synthetic)
    return pool, plan_mixture(work.recipe.mixture, pool.at_hand)


def compression(work: Work) -> list[dict[str, object]]:
    """Bytes per token by source and language."""
    by_source: dict[str | None, Tally] = {}
    for manifest in work.outputs(tokenized):
        by_source[manifest.crawl] = add_up([by_source.get(manifest.crawl, {}), manifest.tally])
    return [
        {"source": source, "language": language, "tokens": tokens, "bytes_per_token": round(size / tokens, 3)}
        for source, tally in by_source.items()
        for language, (size, tokens) in sorted(bytes_per_token(tally).items())
    ]
