"""One document's way through the pipeline."""

from dataclasses import dataclass
from typing import Any

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import Placement, current_version
from datapipe_assets.insight.edits import Edit, Piece, edits_in, history_of
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.insight.search import find_by_id, find_by_name, matches_of
from datapipe_assets.insight.shown import redacted
from datapipe_assets.insight.signals import Signal, signals_at
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.safety import PII_KINDS

MOST_RECORDS, _MOST_DUPLICATES, _MOST_EDITS, _CHARACTERS = 10, 20, 200, 600
_SHOWN_APART = {"id", "text", "url", "file", "offset"}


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

    @property
    def values(self) -> dict[str, Any]:
        """Every signal by name, as the last stage left it."""
        return {signal.name: signal.value for step in self.steps for signal in step.signals}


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


def explain_place(records: Records, place: Place, pieces: list[Piece] | None = None) -> Explanation:
    """`pieces` are those that its history shows, if the caller has them already."""
    plan, (chunk, row) = records.plan, place
    kind = plan.register[chunk.crawl].kind
    pieces = history_of(place, kind).shown() if pieces is None else pieces
    (journey,) = redacted(records.describe([place], ["id", "url", "offset", "file", "duplicate_of"])).to_dicts()
    steps, known = [], dict[str, Any]()
    for stage in chunk.tables:
        names = [name for name in records.signals_of(stage) if name in chunk.schema(stage) and name not in _SHOWN_APART]
        for values in redacted(chunk.table(stage, ["row", "fate", *names]).filter(row=row)).to_dicts():
            known |= values
            steps.append(Passage(stage.name, values["fate"], signals_at(plan, stage, kind, names, known)))
    survivors = find_by_id(records, [journey["duplicate_of"]] if journey["duplicate_of"] else [])
    survivor = records.furthest([each for each in survivors if each != place])
    copies = [each for each in matches_of(records, [journey["id"]]) if each != place] if "cluster_size" in known else []
    is_packed = bool(plan.members) and plan.is_committed(packed_dataset, Partition())
    last_text = "".join(each.text for each in pieces if not each.removed)
    return Explanation(
        **{key: journey[key] for key in ("id", "url", "fate", "stage", "crawl", "offset")},
        file=plan.register[chunk.crawl].location_of(journey["file"]),
        steps=steps,
        survivor=_briefly(records, [survivor])[0] if survivor else None,
        duplicate_count=len(copies),
        duplicates=_briefly(records, copies[:_MOST_DUPLICATES]),
        edits=edits_in(pieces)[:_MOST_EDITS],
        redactions={kind.upper(): count for kind in PII_KINDS if (count := known.get(f"redacted_{kind}"))},
        tokens=current_version(plan).placements(place, plan.recipe.dataset.shard_tokens) if is_packed else [],
        text=" ".join(last_text[:_CHARACTERS].split()),
    )


def _briefly(records: Records, places: list[Place]) -> list[dict[str, Any]]:
    if not places:
        return []
    return redacted(records.describe(places, ["id", "url"])).select("id", "url", "crawl", "fate").to_dicts()
