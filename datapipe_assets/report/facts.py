"""All that the report says. Its counts are those of the status. Any string in it may come from a crawl or a user."""

from typing import Any, Literal

import polars as pl
from pydantic import BaseModel

from datapipe_assets.assets.crawl_drift import Distance, crawl_drift
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.status import Status, status_of, unread_crawls
from datapipe_assets.report.census import Census, take_census
from datapipe_assets.report.charts import Distribution
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.scrub import redact, redact_urls

FACTS_FILE = "report.json"


class Facts(BaseModel):
    format: Literal[1] = 1
    description: dict[str, Any] | None
    """The dataset's `dataset.json`. None if no dataset follows from what the home holds now."""
    status: Status
    census: Census
    distributions: list[Distribution]
    locations: dict[str, str]
    """Where each crawl's files lie."""
    unread: list[str]
    """The crawls whose records are not all counted yet."""
    drift: dict[str, list[Distance]]


def gather_facts(records: Records, version: Version | None, census: Census | None = None) -> Facts:
    """`records` leave out what a gate has stopped, as the status does. A `census` of them saves taking another."""
    plan = records.plan
    status, crawls = shown_status(plan), plan.register.names
    locations = pl.Series([shown(plan.register[name].location) for name in crawls], dtype=pl.String)
    return Facts(
        description=version.description if version else None,
        status=status,
        census=census or take_census(records, status.records),
        distributions=[each for stage in plan.pipeline.document_stages for each in _distributions(records, stage)],
        locations=dict(zip(crawls, redact_urls(locations), strict=True)),
        unread=unread_crawls(plan),
        drift={name: found for name in crawls if (found := plan.summary(crawl_drift, name).distances)},
    )


def shown_status(plan: Plan) -> Status:
    """Redacted, since an error's message may quote a document."""
    status = status_of(plan)
    status.problems, status.notices = redacted_lines(status.problems), redacted_lines(status.notices)
    for crawl in status.crawls:
        crawl.problems = redacted_lines(crawl.problems)
    return status


def redacted_lines(lines: list[str]) -> list[str]:
    return redact(pl.Series(lines, dtype=pl.String)).to_list() if lines else []


def _distributions(records: Records, stage: Stage) -> list[Distribution]:
    plan = records.plan
    histograms = plan.summary(stage).histograms if stage.histograms else {}
    return [
        Distribution(
            stage=stage.name,
            signal=each.column,
            edges=each.edges.tolist(),
            is_log=each.log,
            kept=each.heights(histograms),
            threshold=each.threshold(plan.recipe),
        )
        for each in stage.histograms
        if histograms.get(each.column)
    ]
