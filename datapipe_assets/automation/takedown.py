"""A takedown is recorded, carried through the stages by an ordinary run, and then purged from what that superseded."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg
import polars as pl

from datapipe_assets.assets.extracted import extracted, screen_of
from datapipe_assets.automation.garbage import Objects, objects_in, remove, superseded
from datapipe_assets.commit.journeys import all_chunks
from datapipe_assets.commit.manifest import folder_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.takedowns import Removed, Takedown
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.diff import documents_in, stored_versions
from datapipe_assets.insight.ledger import Place, describe, find_by_id, find_by_url, matches_of, mates_of
from datapipe_assets.stages.screen import TAKEN_DOWN, text_mark
from datapipe_assets.text.urls import split_url


def plan_takedown(plan: Plan, targets: Sequence[str]) -> Takedown:
    """The named documents and the whole of their clusters: a copy that stayed would become the survivor."""
    for target in targets:
        host, path = split_url(target)
        if not host or " " in host or not (path or "." in host or "://" in target):
            raise DatapipeError(
                f"{target!r} is no URL or domain. Write it like example.com or https://example.com/page."
            )
    chunks = all_chunks(plan)
    named = find_by_url(chunks, targets)
    found: dict[tuple[int, int], tuple[Place, dict[str, Any]]] = {}
    new = named
    while new := list({(id(p.chunk), p.row): p for p in new if (id(p.chunk), p.row) not in found}.values()):
        rows = describe(new, ["id", "url", "file", "offset"])
        found |= {(id(place.chunk), place.row): (place, row) for place, row in zip(new, rows, strict=True)}
        survivors = [row["duplicate_of"] for row in rows if row["duplicate_of"]]
        new = find_by_id(chunks, survivors) + matches_of(chunks, [row["id"] for row in rows]) + mates_of(chunks, new)
    removed = []
    for number, (place, row) in enumerate(found.values()):
        text = plan.files.read_again(place.chunk.files[extracted], ("text",))["text"][place.row]
        origin = {key: row[key] for key in ("id", "url", "crawl", "offset")}
        because = "named" if number < len(named) else "duplicate"
        fields = {
            "file": plan.crawl(row["crawl"]).location_of(row["file"]),
            "text_mark": text and text_mark(text),
            "because": because,
        }
        removed.append(Removed.model_validate(origin | fields))
    return Takedown(time=datetime.now(UTC), targets=tuple(targets), documents=tuple(removed))


def versions_holding(plan: Plan, takedown: Takedown) -> list[str]:
    ids = [document.id for document in takedown.documents]
    holding = (version for version in stored_versions(plan) if documents_in(plan, version)["id"].is_in(ids).any())
    return [plan.store.address(version.folder) for version in holding]


def purge(plan: Plan, instance: dg.DagsterInstance) -> int:
    """Removes every stored table, report and UI sample that may still hold taken-down text. Returns their bytes."""
    doomed: Objects = {}
    for stage in (stage for stage in plan.stages if stage.name != "packed_dataset"):
        for partition in plan.partitions(stage):
            data = folder_of("data", stage.name, partition)
            if (manifest := plan.manifest(stage, partition)) and plan.files.intact(manifest):
                doomed |= superseded(plan, stage, manifest)
            elif stage is extracted:  # Its input may be gone, so the files that are clean are spared.
                doomed |= {path: size for path, size in objects_in(plan, data).items() if _holds_any(plan, path)}
            elif not stage.frozen:
                doomed |= (
                    objects_in(plan, data, folder_of("manifests", stage.name, partition))
                    if not plan.has_failed(stage, partition)
                    else objects_in(plan, data)
                )
    current = {file.path for each in plan.manifests(plan.stage("dataset_report")) for file in each.files.values()}
    doomed |= {
        path: size
        for path, size in objects_in(plan, "reports").items()
        if path.endswith(".html") and path not in current
    }
    remove(plan, doomed)
    for run_id in _runs_showing(plan, instance):
        instance.delete_run(run_id)
    return sum(doomed.values())


def _holds_any(plan: Plan, path: str) -> bool:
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
    return sample.rpartition(" ")[2] in ids and not sample.lstrip().startswith("—")
