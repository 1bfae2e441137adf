"""What the UI shows of an asset. It never holds a document's text or URL, which a takedown could not remove."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import dagster as dg

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.commit.chunks import type_from
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.summary import Counts, largest
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.histogram_image import histogram_markdown

PAGES_VARIABLE = "DATAPIPE_PAGES_URL"
Metadata = dict[str, Any]

_MOST_ROWS = 20


def description_of(stage: Stage) -> str:
    """With the meaning of each figure in its metadata."""
    fields = stage.summary.model_fields
    own = [name for name in fields if name not in (*Counts.model_fields, "folder") and fields[name].description]
    meanings = [f"- `{name}`: {fields[name].description}" for name in own]
    return "\n".join([stage.description, "", *meanings]).strip()


def definition_metadata(pipeline: Pipeline, stage: Stage) -> Metadata:
    read = {
        (provider.name, column)
        for need in pipeline.needs[stage]
        for provider in pipeline.providers(stage, need)
        if (column := need.rpartition(".")[2]) in provider.all_columns or provider.is_open
    }
    sources = [dg.TableColumnDep(dg.AssetKey(asset), column) for asset, column in sorted(read)]
    lineage = {name: sources for name, column in stage.columns.items() if sources and not column.internal}
    links = _link("corpus_report", "/")
    if stage.per_document:
        links |= _link("browse_documents", "/documents", stage=stage.name)
    if stage.histograms and stage.per_document:
        links |= _link("try_a_threshold", "/threshold", stage=stage.name)
    if not stage.grain.value:
        links |= _link("take_documents_down", "/takedown")
    return {"dagster/column_schema": _schema(stage), "dagster/column_lineage": dg.TableColumnLineage(lineage), **links}


def partition_metadata(plan: Plan, stage: Stage, manifest: Manifest) -> Metadata:
    metadata, (crawl, shard, _) = summary_metadata(plan, stage, manifest.summary), manifest.partition
    if stage is extracted:
        batches = plan.register[crawl or ""].batches_of(shard or 0, plan.external(stage, manifest.partition).excluded)
        files = dict.fromkeys(part.file for parts in batches.values() for part in parts if not part.unread)
        metadata["input_files"] = _shown("file", list(files))
    if stage.per_document:
        metadata |= _link("browse_this_crawl", "/documents", crawl=crawl, stage=stage.name)
    if manifest.extra_columns:
        metadata["dagster/column_schema"] = _schema(stage, manifest.extra_columns)
    if manifest.models:
        metadata["models"] = _table([{"model": name, "sha256": each} for name, each in manifest.models.items()])
    return metadata | {"cpu_seconds": round(manifest.cpu_seconds, 2)}


def summary_metadata(plan: Plan, stage: Stage, summary: Mapping[str, Any]) -> Metadata:
    metadata: Metadata = {}
    if stage.per_document:
        counts = Counts.model_validate(summary)
        metadata = {"documents_in": counts.received, "documents_kept": counts.kept}
        summary = {"dropped": largest(counts.fates), "edited": largest(counts.edits), **summary}
        for histogram in stage.histograms:
            heights, threshold = histogram.heights(counts.histograms), histogram.threshold(plan.recipe)
            image = histogram_markdown(histogram, heights, threshold)
            metadata[f"{histogram.column}_histogram"] = dg.MetadataValue.md(image)
    for name, value in summary.items():
        if name == "folder":
            metadata[name] = dg.MetadataValue.path(plan.store.address(value))
        elif name not in ("received", "written", "fates", "edits") and (shown := _shown(name, value)) is not None:
            metadata[name] = shown
    if stage is packed_dataset:
        metadata["held_crawls"] = ", ".join(plan.held) or "none"
    return metadata


def how_to_add(corpus: Corpus, crawl: str) -> str:
    folder = f"{corpus.home.landing(corpus.recipe)}/{crawl}/"
    return f"The partition `{crawl}` has no files. To make it a crawl, put them in `{folder}`."


def _shown(name: str, value: Any) -> Any:
    """A figure as it is, and a collection as a table. None for a stage's working data, such as counts by number."""
    if isinstance(value, bool | str | float):
        return None if value == "" else value
    if isinstance(value, int):
        return value if abs(value) < 2**53 else None
    if isinstance(value, list) and value and isinstance(value[0], str):
        return _table([{name: each} for each in value])
    if isinstance(value, list):
        return _table([each for each in value if isinstance(each, dict)])
    figures = dict(_flattened(value)) if isinstance(value, dict) and name != "stages" else {}
    ordered = sorted(figures.items(), key=lambda each: -each[1])
    rest = sum(figure for _, figure in ordered[_MOST_ROWS:])
    return _table([{name: key, "value": figure} for key, figure in ordered], rest)


def _flattened(figures: Mapping[str, Any], prefix: str = "") -> list[tuple[str, float]]:
    found = []
    for key, value in figures.items():
        if isinstance(value, dict):
            found += _flattened(value, f"{prefix}{key}: ")
        elif isinstance(value, int | float) and not key.isdecimal():
            found.append((prefix + key, round(value, 4)))
    return found


def _table(rows: Sequence[dict[str, Any]], rest: float | None = None) -> dg.MetadataValue | None:
    """The rows beyond the first few are counted in a last one, whose figure is `rest`."""
    if not rows:
        return None
    shown, (first, *others) = list(rows[:_MOST_ROWS]), rows[0]
    if more := len(rows) - len(shown):
        shown.append({first: f"and {more:,} more", **dict.fromkeys(others, rest)})
    cells = ({key: str(each) if isinstance(each, dict | list) else each for key, each in row.items()} for row in shown)
    return dg.MetadataValue.table(list(map(dg.TableRecord, cells)), dg.TableSchema(list(map(dg.TableColumn, rows[0]))))


def _schema(stage: Stage, extra_columns: Mapping[str, str] | None = None) -> dg.TableSchema:
    declared = {name: column for name, column in stage.all_columns.items() if not column.internal}
    columns = [dg.TableColumn(name, str(column.dtype), column.description) for name, column in declared.items()]
    columns += [dg.TableColumn(name, str(type_from(each))) for name, each in (extra_columns or {}).items()]
    return dg.TableSchema(columns)


def _link(label: str, path: str, **query: str | None) -> Metadata:
    """To the data lead's pages, if they are being served."""
    base = os.environ.get(PAGES_VARIABLE, "").rstrip("/")
    return {label: dg.MetadataValue.url(f"{base}{path}?{urlencode(query)}".removesuffix("?"))} if base else {}
