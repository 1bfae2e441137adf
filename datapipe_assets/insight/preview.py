"""What another recipe would change, from stored signals. Nothing is written."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from pydantic import ValidationError

from datapipe_assets.commit.arguments import Arguments
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.shown import with_text
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.steps.running import Output, call
from datapipe_assets.steps.step import Step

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
    tokens_lost: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    changes: list[Change]
    reruns: dict[str, list[str]]
    """By stage, the partitions that may have to run."""


def preview(now: Plan, then: Plan) -> Preview:
    changes, records = [], Records(now)
    for key, old, new in _differences(now.recipe.model_dump(mode="json"), then.recipe.model_dump(mode="json")):
        changes.append(change := Change(".".join(key), old, new))
        trial = type(now.arguments)(_with_one_change(now.recipe, key, new) or then.recipe, now.arguments.resources)
        if key[:2] != ("quality", "top_share") and (step := _decided_anew(now, trial)):
            change.stage = step.name
            count_effect(change, records, step, trial)
    reruns = {
        stage.name: [str(each) for each in then.partitions(stage) if not then.is_committed(stage, each)]
        for stage in then.pipeline.stages
    }
    return Preview(changes, {name: partitions for name, partitions in reruns.items() if partitions})


def count_effect(change: Change, records: Records, step: Step, trial: Arguments) -> None:
    """Adds what the step would gain and lose if it decided with the trial's arguments."""
    assert step.decide
    plan, values = records.plan, trial.values(step, step.decide)
    own = [name for name, column in step.columns.items() if name != "text" and not column.internal]
    for crawl in plan.register.names:
        context: dict[str, object] = {"kind": plan.register[crawl].kind}
        context |= {each.name: Output(each, plan.manifests(each, crawl), plan.files) for each in step.inputs}
        chunks = [chunk for chunk in records.chunks if chunk.crawl == crawl and step in chunk.tables]
        for batch in (chunks[start : start + 200] for start in range(0, len(chunks), 200)):
            stored = list(
                dict.fromkeys(
                    [*own, *(name for chunk in batch for name in chunk.extra_columns[step] if name != "text")]
                )
            )
            signals = records.scan(batch, step, ["id", "fate", *stored])
            others = [name for name in [*step.decided_with, "token_count"] if name not in stored]
            ways = records.journeys(batch, others).rename({"fate": "last_fate"})
            rows = signals.join(ways, ["chunk", "row"], maintain_order="left").collect()
            if rows.height:
                verdict = call(step, step.decide, rows, values, context)
                fates = (
                    verdict["fate"]
                    if "fate" in verdict
                    else verdict["drop"].replace_strict({True: step.name, False: KEPT})
                )
                _add(change, batch, rows.with_columns(new_fate=fates.fill_null(KEPT)))


def _decided_anew(now: Plan, trial: Arguments) -> Step | None:
    """The first step whose verdict the trial changes, unless it changes what that or an earlier stage measures."""
    for stage in now.pipeline.document_stages:
        first = stage.functions[0]
        if now.arguments.key(stage, first) != trial.key(stage, first):
            return None
        if (
            isinstance(stage, Step)
            and stage.decide
            and now.arguments.key(stage, stage.decide) != trial.key(stage, stage.decide)
        ):
            return stage
    return None


def _add(change: Change, chunks: Sequence[Chunk], rows: pl.DataFrame) -> None:
    gained = rows.filter(pl.col("fate") != KEPT, new_fate=KEPT)
    lost = rows.filter(pl.col("new_fate") != KEPT, fate=KEPT)
    change.gained, change.lost = change.gained + gained.height, change.lost + lost.height
    change.lost_from_dataset += lost.filter(last_fate=KEPT).height
    change.tokens_lost += int(lost.filter(last_fate=KEPT)["token_count"].cast(pl.Int64).sum())
    for effect, found in (("gained", gained), ("lost", lost)):
        room = _EXAMPLES - sum(example["effect"] == effect for example in change.examples)
        for (number,), own in found.head(room).group_by("chunk", maintain_order=True):
            shown = with_text(chunks[number], own.select("row", "id", "fate", "new_fate"))
            change.examples += shown.select("id", "url", "fate", "new_fate", "text", effect=pl.lit(effect)).to_dicts()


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
