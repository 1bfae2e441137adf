"""After a takedown's run, removes every stored table, report and piece of history that may still hold its text."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.support import takedowns
from datapipe_assets.commit.manifest import load_record, save_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.corpus import Corpus
from datapipe_assets.insight.dataset import Version, stored_versions
from datapipe_assets.insight.records import Records
from datapipe_assets.maintenance import garbage
from datapipe_assets.stages.screen import TAKEN_DOWN

PURGES = "purges"

_INQUIRY_JOBS = ("explain", "preview", "takedown")


class Purge(BaseModel, frozen=True):
    """What a finished takedown came to."""

    format: Literal[2] = 2
    records: int
    """In the home that are taken down, by this takedown or any other."""
    bytes_removed: int
    versions_removed: list[str]
    versions_holding: list[str]
    """Older dataset versions that still hold some of them."""


def unpurged(plan: Plan) -> list[str]:
    """The names of the takedowns that are still to be purged."""
    names = [Path(path).name for path in plan.register.paths_in(takedowns.FOLDER)]
    return [name for name in names if f"{PURGES}/{name}" not in plan.register.paths_in(PURGES)]


def purge_of(plan: Plan, name: str) -> Purge | None:
    return load_record(plan.store, f"{PURGES}/{name}", Purge)


def versions_holding(plan: Plan, ids: Collection[str]) -> list[Version]:
    wanted = pl.Series(list(ids), dtype=pl.String).implode()
    return [
        each
        for each in stored_versions(plan)
        if ids and any(rows["id"].is_in(wanted).any() for rows in each.all_sequences())
    ]


def purge(corpus: Corpus, instance: Any = None) -> None:
    """`instance` is Dagster's, if it is not the home's own."""
    plan = corpus.plan()
    paths, names = tuple(plan.register.paths_in(takedowns.FOLDER)), unpurged(plan)
    taken_down, recorded = (
        takedowns.taken_down(plan.store, paths),
        [takedowns.load_takedown(plan.store, path) for path in paths],
    )
    current = Records(plan).find(extracted, (pl.col("fate") == TAKEN_DOWN) & pl.col("id").is_not_null())
    ids = {row["id"] for row in current.values()} | {document.id for each in recorded for document in each.documents}
    doomed, needed = garbage.unfinished_versions(plan), garbage.current_files(plan)
    superseded = garbage.unreferenced(plan) if ids else {}
    for path, size in superseded.items():
        if garbage.stage_of(path) != extracted.name:
            doomed[path] = size
        elif garbage.is_extracted_table(path):  # Its input may be gone, so the tables that are clean are spared.
            table = pl.read_parquet(plan.store.get(path), columns=["id", "url", "text"]).drop_nulls("text")
            if found := table["id"].filter(taken_down.covers(table)).to_list():
                doomed[path] = size
                ids.update(found)
    if ids:
        reports = garbage.objects_in(plan, "reports", "indexes")
        doomed |= {path: size for path, size in reports.items() if path not in needed and not path.endswith(".md")}
    holding, removed = versions_holding(plan, ids), []
    if any(each.remove_versions for each in recorded if each.name in names):
        holding, removed = [], holding
        for version in removed:
            doomed |= garbage.objects_in(plan, version.folder, f"reports/{version.name}")
    garbage.remove(plan, doomed)
    if ids:
        _clear_history(corpus, instance, ids)
    result = Purge(
        records=len(current),
        bytes_removed=sum(doomed.values()),
        versions_removed=[version.name for version in removed],
        versions_holding=[version.name for version in holding],
    )
    for name in names:
        save_record(plan.store, f"{PURGES}/{name}", result)


def _clear_history(corpus: Corpus, instance: Any, ids: set[str]) -> None:
    """Dagster is given no document's text. But a history from format 1 holds samples, and the answers of inquiries."""
    history = corpus.home.dagster_folder / "history"
    if instance is None and not history.exists():
        return
    import dagster as dg

    opened = instance or dg.DagsterInstance.from_config(str(corpus.home.dagster_folder))
    runs = {run.run_id for job in _INQUIRY_JOBS for run in opened.get_runs(dg.RunsFilter(job_name=job))}
    for stage in corpus.pipeline.document_stages:
        page = None
        while page is None or page.has_more:
            page = opened.fetch_materializations(dg.AssetKey(stage.name), 1000, page.cursor if page else None)
            for record in page.records:
                samples = record.asset_materialization and record.asset_materialization.metadata.get("samples")
                rows = samples.records if isinstance(samples, dg.TableMetadataValue) else []
                if any(str(row.data["document"])[-32:] in ids for row in rows):
                    runs.add(record.run_id)
    for run_id in runs:
        opened.delete_run(run_id)
    if runs:
        # Each asset's row keeps a copy of its last materialization.
        opened.wipe_assets([dg.AssetKey(stage.name) for stage in corpus.pipeline.document_stages])
    if instance is None:
        opened.dispose()
    for database in history.rglob("*.db"):
        if runs and database.stem in {*runs, "index", "runs"}:  # SQLite leaves deleted rows in its free pages.
            with closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as connection:
                connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
