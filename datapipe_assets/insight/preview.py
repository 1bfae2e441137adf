"""What another recipe would change, from stored signals. Nothing is written."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from pydantic import ValidationError

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.journeys import all_chunks, in_batches, journeys, scan_stage
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.samples import with_text
from datapipe_assets.commit.stage import Stage
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.recipe import Recipe

_EXAMPLES = 3
Key = tuple[str, ...]


@dataclass
class Change:
    """One changed key, by itself. Without a `stage`, its effect cannot be told from stored signals."""

    key: str
    old: Any
    new: Any
    stage: str | None = None
    gained: int = 0
    """Documents that would pass the stage and do not now. Later stages have yet to judge them."""
    lost: int = 0
    lost_from_dataset: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    changes: list[Change]
    reruns: dict[str, list[str]]
    """By stage, the partitions that would run."""


def preview(now: Plan, then: Plan) -> Preview:
    changes, trials = [], []
    for key, old, new in _differences(now.recipe.model_dump(mode="json"), then.recipe.model_dump(mode="json")):
        changes.append(change := Change(".".join(key), old, new))
        for stage in (each for each in now.stages if each.thresholds and re.match(each.thresholds.keys, change.key)):
            change.stage = stage.name
            trials.append((change, stage, _with_one_change(now.recipe, key, new) or then.recipe))
    by_kind: dict[str, list[Chunk]] = {}
    for chunk in all_chunks(now) if trials else ():
        by_kind.setdefault(chunk.kind, []).append(chunk)
    for chunks in (batch for each in by_kind.values() for batch in in_batches(each)):
        ways = (
            journeys(chunks, ["language", "license"])
            .select("chunk", "row", "language", "license", last_fate="fate")
            .collect()
        )
        for change, stage, recipe in trials:
            _count(change, stage, recipe, chunks, ways)
    reruns = {
        stage.name: [str(each) for each in then.partitions(stage) if not then.is_committed(stage, each)]
        for stage in then.stages
    }
    return Preview(changes, {name: partitions for name, partitions in reruns.items() if partitions})


def _count(change: Change, stage: Stage, recipe: Recipe, chunks: Sequence[Chunk], ways: pl.DataFrame) -> None:
    assert stage.thresholds
    scores = [scorer.column for scorer in chunks[0].plan.recipe.quality.scorers if stage.name == "quality_scored"]
    columns = [name for name in stage.columns if name not in ("row", "text", "removed_lines", "language")]
    signals = (
        scan_stage(chunks, stage, [*columns, *scores]).collect().join(ways, ["chunk", "row"], maintain_order="left")
    )
    if signals.is_empty():
        return
    rows = signals.select(
        "chunk", "row", "id", "fate", "last_fate", new_fate=stage.thresholds.fates(signals, recipe, chunks[0].kind)
    )
    gained = rows.filter(pl.col("fate") != KEPT, new_fate=KEPT)
    lost = rows.filter(pl.col("new_fate") != KEPT, fate=KEPT)
    change.gained, change.lost = change.gained + gained.height, change.lost + lost.height
    change.lost_from_dataset += lost.filter(last_fate=KEPT).height
    for effect, found in (("gained", gained), ("lost", lost)):
        room = _EXAMPLES - sum(example["effect"] == effect for example in change.examples)
        for (number,), own in found.head(room).group_by("chunk", maintain_order=True):
            shown = with_text(chunks[number], own).select(
                "id", "url", "fate", "new_fate", "text", effect=pl.lit(effect)
            )
            change.examples += shown.to_dicts()


def _differences(old: Any, new: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
        for name in (old or {}) | (new or {}):
            yield from _differences((old or {}).get(name), (new or {}).get(name), (*key, name))
    elif (old, type(old) is bool) != (new, type(new) is bool):
        yield key, old, new


def _with_one_change(recipe: Recipe, key: Key, value: Any) -> Recipe | None:
    """None if the key is valid only together with other changes."""
    table = tables = recipe.model_dump(mode="json")
    for name in key[:-1]:
        table = table.setdefault(name, {})
    table[key[-1]] = value
    if value is None:
        del table[key[-1]]
    with suppress(ValidationError):
        return Recipe.model_validate(tables)
    return None
