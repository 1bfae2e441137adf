"""After a takedown's run, removes every stored table, report and UI sample that may still hold its text."""

import dagster as dg
import polars as pl

from datapipe_assets.assets.extracted import extracted, screen_of
from datapipe_assets.automation.garbage import Objects, objects_in, remove, superseded
from datapipe_assets.commit.manifest import folder_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.stages.screen import TAKEN_DOWN


def purge(plan: Plan, instance: dg.DagsterInstance) -> int:
    """Returns the bytes removed from the store."""
    current = {file.path for each in plan.manifests(plan.stage("dataset_report")) for file in each.files.values()}
    reports = objects_in(plan, "reports")
    doomed = {path: size for path, size in reports.items() if path.endswith(".html") and path not in current}
    for stage in (stage for stage in plan.stages if not stage.frozen):
        for partition in plan.partitions(stage):
            doomed |= _suspects(plan, stage, partition)
    remove(plan, doomed)
    for run_id in _runs_showing(plan, instance):
        instance.delete_run(run_id)
    return sum(doomed.values())


def _suspects(plan: Plan, stage: Stage, partition: Partition) -> Objects:
    if (manifest := plan.manifest(stage, partition)) and plan.files.intact(manifest):
        return superseded(plan, stage, manifest)
    files = objects_in(plan, folder_of("data", stage.name, partition))
    if stage is extracted:  # Its input may be gone, so the files that are clean are spared.
        return {path: size for path, size in files.items() if _holds_taken_down(plan, path)}
    return files


def _holds_taken_down(plan: Plan, path: str) -> bool:
    table = pl.read_parquet(plan.store.get(path)).filter(pl.col("text").is_not_null())
    return bool((screen_of(plan).apply(table)["fate"] == TAKEN_DOWN).any())


def _runs_showing(plan: Plan, instance: dg.DagsterInstance) -> set[str]:
    ids, runs = {gone.id for takedown in plan.takedowns for gone in takedown.documents}, set()
    for stage in (stage for stage in plan.stages if stage.per_document):
        page = None
        while page is None or page.has_more:
            page = instance.fetch_materializations(dg.AssetKey(stage.name), 1000, page.cursor if page else None)
            for record in page.records:
                samples = record.asset_materialization and record.asset_materialization.metadata.get("samples")
                rows = [row.data for row in samples.records] if isinstance(samples, dg.TableMetadataValue) else []
                runs |= {record.run_id for row in rows if _shows(str(row["document"]), ids)}
    return runs


def _shows(sample: str, ids: set[str]) -> bool:
    """A sample is the text, if there is any, then a dash, the URL and the id."""
    return sample.rpartition(" ")[2] in ids and not sample.startswith(" —")
