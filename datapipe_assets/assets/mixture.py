"""How often each document is packed. Shards count, one small stage adds their counts up, and shards decide."""

import io
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from datapipe_assets.assets.grouped import grouped
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.gates import Gate, invariant
from datapipe_assets.commit.manifest import StoredFile, Verdict
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Counts, Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.recipe.recipe import Gates
from datapipe_assets.stages.dedup.spill import among
from datapipe_assets.stages.mix.draws import id_keys
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.lots import allot, bands_of, draw_bits, lots_of
from datapipe_assets.stages.mix.pool import IS_TRAINING
from datapipe_assets.stages.mix.realised import (
    BySplitAndGroup,
    Realised,
    count_sequences,
    phase_of,
    realise,
    worst_miss,
)
from datapipe_assets.stages.mix.shares import MixPlan, plan_phase
from datapipe_assets.stages.mix.tally import add_up

_POOL = ["split", "duplicate_of", "grouped.bands", "grouped.draw", "grouped.weight", "grouped.token_count"]
_LOT = Column(pl.UInt64, "A lot: documents that all get the same copies.")


class Planned(Summary):
    """The first phase's `MixPlan`."""

    at_hand: list[float] = []
    wanted: list[float] = []
    epochs: list[tuple[float, float]] = []
    top_ups: list[tuple[float, float]] = []
    draw_bits: int = 0

    def plan(self, mixture: Mixture) -> MixPlan:
        arrays = map(np.array, (self.at_hand, self.wanted, self.epochs, self.top_ups))
        return MixPlan(Grouping(mixture.curriculum[0]), mixture.max_epochs, *arrays)


class Queued(Summary):
    chunks: int = 0


class Quotas(Summary, Realised):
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
    """How often to use each group. Later phases are planned once it is known what the first one takes."""
    counts = work.summary(grouped)
    plan = plan_phase(Grouping(mixture.curriculum[0]), mixture, counts.stock())
    return Planned(
        at_hand=plan.at_hand.tolist(),
        wanted=plan.wanted.tolist(),
        epochs=plan.epochs.tolist(),
        top_ups=plan.top_ups.tolist(),
        draw_bits=draw_bits(len(counts.millitokens) * len(counts.weights)),
    )


@stage(
    group="dataset",
    grain=Grain.SHARD,
    inputs=[mixture_plan],
    needs=_POOL,
    columns={"key": _LOT, "tokens": Column(pl.Int64, "The shard's tokens in it.")},
)
def mixture_queue(work: Work, mixture: Mixture) -> Queued:
    """The shard's documents, counted in lots that wait for their copies together."""
    planned, chunks, held_out = work.summary(mixture_plan), work.chunks(), []
    plan = planned.plan(mixture)

    def lots() -> Iterator[pl.DataFrame]:
        for rows in (work.documents(chunk) for chunk in chunks if chunk.alive):
            held_out.append(rows.filter(~IS_TRAINING).select("id", "duplicate_of"))
            yield lots_of(rows, work.crawl.kind == "synthetic", plan, planned.draw_bits)

    if (counted := add_up(lots())) is not None:
        work.write("lots", counted)
        ids, matches = _links(pl.concat(held_out))
        work.write("held_out", _as_bytes(ids=ids, matches=matches))
    work.write("chunks", "\n".join(chunk.name for chunk in chunks).encode())
    return Queued(chunks=len(chunks))


def _judge_shares(quotas: Quotas, gates: Gates) -> Verdict:
    if not gates.enabled:
        return Verdict(passed=True, message="Not judged: `gates.enabled` is false.")
    for _, groups in groupby(quotas.groups, lambda each: phase_of(each.group)):
        if miss := worst_miss(list(groups), quotas.coarseness, gates.max_share_error):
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
    columns={"key": _LOT, "copies": Column(pl.List(pl.UInt16), "Its copies in each phase.")},
)
def mixture_quotas(work: Work, mixture: Mixture) -> Quotas:
    """Each lot's copies, so that every group gives the tokens that were planned."""
    queues = work.manifests(mixture_queue)
    filled = [manifest.files for manifest in queues if "lots" in manifest.files]
    quotas = Quotas()
    if (lots := add_up(work.files.read(files["lots"]) for files in filled)) is not None:
        allotments = list(allot(lots, mixture, work.summary(mixture_plan).plan(mixture)))
        copies = np.column_stack([each.copies.astype(np.uint16) for each in allotments])
        work.write("copies", _as_bytes(keys=lots["key"].to_numpy(), copies=copies))
        held_out = [_arrays(work, files["held_out"]) for files in filled]
        links = {name: np.unique(np.concatenate([each[name] for each in held_out])) for name in ("ids", "matches")}
        work.write("held_out", _as_bytes(**links))
        quotas = Quotas(**dict(realise(lots, allotments)))
    _warn_of_empty_groups(work, mixture, quotas)
    count = 0
    for crawl, own in groupby(queues, lambda manifest: manifest.partition.crawl or ""):
        names = [name for manifest in own for name in work.files.read_bytes(manifest.files["chunks"]).decode().split()]
        quotas.chunks_before[crawl], count = count, count + len(names)
        work.write(f"chunks/{crawl}", "\n".join(sorted(names)).encode())
    return quotas


def _warn_of_empty_groups(work: Work, mixture: Mixture, quotas: Quotas) -> None:
    """A misspelt value selects nothing. A group with a weight or epochs is refused instead."""
    present = {each.group for each in quotas.groups}
    empty = [
        name
        for grouping in map(Grouping, mixture.curriculum)
        for name, group in zip(grouping.names, grouping.phase.groups, strict=False)
        if name not in present
        and (group.where or group.languages or group.sources)
        and 0 not in (group.weight, group.epochs)
    ]
    if empty:
        work.log.warning(f"No document fits these groups of the mixture: {', '.join(empty)}.")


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
    columns={
        "copies": Column(pl.UInt32, "How often it is packed."),
        "phases": Column(pl.List(pl.String), "The phase of each of its copies; null in a dataset without phases."),
        "groups": Column(pl.List(pl.String), "The group of each of its copies.", internal=True),
    },
)
def mixture(work: Work, mixture: Mixture) -> MixtureCounts:
    """Each document's last fate, and its number of copies."""
    planned, files = work.summary(mixture_plan), work.manifests(mixture_quotas)[0].files
    stored = {name: _arrays(work, files[name]) for name in ("copies", "held_out") if name in files}
    plan, groupings = planned.plan(mixture), [Grouping(phase) for phase in mixture.curriculum]
    key = digest(planned.epochs, planned.top_ups, planned.draw_bits, [files[name].sha256 for name in stored])
    reason = pl.when(pl.col("weight") < 1).then(pl.lit("soft_duplicate")).otherwise(pl.lit("not_sampled"))
    phases = pl.col("groups").list.eval(pl.element().str.split("/").list.first()) if mixture.phases else None

    def decide(chunk: Chunk) -> tuple[pl.DataFrame, MixtureCounts]:
        rows = work.documents(chunk)
        lots = lots_of(rows, work.crawl.kind == "synthetic", plan, planned.draw_bits)
        copies = stored["copies"]["copies"][np.searchsorted(stored["copies"]["keys"], lots["key"].to_numpy())]
        by_phase = [
            rows.select("split", "token_count", group=grouping.names_of(bands), copies=own)
            for grouping, bands, own in zip(groupings, bands_of(rows).T, copies.T, strict=True)
        ]
        groups = (each.select(pl.col("group").repeat_by("copies")).to_series() for each in by_phase)
        table = rows.with_columns(copies=copies.sum(axis=1), groups=pl.concat_list(groups)).with_columns(
            phases=phases, fate=pl.when(pl.col("copies") == 0).then(reason).otherwise(pl.lit(KEPT))
        )
        sequences, tokens = count_sequences(pl.concat(by_phase))
        (ids, matches), held_out = _links(rows.filter(IS_TRAINING)), stored["held_out"]
        straddling = int(among(ids, held_out["matches"]).sum() + among(matches, held_out["ids"]).sum())
        counts = MixtureCounts(sequences=sequences, tokens=tokens, straddling=straddling)
        return table.select(*work.stage.all_columns), counts

    return work.map_chunks(decide, lambda chunk: key)


def chunk_names(work: Work, crawl: str) -> list[str]:
    """A crawl's chunks in the dataset's order. The caller has `mixture_quotas` among its inputs."""
    return work.files.read_bytes(work.file(mixture_quotas, f"chunks/{crawl}")).decode().split()


def _links(documents: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The documents' own ids, and the ids that they name as their survivors."""
    return id_keys(documents["id"]), id_keys(documents["duplicate_of"].drop_nulls())


def _as_bytes(**arrays: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _arrays(work: Work, file: StoredFile) -> dict[str, np.ndarray]:
    return dict(np.load(io.BytesIO(work.files.read_bytes(file))))
