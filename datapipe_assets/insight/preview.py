"""What another recipe would change, from stored signals. Nothing is written."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from datapipe_assets.commit.plan import Plan
from datapipe_assets.insight.effect import Effect, Trial, can_decide_again, effect_of
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.status import unread_crawls
from datapipe_assets.recipe.recipe import Recipe

Key = tuple[str | int, ...]
"""The way to a value in the recipe. A number picks one of the `[[steps]]`."""


@dataclass
class Change(Effect):
    """One changed key, by itself. Without a `stage`, its effect cannot be told from stored signals."""

    key: str
    old: Any
    new: Any
    stage: str | None
    lost_from_dataset: int | None
    """None while a crawl is on its way into the dataset, when the other counts are of the documents so far."""


@dataclass(frozen=True)
class Preview:
    changes: list[Change]
    reruns: dict[str, list[str]]
    """By stage, the partitions that may have to run."""


def preview(now: Plan, then: Plan) -> Preview:
    changes, records = [], Records(now)
    is_finished = not any(records.next_stage(each) for each in records.chunks if each.crawl in now.members)
    is_finished &= not {*unread_crawls(now)} & {*now.members}
    for key, old, new in _differences(now.recipe.model_dump(mode="json"), then.recipe.model_dump(mode="json")):
        recipe = then.recipe  # For a key that is valid only together with other changes.
        with suppress(ValidationError):
            recipe = with_one_change(now.recipe, key, new)
        trial = Trial(now, recipe)
        step = None if key[:2] == ("quality", "top_share") else trial.first_decided_anew()
        step = step if step and can_decide_again(now, step) else None
        effect = effect_of(records, step, trial) if step else Effect()
        name, lost = ".".join(map(str, key)), effect.lost_kept if is_finished else None
        changes.append(Change(name, old, new, step.name if step else None, lost, **vars(effect)))
    reruns = {
        stage.name: [str(each) for each in then.partitions(stage) if not then.is_committed(stage, each)]
        for stage in then.pipeline.stages
    }
    return Preview(changes, {name: partitions for name, partitions in reruns.items() if partitions})


def with_one_change(recipe: Recipe, key: Key, value: Any) -> Recipe:
    """None takes the key out."""
    tables = recipe.model_dump(mode="json")
    table: Any = tables
    for name in key[:-1]:
        table = table[name] if isinstance(name, int) else table.setdefault(name, {})
    table[key[-1]] = value
    if value is None:
        del table[key[-1]]
    return Recipe.model_validate(tables)


def _differences(old: Any, new: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    if key == ("steps",) and [each["use"] for each in old] == [each["use"] for each in new]:
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old or {}, dict) and isinstance(new or {}, dict) and (old or new):
        for name in (old or {}) | (new or {}):
            yield from _differences((old or {}).get(name), (new or {}).get(name), (*key, name))
    elif (old, type(old) is bool) != (new, type(new) is bool):
        yield key, old, new
