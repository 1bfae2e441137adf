"""One document's way through the pipeline."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.journeys import all_chunks
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.samples import snippets
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import Placement, placement_at, placements
from datapipe_assets.insight.ledger import Place, describe, find_by_id, find_by_name, matches_of
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.safety import PII_KINDS

MOST_RECORDS, _MOST_DUPLICATES = 10, 20
_PLACEHOLDER = re.compile(rf"\[({'|'.join(kind.upper() for kind in PII_KINDS)})\]")
_NOT_SIGNALS = {"row", "id", "fate", "text", "url", "file", "offset", "tokens", "checksum", "draw", "split_key", "host"}
_NOT_SIGNALS |= {"exact", "minhash", "simhash", "line_hashes", "line_words", "sentence_hashes", "embedding"}


@dataclass(frozen=True)
class Signal:
    name: str
    value: Any
    lowest: float | None
    highest: float | None

    @property
    def fails(self) -> bool:
        return (self.lowest is not None and self.value < self.lowest) or (
            self.highest is not None and self.value > self.highest
        )


@dataclass(frozen=True)
class Step:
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
    steps: list[Step]
    survivor: dict[str, Any] | None
    duplicate_count: int
    duplicates: list[dict[str, Any]]
    redactions: dict[str, int]
    """Placeholders in the final text that the extracted text did not have."""
    tokens: list[Placement]
    text: str


def explain(plan: Plan, name: str) -> list[Explanation]:
    """A URL can have been fetched many times, so there may be several."""
    chunks = all_chunks(plan)
    if not (places := find_by_name(chunks, name.strip())):
        raise DatapipeError(f"No record has the URL or id {name}. `datapipe ledger` lists them all.")
    return [_explain(plan, chunks, place) for place in places[:MOST_RECORDS]]


def explain_token(plan: Plan, shard: str, token: int) -> list[Explanation]:
    found, chunks = placement_at(plan, shard, token), all_chunks(plan)
    chunk = next(each for each in chunks if (each.crawl, each.name) == (found.crawl, found.chunk))
    return [_explain(plan, chunks, Place(chunk, found.row))]


def _explain(plan: Plan, chunks: list[Chunk], place: Place) -> Explanation:
    chunk, row = place
    (journey,) = describe([place], ["id", "url", "offset", "file", "language"])
    tables = {stage: chunk.table(stage).filter(row=row) for stage in plan.stages if stage in chunk.files}
    reached = {stage: table.row(0, named=True) for stage, table in tables.items() if table.height}
    original, final = reached[extracted]["text"] or "", reached.get(scrubbed, {}).get("text") or ""
    survivors = (
        [each for each in find_by_id(chunks, [journey["duplicate_of"]]) if each != place]
        if journey["duplicate_of"]
        else []
    )
    copies = [each for each in matches_of(chunks, [journey["id"]]) if each != place]
    is_packed = plan.is_committed(packed_dataset, Partition())
    return Explanation(
        **{key: journey[key] for key in ("id", "url", "fate", "stage", "crawl", "offset")},
        file=plan.crawl(chunk.crawl).location_of(journey["file"]),
        steps=[_step(plan, stage, values, chunk, journey["language"]) for stage, values in reached.items()],
        survivor=next(iter(_briefly(survivors[:1])), None),
        duplicate_count=len(copies),
        duplicates=_briefly(copies[:_MOST_DUPLICATES]),
        redactions=dict(Counter(_PLACEHOLDER.findall(final)) - Counter(_PLACEHOLDER.findall(original))),
        tokens=placements(plan, chunk.crawl, chunk.name, row) if is_packed else [],
        text=snippets(pl.Series([final or original]), 600)[0],
    )


def _step(plan: Plan, stage: Stage, values: dict[str, Any], chunk: Chunk, language: str | None) -> Step:
    bounds = stage.thresholds.bounds(plan.recipe, chunk.kind, language) if stage.thresholds else {}
    signals = [
        Signal(
            name, len(value) if isinstance(value, list) else value, bounds.get(f"min_{name}"), bounds.get(f"max_{name}")
        )
        for name in stage.columns
        if name not in _NOT_SIGNALS and (value := values[name]) not in (None, [])
    ]
    return Step(stage.name, values["fate"], signals)


def _briefly(places: list[Place]) -> list[dict[str, Any]]:
    return [{key: each[key] for key in ("id", "url", "crawl", "fate")} for each in describe(places, ["id", "url"])]
