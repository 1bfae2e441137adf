"""What the UI shows of an asset and of each materialization. Crawled text goes into tables, never into Markdown."""

from typing import Any

import dagster as dg

from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.samples import samples_of
from datapipe_assets.commit.stage import DOCUMENT_COLUMNS, Stage
from datapipe_assets.commit.tally import count_of, largest
from datapipe_assets.fates import KEPT
from datapipe_assets.graph.histogram_image import histogram_markdown

_TOP = 12


def column_metadata(stage: Stage) -> dict[str, Any]:
    columns = [dg.TableColumn(name, str(column.dtype), column.description) for name, column in stage.columns.items()]
    lineage = {
        name: [dg.TableColumnDep(dg.AssetKey(asset), each) for asset, names in sources.items() for each in names]
        for name, column in stage.columns.items()
        if (sources := column.made_from or _carried_over(stage, name))
    }
    return {"dagster/column_schema": dg.TableSchema(columns), "dagster/column_lineage": dg.TableColumnLineage(lineage)}


def partition_metadata(plan: Plan, stage: Stage, manifest: Manifest, reused: bool) -> dict[str, Any]:
    tally = manifest.tally
    rows = count_of(tally, "documents", "out") or count_of(tally, "rows")
    metadata: dict[str, Any] = {"dagster/row_count": int(rows)}
    if stage.per_document:
        metadata["documents_in"] = int(count_of(tally, "documents", "in"))
        metadata["documents_kept"] = int(count_of(tally, "fates", KEPT))
        metadata["top_reasons"] = _table([{"reason": key, "documents": n} for key, n in largest(tally, "fates", _TOP)])
        metadata["samples"] = _table(samples_of(plan, stage, manifest))
        metadata["documents_per_cpu_second"] = round(rows / max(manifest.cpu_seconds, 0.01))
    for histogram in stage.histograms:
        markdown = histogram_markdown(histogram, histogram.counts(tally), histogram.threshold(plan.recipe))
        metadata[f"{histogram.column}_histogram"] = dg.MetadataValue.md(markdown)
    for name in tally:
        if name not in ("documents", "fates", "rows") and ":" not in name:
            metadata[name] = dg.MetadataValue.json(dict(largest(tally, name, 2 * _TOP)))
    metadata |= {name: _shown(value) for name, value in manifest.notes.items() if not name.startswith("_")}
    metadata["models"] = _table([{"model": name, "sha256": sha256} for name, sha256 in manifest.models.items()])
    metadata |= {"cpu_seconds": round(manifest.cpu_seconds, 2), "reused": reused}
    return {name: value for name, value in metadata.items() if value is not None}


def _carried_over(stage: Stage, column: str) -> dict[str, list[str]]:
    return {each.name: [column] for each in stage.inputs if each.per_document and column in DOCUMENT_COLUMNS}


def _shown(note: Any) -> dg.MetadataValue | None:
    if isinstance(note, list) and all(isinstance(row, dict) for row in note):
        return _table(note)
    if isinstance(note, str):
        return dg.MetadataValue.url(note) if note.startswith("file://") else dg.MetadataValue.text(note)
    return dg.MetadataValue.json(note if isinstance(note, list | dict) else [note])


def _table(rows: list[dict[str, Any]]) -> dg.MetadataValue | None:
    if not rows:
        return None
    schema = dg.TableSchema([dg.TableColumn(name) for name in rows[0]])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], schema)
