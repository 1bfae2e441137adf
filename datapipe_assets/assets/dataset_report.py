from pathlib import Path

import polars as pl

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.support.report_facts import gather_facts, published_recipe
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain


@stage(
    group="dataset",
    grain=Grain.DATASET,
    version=1,
    inputs=[packed_dataset],
    identity=lambda plan, partition: plan.fingerprint(packed_dataset, partition),
    settings=published_recipe,
    columns={
        "stage": Column(pl.String, "A stage of the funnel."),
        "in": Column(pl.Int64, "The documents that reached it."),
        "kept": Column(pl.Int64, "Those that it kept."),
        "dropped": Column(pl.Int64, "Those that it gave another fate."),
    },
)
def dataset_report(work: Work) -> Tally:
    """One self-contained HTML page about the dataset, and its card."""
    from datapipe_assets.stages.report.pages import render_card, render_report

    facts = gather_facts(work)
    folder = f"reports/{facts.description['name']}/{facts.description['version']}"
    report = work.plan.store.address(work.write("report.html", render_report(facts).encode(), folder).path)
    work.note("report", report if "://" in report else Path(report).as_uri())
    work.note("card", work.plan.store.address(work.write("README.md", render_card(facts).encode(), folder).path))
    work.note("funnel", facts.funnel)
    return {"rows": {"stages": len(facts.funnel)}}
