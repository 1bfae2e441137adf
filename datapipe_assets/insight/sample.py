"""Random documents that meet some conditions."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import polars as pl

from datapipe_assets.commit.journeys import all_chunks, journeys, stopped
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.samples import with_text
from datapipe_assets.commit.tally import add_up
from datapipe_assets.errors import DatapipeError

_CHUNKS_AT_ONCE = 40


class Bounds(NamedTuple):
    """On a numeric column of any stage."""

    column: str
    lowest: float
    highest: float


def sample(
    plan: Plan, equal: dict[str, str], bounds: Sequence[Bounds], count: int, seed: int, characters: int
) -> list[dict]:
    """`equal` may name a `fate`, `stage`, `language` and `crawl`. Chunks are tried in random order."""
    _check(plan, equal, bounds)
    chunks = [chunk for chunk in all_chunks(plan) if equal.get("crawl") in (None, chunk.crawl)]
    Random(seed).shuffle(chunks)
    conditions = [pl.col(name) == value for name, value in equal.items() if name != "crawl"]
    conditions += [pl.col(each.column).is_between(each.lowest, each.highest) for each in bounds]
    columns, found = ["id", "language", "quality", *(each.column for each in bounds)], list[dict]()
    for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
        batch = chunks[start : start + _CHUNKS_AT_ONCE]
        rows = journeys(batch, columns).filter(pl.lit(True), *conditions).collect()
        rows = rows.sample(min(count - len(found), rows.height), seed=seed)
        for (number,), own in rows.group_by("chunk", maintain_order=True):
            shown = with_text(batch[number], own, characters).drop("chunk", "row")
            found += shown.with_columns(crawl=pl.lit(batch[number].crawl)).to_dicts()
        if len(found) == count:
            break
    return found


def _check(plan: Plan, equal: dict[str, str], bounds: Sequence[Bounds]) -> None:
    stages = [stage for stage in plan.stages if stage.per_document]
    tally = add_up(manifest.tally for stage in stages for manifest in [*plan.manifests(stage), *stopped(plan, stage)])
    scores = {name for stage in stages for name, column in stage.columns.items() if column.dtype.is_numeric()}
    known = {
        "fate": {*tally.get("fates", ()), "pending"},
        "stage": {stage.name for stage in stages},
        "crawl": set(plan.crawls),
        "score": scores,
    }
    for name, value in [*equal.items(), *(("score", each.column) for each in bounds)]:
        if name in known and value not in known[name]:
            raise DatapipeError(f"No document has the {name} {value}. There are: {', '.join(sorted(known[name]))}.")
