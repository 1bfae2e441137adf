"""One document's way through the pipeline."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import Placement, current_version
from datapipe_assets.insight.edits import Edit, history_of, redacted_edits
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.insight.search import find_by_id, find_by_name, matches_of
from datapipe_assets.insight.shown import redacted, snippets
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.safety import PII_KINDS
from datapipe_assets.steps.running import call
from datapipe_assets.steps.step import Step

MOST_RECORDS, _MOST_DUPLICATES, _MOST_EDITS = 10, 20, 200
_SHOWN_APART = {"id", "text", "url", "file", "offset"}


@dataclass(frozen=True)
class Signal:
    name: str
    value: Any
    lowest: float | None
    highest: float | None

    @property
    def fails(self) -> bool:
        is_low = self.lowest is not None and self.value < self.lowest
        return is_low or (self.highest is not None and self.value > self.highest)


@dataclass(frozen=True)
class Passage:
    """Through one stage."""

    stage: str
    fate: str
    signals: list[Signal]


@dataclass(frozen=True)
class Explanation:
    id: str
    url: str | None
    fate: str
    stage: str
    crawl: str
    file: str
    offset: int
    steps: list[Passage]
    survivor: dict[str, Any] | None
    duplicate_count: int
    duplicates: list[dict[str, Any]]
    edits: list[Edit]
    redactions: dict[str, int]
    tokens: list[Placement]
    text: str


def explain(plan: Plan, name: str) -> list[Explanation]:
    """A URL can have been fetched many times, so there may be several."""
    records = Records(plan)
    if not (places := find_by_name(records, name.strip())):
        raise DatapipeError(f"No record has the URL or id {name}. `datapipe ledger` lists them all.")
    return [explain_place(records, place) for place in places[:MOST_RECORDS]]


def explain_token(plan: Plan, shard: str, token: int) -> list[Explanation]:
    found, records = current_version(plan).placement_at(shard, token), Records(plan)
    chunk = next(each for each in records.chunks if (each.crawl, each.name) == (found.crawl, found.chunk))
    return [explain_place(records, Place(chunk, found.row))]


def explain_place(records: Records, place: Place) -> Explanation:
    plan, (chunk, row) = records.plan, place
    (journey,) = redacted(
        records.describe([place], ["id", "url", "offset", "file", "language", "duplicate_of"])
    ).to_dicts()
    tables = {
        stage: chunk.table(stage, ["row", "fate", *_signals_of(chunk, stage)]).filter(row=row) for stage in chunk.tables
    }
    reached = {stage: redacted(table).row(0, named=True) for stage, table in tables.items() if table.height}
    history, final = history_of(place), reached.get(scrubbed, {})
    text = chunk.table(scrubbed, ["row", "text"]).filter(row=row)["text"][0] if final else history.original
    history.edits[_MOST_EDITS:] = []
    survivors = find_by_id(records, [journey["duplicate_of"]] if journey["duplicate_of"] else [])
    copies = [each for each in matches_of(records, [journey["id"]]) if each != place]
    is_packed = bool(plan.members) and plan.is_committed(packed_dataset, Partition())
    return Explanation(
        **{key: journey[key] for key in ("id", "url", "fate", "stage", "crawl", "offset")},
        file=plan.register[chunk.crawl].location_of(journey["file"]),
        steps=[_passage(plan, stage, values, chunk, journey["language"]) for stage, values in reached.items()],
        survivor=next(iter(_briefly(records, [each for each in survivors if each != place][:1])), None),
        duplicate_count=len(copies),
        duplicates=_briefly(records, copies[:_MOST_DUPLICATES]),
        edits=redacted_edits(history),
        redactions={kind.upper(): count for kind in PII_KINDS if (count := final.get(f"redacted_{kind}"))},
        tokens=current_version(plan).placements(place, plan.recipe.dataset.shard_tokens) if is_packed else [],
        text=snippets(pl.Series([text]), 600)[0],
    )


def _signals_of(chunk: Chunk, stage: Stage) -> list[str]:
    public = [
        name for name in chunk.schema(stage) if name not in stage.all_columns or not stage.all_columns[name].internal
    ]
    return [name for name in public if name not in _SHOWN_APART]


def _passage(plan: Plan, stage: Stage, values: dict[str, Any], chunk: Chunk, language: str | None) -> Passage:
    bounds = {}
    if isinstance(stage, Step) and stage.bounds:
        bounds = call(
            stage,
            stage.bounds,
            language,
            plan.arguments.values(stage, stage.bounds),
            {"kind": plan.register[chunk.crawl].kind},
        )
    signals = [
        Signal(name, values[name], bounds.get(f"min_{name}"), bounds.get(f"max_{name}"))
        for name in _signals_of(chunk, stage)
        if values[name] is not None
    ]
    return Passage(stage.name, values["fate"], signals)


def _briefly(records: Records, places: list[Place]) -> list[dict[str, Any]]:
    return (
        redacted(records.describe(places, ["id", "url"])).select("id", "url", "crawl", "fate").to_dicts()
        if places
        else []
    )
