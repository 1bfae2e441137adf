import re
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.filters import filters_checked
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.support.checks import Totals
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain, Partition

_COMPARED: dict[str, Callable[[Totals], Mapping[Any, int]]] = {
    "the records' fates": lambda totals: totals.of(extracted).fates,
    "the languages": lambda totals: {
        language: sum(fates.values()) for language, fates in totals.of(language_tagged).by_language.items()
    },
    "the rules' verdicts": lambda totals: totals.of(rule_filtered).fates,
    "the quality scores": lambda totals: totals.of(quality_scored).histograms.get("quality", {}),
}
_LOOK_BACK = 3


class Distance(Summary):
    measure: str
    nearest: str
    drift: float
    documents: int


class Drift(Summary):
    distances: list[Distance] = []


def _earlier_in_series(plan: Plan, partition: Partition) -> dict[str, str]:
    """A series is crawls of one kind whose names differ only in numbers, as CC-MAIN-2026-17 and CC-MAIN-2026-21 do."""

    def series(name: str) -> object:
        return re.sub(r"\d+", "0", name), plan.register[name].kind

    def order(name: str) -> list[int]:
        return list(map(int, re.findall(r"\d+", name)))

    own = partition.crawl or ""
    before = (name for name in plan.register.names if series(name) == series(own) and order(name) < order(own))
    entries = {name: plan.entry(filters_checked, Partition(name)) for name in sorted(before, key=order)[-_LOOK_BACK:]}
    return {name: entry.path for name, entry in entries.items() if entry and not entry.has_failed}


def _drifts(drift: Drift) -> dict[str, Ratio]:
    return {f"the drift in {each.measure}": (each.drift * each.documents, each.documents) for each in drift.distances}


_DRIFT = rate_gate(
    "drift",
    "The crawl resembles one of the three before it in its series.",
    bound="max_drift",
    rates=_drifts,
    advice="Compare the crawls in `datapipe status --json`. The crawler or its seed list may have changed.",
)


@stage(
    group="filter",
    grain=Grain.CRAWL,
    inputs=[filters_checked],
    external=_earlier_in_series,
    gates=[_DRIFT],
    columns={
        "measure": Column(pl.String, "The distribution that is compared."),
        "nearest": Column(pl.String, "The earlier crawl that is most alike in it."),
        "drift": Column(pl.Float64, "The share of documents that would have to change for the two to be equal."),
    },
)
def crawl_drift(work: Work) -> Drift:
    """How far the crawl lies from the earlier ones of its series."""
    totals, drift = work.summary(filters_checked), Drift()
    earlier = {
        name: Totals.model_validate(work.plan.catalog.load(path).summary) for name, path in work.external.items()
    }
    for measure, counts_in in _COMPARED.items():
        own, others = counts_in(totals), {name: counts_in(each) for name, each in earlier.items()}
        if found := [(_distance(own, other), name) for name, other in others.items() if own and other]:
            distance, nearest = min(found)
            documents = min(sum(others[nearest].values()), sum(own.values()))
            drift.distances.append(
                Distance(measure=measure, nearest=nearest, drift=round(distance, 4), documents=documents)
            )
    return drift


def _distance(first: Mapping[Any, int], second: Mapping[Any, int]) -> float:
    """Total variation."""
    sizes = sum(first.values()), sum(second.values())
    return (
        sum(abs(first.get(key, 0) / sizes[0] - second.get(key, 0) / sizes[1]) for key in sorted({*first, *second})) / 2
    )
