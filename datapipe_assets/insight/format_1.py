"""Shows a home that was stored in format 1 as it was last built, until a run has brought it up to date."""

import json
from typing import Any

import polars as pl

from datapipe_assets.commit.catalog import Entry
from datapipe_assets.commit.chunks import type_text
from datapipe_assets.commit.manifest import Manifest, folder_of, scope_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.object_store import ObjectStore

_MIXTURE_COLUMNS = ("duplicate_of", "group", "split")
_SHOWN_WHOLE = ("packed_dataset", "dataset_report")


class Format1Plan(Plan):
    """Its fingerprints cannot be worked out any more, so each partition's newest manifest stands for it."""

    is_outdated = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._newest: dict[str, dict[str, Any] | None] = {}

    @staticmethod
    def is_needed(store: ObjectStore, crawl: str) -> bool:
        return bool(store.list(f"{scope_of('manifests', crawl)}/crawl_manifest"))

    def entry(self, stage: Stage, partition: Partition) -> Entry | None:
        stored = self._stored(stage, partition)
        if stored is None:
            return None
        manifest = self._converted(stage, partition, stored)
        return self.catalog.remember(manifest)

    def _stored(self, stage: Stage, partition: Partition) -> dict[str, Any] | None:
        """Format 1 wrote every later manifest anew after a change, so one that is older than the first is outdated."""
        folder = folder_of("manifests", stage.name, Partition() if stage.name == "mixture" else partition)
        if folder not in self._newest:
            found = [json.loads(self.store.get(path)) for path in self.store.list(folder)]
            self._newest[folder] = max(found, key=lambda each: each["finished"], default=None)
        stored, earlier = self._newest[folder], self.pipeline.document_stages
        if stored and stage.per_document:
            before = (self._stored(each, partition) for each in reversed(earlier[: earlier.index(stage)]))
            if (previous := next(filter(None, before), None)) and previous["finished"] > stored["finished"]:
                return None
        is_shown = stored and (stage.per_document or stage.name in _SHOWN_WHOLE or _has_failed(stored))
        return stored if is_shown else None

    def _converted(self, stage: Stage, partition: Partition, stored: dict[str, Any]) -> Manifest:
        tally, files, prefix = stored["tally"], stored["files"], f"chunks/{partition.crawl}/"
        tables = {name.removeprefix(prefix): file for name, file in files.items() if name.startswith(prefix)}
        summary: dict[str, Any] = {
            "received": sum(tally.get("fates", {}).values()),
            "fates": tally.get("fates", {}),
            "by_language": {name[6:]: fates for name, fates in tally.items() if name.startswith("fates:")},
            "histograms": {name[10:]: bins for name, bins in tally.items() if name.startswith("histogram:")},
        }
        extra_columns = {}
        if stage.name == "mixture":  # It had one partition, with the tables of all shards.
            first = self._stored(self.pipeline.document_stages[0], partition) or {"files": {}}
            tables = {name: file for name, file in tables.items() if prefix + name in first["files"]}
            summary = summary if partition == self.partitions(stage)[0] else {}
            extra_columns = dict.fromkeys(_MIXTURE_COLUMNS, type_text(pl.String()))
        elif stage.name in _SHOWN_WHOLE and files:
            summary = {
                "folder": next(iter(files.values()))["path"].rpartition("/")[0],
                "crawls": stored["notes"].get("crawls", []),
            }
        error = stored["error"] and {"passed": False, "message": stored["error"]}
        changed = {
            "format": 2,
            "partition": partition,
            "summary": summary,
            "error": error,
            "extra_columns": extra_columns,
        }
        return Manifest.model_validate(stored | changed | {"tables": tables, "files": {} if tables else files})


def _has_failed(stored: dict[str, Any]) -> bool:
    return bool(stored["error"]) or not all(verdict["passed"] for verdict in stored["verdicts"].values())
