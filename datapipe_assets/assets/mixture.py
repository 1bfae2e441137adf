"""How often each document is packed. Shards count, one small stage adds their counts up, and shards decide."""

import io

import numpy as np
import polars as pl

from datapipe_assets.assets.grouped import grouped, tokens_at_hand
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.gates import Gate, invariant
from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts, Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import SPLITS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.recipe.recipe import Gates
from datapipe_assets.stages.dedup.spill import among
from datapipe_assets.stages.mix.copies import RANKS, Rates, add_queues, serve
from datapipe_assets.stages.mix.draws import id_keys
from datapipe_assets.stages.mix.pool import IS_TRAINING
from datapipe_assets.stages.mix.realised import BySplitAndGroup, count_sequences, realised_shares, worst_miss
from datapipe_assets.stages.mix.shares import MixPlan, plan_mixture

_POOL = ["group", "split", "duplicate_of", "grouped.draw", "grouped.weight", "grouped.token_count"]
_QUEUE_COLUMNS = {
    "group": Column(pl.UInt32, "The group's number."),
    "rank": Column(pl.Int64, "A place in the queue for one more copy."),
    "queued": Column(pl.Int64, "The tokens that wait there."),
    "certain": Column(pl.Int64, "The tokens that are packed in any case."),
}


class Planned(Summary):
    names: list[str] = []
    at_hand: list[float] = []
    wanted: list[float] = []
    rates: list[tuple[float, float]] = []
    """For each group, how often to use other and synthetic text."""

    @property
    def plan(self) -> MixPlan:
        return MixPlan(self.names, np.array(self.at_hand), np.array(self.wanted), np.array(self.rates))


class Queued(Summary):
    chunks: int = 0


class Quotas(Summary):
    groups: list[dict[str, str | int | float]] = []
    """The plan, with the training tokens that each group does give."""
    tokens: BySplitAndGroup = {}
    planned: dict[str, float] = {}
    coarseness: dict[str, float] = {}
    """Each group's longest document that could be rounded either way."""
    chunks_before: dict[str, int] = {}
    """For each crawl, the number of its first chunk in the dataset."""


class MixtureCounts(Counts):
    sequences: BySplitAndGroup = {}
    tokens: BySplitAndGroup = {}
    straddling: int = 0


@stage(
    group="dataset",
    grain=Grain.DATASET,
    inputs=[grouped],
    columns={"wanted": Column(pl.Float64, "The training tokens that each group is to give.")},
)
def mixture_plan(work: Work, mixture: Mixture) -> Planned:
    """How often to use each group."""
    plan = plan_mixture(mixture, tokens_at_hand(work.summary(grouped), mixture))
    return Planned(
        names=plan.names, at_hand=plan.at_hand.tolist(), wanted=plan.wanted.tolist(), rates=plan.rates.tolist()
    )


@stage(group="dataset", grain=Grain.SHARD, inputs=[mixture_plan], needs=_POOL, columns=_QUEUE_COLUMNS)
def mixture_queue(work: Work) -> Queued:
    """The tokens that are sure to be packed, and those that queue for the fraction of an epoch that is left."""
    planned, chunks = work.summary(mixture_plan), work.chunks()
    rates, queue, held_out = _rates(work, planned), list[pl.DataFrame](), []
    for chunk in (chunk for chunk in chunks if chunk.alive):
        rows = _pool(work, chunk, planned)
        queue = [add_queues(pl.concat([*queue, rates.queue(rows)]))]
        held_out.append(rows.filter(~IS_TRAINING).select("id", "duplicate_of"))
    if queue:
        work.write("queue", queue[0])
        work.write("held_out", _as_bytes(**dict(zip(("ids", "matches"), _links(pl.concat(held_out)), strict=True))))
    work.write("chunks", "\n".join(chunk.name for chunk in chunks).encode())
    return Queued(chunks=len(chunks))


def _judge_shares(quotas: Quotas, gates: Gates) -> Verdict:
    if not gates.enabled:
        return Verdict(passed=True, message="Not judged: `gates.enabled` is false.")
    if miss := worst_miss(quotas.planned, quotas.coarseness, quotas.tokens.get("train", {}), gates.max_share_error):
        advice = "If this is expected, raise `gates.max_share_error` in the recipe."
        return Verdict(passed=False, message=f"Gate shares_as_planned: {miss} {advice}")
    return Verdict(passed=True, message="Every share is as planned.")


_SHARES = Gate(
    "shares_as_planned",
    "Each group's share of the training tokens is the planned one, as far as whole documents allow.",
    _judge_shares,
    ("enabled", "max_share_error"),
)


@stage(
    group="dataset",
    grain=Grain.DATASET,
    inputs=[mixture_plan, mixture_queue],
    gates=[_SHARES],
    columns={"served": Column(pl.Boolean, "For each group and rank, whether it gets one more copy.")},
)
def mixture_quotas(work: Work) -> Quotas:
    """How far each group's queue is served, so that it gives the tokens that were planned."""
    plan, quotas = work.summary(mixture_plan).plan, Quotas()
    shape = len(plan.names), RANKS
    queued, certain = np.zeros(shape, np.int64), np.zeros((len(SPLITS), shape[0]), np.int64)
    longest, held_out, chunks = np.zeros(shape[0], np.int64), [], dict[str, list[str]]()
    for manifest in work.manifests(mixture_queue):
        chunks.setdefault(manifest.partition.crawl or "", []).extend(
            work.files.read_bytes(manifest.files["chunks"]).decode().split()
        )
        if "queue" in manifest.files:
            queue = work.files.read(manifest.files["queue"])
            groups, splits = queue["group"].to_numpy(), queue["split"].cast(pl.Enum(SPLITS)).to_physical().to_numpy()
            np.add.at(queued, (groups, queue["rank"].to_numpy()), queue["queued"].to_numpy())
            np.add.at(certain, (splits, groups), queue["certain"].to_numpy())
            np.maximum.at(longest, groups, queue["longest"].to_numpy())
            held_out.append(dict(np.load(io.BytesIO(work.files.read_bytes(manifest.files["held_out"])))))
    served = np.stack([serve(*each) for each in zip(queued, plan.wanted - certain[0], strict=True)])
    certain[0] += (queued * served).sum(axis=1)
    work.write("served", np.packbits(served & (queued > 0)).tobytes())
    links = {
        name: np.unique(np.concatenate([np.empty(0, np.uint64), *(each[name] for each in held_out)]))
        for name in ("ids", "matches")
    }
    work.write("held_out", _as_bytes(**links))
    for crawl, names in chunks.items():
        quotas.chunks_before[crawl] = sum(len(chunks[earlier]) for earlier in quotas.chunks_before)
        work.write(f"chunks/{crawl}", "\n".join(sorted(names)).encode())
    for split, tokens in zip(SPLITS, certain.tolist(), strict=True):
        if any(tokens):
            quotas.tokens[split] = {name: count for name, count in zip(plan.names, tokens, strict=True) if count}
    quotas.groups = realised_shares(plan, quotas.tokens.get("train", {}))
    quotas.planned = dict(zip(plan.names, plan.wanted.round().tolist(), strict=True))
    quotas.coarseness = dict(zip(plan.names, longest.tolist(), strict=True))
    return quotas


_NO_STRADDLING = invariant(
    "no_cluster_straddles_splits",
    "No training document has a duplicate in the validation or test split.",
    lambda counts: counts.straddling,
    "training documents have a duplicate that is held out. This is a fault in the code: please report it.",
)


@stage(
    group="dataset",
    grain=Grain.SHARD,
    inputs=[mixture_plan, mixture_quotas],
    needs=_POOL,
    gates=[_NO_STRADDLING],
    columns={"copies": Column(pl.UInt32, "How often it is packed.")},
)
def mixture(work: Work) -> MixtureCounts:
    """Each document's last fate, and its number of copies."""
    planned, served_file = work.summary(mixture_plan), work.file(mixture_quotas, "served")
    rates, held_out_file = _rates(work, planned), work.file(mixture_quotas, "held_out")
    served = np.unpackbits(np.frombuffer(work.files.read_bytes(served_file), np.uint8)).reshape(-1, RANKS) == 1
    held_out = dict(np.load(io.BytesIO(work.files.read_bytes(held_out_file))))
    key = digest(planned.names, rates.by_group.tolist(), served_file.sha256, held_out_file.sha256)

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, MixtureCounts]:
        table = rates.decide(_pool(work, chunk, planned), served)
        sequences, tokens = count_sequences(table.with_columns(group=pl.Series(planned.names).gather(table["group"])))
        ids, matches = _links(table.filter(IS_TRAINING))
        straddling = int(among(ids, held_out["matches"]).sum() + among(matches, held_out["ids"]).sum())
        return table.select(*work.stage.all_columns), MixtureCounts(
            sequences=sequences, tokens=tokens, straddling=straddling
        )

    return work.map_chunks(decide, lambda chunk: key)


def chunk_names(work: Work, crawl: str) -> list[str]:
    """A crawl's chunks in the dataset's order. The caller has `mixture_quotas` among its inputs."""
    return work.files.read_bytes(work.file(mixture_quotas, f"chunks/{crawl}")).decode().split()


def _rates(work: Work, planned: Planned) -> Rates:
    return Rates(planned.plan.rates[:, int(work.crawl.kind == "synthetic")])


def _pool(work: Work, chunk: Chunk, planned: Planned) -> pl.DataFrame:
    return work.documents(chunk).with_columns(
        pl.col("group").cast(pl.Enum(planned.names)).to_physical().cast(pl.UInt32)
    )


def _links(documents: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The documents' own ids, and the ids that they name as their survivors."""
    return id_keys(documents["id"]), id_keys(documents["duplicate_of"].drop_nulls())


def _as_bytes(**arrays: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
