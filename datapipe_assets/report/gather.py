"""Gathers what the report says: the status's own figures, and a few samples from the tables."""

from collections.abc import Sequence

import polars as pl
import tomli_w

from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.summary import largest
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.shown import with_text
from datapipe_assets.insight.status import status_of
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.report.facts import Distribution, Facts, Rows
from datapipe_assets.resources.input_files import shown
from datapipe_assets.text.urls import host_of

_CHUNKS_SEEN, _SAMPLES, _DOMAINS = 50, 4, 15


def published_recipe(recipe: Recipe) -> str:
    """Without what bears only on where the input lay and how the work was started."""
    left_out = {"automation": True, "slurm": True, "sources": True, "steps": {"__all__": {"relative_to"}}}
    return tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True, exclude=left_out))  # type: ignore[arg-type]


def gather_facts(plan: Plan, version: Version) -> Facts:
    status, records, stages = status_of(plan), Records(plan), plan.pipeline.stages
    chunks = records.chunks[:: len(records.chunks) // _CHUNKS_SEEN + 1]
    seen = records.journeys(chunks, ["id", "url", "language"]).collect()
    hosts = (
        seen.filter(fate=KEPT).select(domain=host_of(pl.col("url"))).drop_nulls().group_by("domain").len("documents")
    )
    reasons: Rows = [
        {"reason": key, "stage": each.name, "documents": n} for each in status.stages for key, n in each.reasons.items()
    ]
    detected = {name: sum(fates.values()) for name, fates in plan.summary(language_tagged).by_language.items()}
    kept = plan.summary(mixture).by_language
    models = {
        name: sha256
        for stage in stages[:-1]
        for each in plan.manifests(stage)[:1]
        for name, sha256 in each.models.items()
    }
    files = {
        name: file
        for stage in (packed_shards, packed_dataset)
        for each in plan.manifests(stage)
        for name, file in each.files.items()
    }
    return Facts(
        description=version.description,
        folder=version.address,
        recipe_toml=published_recipe(plan.recipe),
        funnel=[
            {"stage": each.name, "in": each.rows_in, "kept": each.kept, "dropped": each.rows_in - each.kept}
            for each in status.stages
            if each.rows_in
        ],
        reasons=sorted(reasons, key=lambda row: -row["documents"]),
        languages=[
            {"language": name, "detected": n, "kept": kept.get(name, {}).get(KEPT, 0)}
            for name, n in largest(detected).items()
        ],
        domains=hosts.sort("documents", "domain", descending=[True, False]).head(_DOMAINS).to_dicts(),
        distributions=[each for stage in stages for each in _distributions(plan, stage)],
        drift=[
            {"crawl": name, **dict(each)} for name in plan.members for each in plan.summary(crawl_drift, name).distances
        ],
        gates=[dict(gate) for gate in status.gates],
        samples=_samples(chunks, seen),
        sources=[
            {
                "crawl": crawl.name,
                "kind": crawl.kind,
                "from": shown(plan.register[crawl.name].location),
                "state": crawl.state,
                "records": crawl.records,
                "after_filters": plan.summary(scrubbed, crawl.name).kept,
            }
            for crawl in status.crawls
        ],
        excluded=[
            {"crawl": name, "file": file}
            for name in plan.members
            for file in plan.summary(crawl_manifest, name).excluded
        ],
        models=[{"model": shown(name), "sha256": sha256} for name, sha256 in models.items()],
        files=[{"file": name, "bytes": file.size, "sha256": file.sha256} for name, file in sorted(files.items())],
    )


def _distributions(plan: Plan, stage: Stage) -> list[Distribution]:
    histograms = plan.summary(stage).histograms if stage.histograms else {}
    return [
        Distribution(
            f"{stage.name}: {each.column}", each.edges.tolist(), each.heights(histograms), each.threshold(plan.recipe)
        )
        for each in stage.histograms
        if histograms.get(each.column)
    ]


def _samples(chunks: Sequence[Chunk], seen: pl.DataFrame) -> dict[str, Rows]:
    # Taken in order of chunk, so that few tables of text are opened; but from each crawl and language for what is kept.
    group = pl.when(pl.col("fate") == KEPT).then(pl.col("crawl") + pl.col("language").fill_null("")).otherwise("fate")
    picked = seen.filter(pl.int_range(pl.len()).over(group) < _SAMPLES).filter(
        pl.int_range(pl.len()).over("fate") < 10 * _SAMPLES
    )
    samples: dict[str, Rows] = {KEPT: []}
    for (number,), rows in picked.group_by("chunk", maintain_order=True):
        for row in with_text(chunks[number], rows, 400).to_dicts():
            samples.setdefault(row["fate"], []).append(row)
    return dict(sorted(samples.items(), key=lambda item: (item[0] != KEPT, item[0])))
