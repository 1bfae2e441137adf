import polars as pl

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.report.card_facts import gather_card_facts, published_recipe
from datapipe_assets.report.facts import FACTS_FILE, gather_facts


class Report(Summary):
    folder: str = ""
    """Within the store. It holds `report.html`, its figures in `report.json`, and the card, `README.md`."""


def _all_that_it_tells(plan: Plan, _partition: Partition) -> object:
    """The recipe, and the counts of every crawl, held ones too."""
    stages = [stage for stage in plan.pipeline.stages if not plan.pipeline.spans_crawls[stage]]
    entries = [plan.entry(stage, each) for stage in stages for each in plan.partitions(stage)]
    return published_recipe(plan.recipe), plan.store.url, entries


@stage(
    group="dataset",
    grain=Grain.DATASET,
    inputs=[packed_dataset],
    external=_all_that_it_tells,
    columns={"report": Column(pl.String, "One HTML page."), "card": Column(pl.String, "The dataset's card.")},
)
def dataset_report(work: Work) -> Report:
    """One self-contained HTML page about the dataset, and its card."""
    from datapipe_assets.report.rendering import render_card, render_report

    version = Version.at(work.plan.store, work.summary(packed_dataset).folder)
    facts, folder = gather_facts(Records(work.plan, with_stopped=False), version), f"reports/{version.name}"
    work.write("report.html", render_report(facts).encode(), folder)
    work.write(FACTS_FILE, facts.model_dump_json().encode(), folder)
    work.write("README.md", render_card(gather_card_facts(work.plan, version, facts.status)).encode(), folder)
    return Report(folder=folder)
