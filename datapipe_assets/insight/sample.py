"""Random documents that meet some conditions."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import polars as pl

from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import PENDING
from datapipe_assets.insight.records import Records, stopped
from datapipe_assets.insight.shown import with_text

_CHUNKS_AT_ONCE = 40
_SHOWN = ("id", "language", "topic", "format", "quality", "duplicate_of")


class Bounds(NamedTuple):
    """On a numeric column of any stage."""

    column: str
    lowest: float
    highest: float


def sample(
    plan: Plan, equal: dict[str, str], bounds: Sequence[Bounds], count: int, seed: int, characters: int
) -> list[dict]:
    """`equal` may name a `fate`, a `stage`, a `crawl` and any stored column. Chunks are tried in random order."""
    records = Records(plan)
    _check(records, equal, bounds)
    records.chunks = [chunk for chunk in records.chunks if equal.get("crawl") in (None, chunk.crawl)]
    Random(seed).shuffle(records.chunks)
    conditions = [pl.col(name).cast(pl.String).str.to_lowercase() == value.lower() for name, value in equal.items()]
    conditions += [pl.col(each.column).is_between(each.lowest, each.highest) for each in bounds]
    of_steps = [name for name in records.columns if records.providers(name)[0].is_open]
    columns, found = [*_SHOWN, *of_steps, *equal, *(each.column for each in bounds)], list[dict]()
    for batch in records.batches(_CHUNKS_AT_ONCE):
        rows = records.journeys(batch, columns).filter(pl.lit(True), *conditions).collect()
        rows = rows.sample(min(count - len(found), rows.height), seed=seed)
        for (number,), own in rows.group_by("chunk", maintain_order=True):
            kind = plan.register[batch[number].crawl].kind
            found += with_text(batch[number], own, kind, characters).drop("chunk", "row").to_dicts()
        if len(found) == count:
            break
    return found


def _check(records: Records, equal: dict[str, str], bounds: Sequence[Bounds]) -> None:
    plan, stages = records.plan, records.plan.pipeline.document_stages
    manifests = (manifest for stage in stages for manifest in [*plan.manifests(stage), *stopped(plan, stage)])
    known = {
        "fate": {PENDING, *(fate for manifest in manifests for fate in manifest.summary.get("fates", ()))},
        "stage": {stage.name for stage in stages},
        "crawl": set(plan.register.names),
        "score": {name for name, dtype in records.columns.items() if dtype.is_numeric()},
    }
    known["column"] = {*records.columns, "fate", "stage", "crawl"}
    for name, value in [
        *equal.items(),
        *(("column", each) for each in equal),
        *(("score", each.column) for each in bounds),
    ]:
        if (
            name in known
            and value not in known[name]
            and not (name in ("fate", "stage") and value.lower() in known[name])
        ):
            raise DatapipeError(f"No document has the {name} {value}. There are: {', '.join(sorted(known[name]))}.")
