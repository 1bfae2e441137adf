import re

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.commit.gates import Ratio, rate_gate
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain, Partition

_COMPARED = {
    "the records' fates": (extracted, "fates"),
    "the languages": (language_tagged, "languages_in"),
    "the rules' verdicts": (rule_filtered, "fates"),
    "the quality scores": (quality_scored, "histogram:quality"),
}
_LOOK_BACK = 3


def _earlier(plan: Plan, crawl: str) -> list[str]:
    """A series is crawls of one kind whose names differ only in numbers, as CC-MAIN-2026-17 and CC-MAIN-2026-21 do."""

    def series(name: str) -> object:
        return re.sub(r"\d+", "0", name), plan.crawl(name).kind

    def order(name: str) -> list[int]:
        return list(map(int, re.findall(r"\d+", name)))

    before = sorted(
        (name for name in plan.crawls if series(name) == series(crawl) and order(name) < order(crawl)), key=order
    )
    return [name for name in before[-_LOOK_BACK:] if plan.has_inputs(quality_scored, Partition(name))]


def _compared_crawls(plan: Plan, partition: Partition) -> object:
    crawls = [partition.crawl, *_earlier(plan, partition.crawl or "")]
    return [
        plan.fingerprint(quality_scored, each)
        for name in crawls
        for each in plan.partitions(quality_scored, Partition(name))
    ]


def _drifts(tally: Tally) -> dict[str, Ratio]:
    return {f"the drift in {what}": (moved, tally["compared"][what]) for what, moved in tally.get("moved", {}).items()}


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
    version=1,
    inputs=[extracted, language_tagged, rule_filtered, quality_scored],
    identity=_compared_crawls,
    gates=[_DRIFT],
    columns={
        "measure": Column(pl.String, "The distribution that is compared."),
        "nearest": Column(pl.String, "The earlier crawl that is most alike in it."),
        "drift": Column(pl.Float64, "The share of documents that would have to change for the two to be equal."),
    },
)
def crawl_drift(work: Work) -> Tally:
    """How far the crawl lies from the earlier ones of its series."""
    rows, tally = [], Tally(moved={}, compared={})
    for what, (upstream, table) in _COMPARED.items():
        crawls = [work.crawl.name, *_earlier(work.plan, work.crawl.name)]
        own, *others = (
            add_up(each.tally for each in work.plan.manifests(upstream, name)).get(table, {}) for name in crawls
        )
        found = [
            (_distance(own, other), name, sum(other.values()))
            for name, other in zip(crawls[1:], others, strict=True)
            if own and other
        ]
        if found:
            drift, nearest, size = min(found)
            tally["compared"][what] = count = min(size, sum(own.values()))
            tally["moved"][what] = drift * count
            rows.append({"measure": what, "nearest": nearest, "drift": round(drift, 3)})
    work.note("drift", rows)
    return {**tally, "rows": {"measures": len(rows)}}


def _distance(first: dict[str, float], second: dict[str, float]) -> float:
    """Total variation."""
    sizes = sum(first.values()), sum(second.values())
    return sum(abs(first.get(key, 0) / sizes[0] - second.get(key, 0) / sizes[1]) for key in sorted(first | second)) / 2
