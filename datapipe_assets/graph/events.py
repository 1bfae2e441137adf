"""A commit as Dagster's events. Runs and the mirror both build them here, so each recognises the other's."""

import dagster as dg

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.catalog import Entry
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.graph.metadata import partition_metadata
from datapipe_assets.partitions.definitions import to_key
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.report.dataset_report import dataset_report

INPUT_FILES = {
    "web_archives": "WARC, ARC, WET and WACZ files from any crawler.",
    "other_sources": "Tables of rows, documents and code trees.",
}
RECIPE = "recipe_and_crawls"
"""An external asset. Its data version is AS_BUILT unless the dataset is outdated, which then shows as unsynced."""
AS_BUILT = "INITIAL"
NO_FILES = ""
"""Stands for the manifest's path in a partition that has no input files, and so nothing to do."""
DATA_VERSION, COMMIT = "dagster/data_version", "datapipe/commit"

_AFTER_EVERY_EVENT = str(2**53)


def parents_of(pipeline: Pipeline, stage: Stage) -> list[Stage]:
    """Its upstream stages, without those that it has by way of another. With them the lineage is a tangle."""
    implied = set[Stage]()
    for each in reversed(pipeline.stages):
        # A backfill finds partitions only by way of partitioned assets.
        leads_on = not each.frozen and (each.grain.value or not stage.grain.value)
        if leads_on and (each in implied or each in pipeline.upstream[stage]):
            implied.update(pipeline.upstream[each])
    return [each for each in pipeline.upstream[stage] if each not in implied]


def sources_of(pipeline: Pipeline, stage: Stage) -> list[str]:
    """The external assets among its parents."""
    if not pipeline.upstream[stage]:
        return list(INPUT_FILES)
    return [RECIPE] if stage in (packed_dataset, dataset_report) else []


def entries_of(plan: Plan, stage: Stage) -> dict[Partition, Entry | None]:
    """The current commit or failure of each of its partitions, with the shards that have no input files."""
    filled = {partition: plan.entry(stage, partition) for partition in plan.partitions(stage)}
    every = plan.layout.partitions(stage.grain, dict.fromkeys(each.crawl or "" for each in filled)) if filled else []
    return {partition: filled.get(partition, Entry(NO_FILES, "")) for partition in every}


def materialization(plan: Plan, stage: Stage, partition: Partition, path: str) -> dg.AssetMaterialization:
    """Of the manifest at `path`.

    Dagster takes an asset for unsynced when any parent has changed, which is wrong for the tokenizer and for a
    change that did not reach it. So the tags say that it has seen every event that its partitioned parents will have.
    """
    parents, commit = _parent_versions(plan, stage, partition), commit_tag(plan, stage, partition, path)
    tags = {COMMIT: commit, DATA_VERSION: commit if stage.grain.value else digest(path)}
    tags["dagster/code_version"] = plan.arguments.method(stage)
    for name in [*sources_of(plan.pipeline, stage), *(each.name for each in parents_of(plan.pipeline, stage))]:
        tags[f"dagster/input_data_version/{name}"] = parents.get(name, AS_BUILT)
        tags[f"dagster/input_event_pointer/{name}"] = _AFTER_EVERY_EVENT
    metadata = partition_metadata(plan, stage, plan.catalog.load(path)) if path else {"input_files": "none"}
    return dg.AssetMaterialization(stage.name, metadata=metadata, partition=to_key(stage.grain, partition), tags=tags)


def commit_tag(plan: Plan, stage: Stage, partition: Partition, path: str) -> str:
    """Changes whenever the partition must be reported again. Dagster indexes only data versions, so it is that too."""
    return digest(path, _parent_versions(plan, stage, partition), stage is packed_dataset and list(plan.held))


def _parent_versions(plan: Plan, stage: Stage, partition: Partition) -> dict[str, str]:
    """The data versions of its unpartitioned parents."""
    found = {each.name: plan.commits(each, partition) for each in plan.pipeline.upstream[stage] if not each.grain.value}
    return {name: digest(commits[0].paths[0]) for name, commits in found.items() if commits}
