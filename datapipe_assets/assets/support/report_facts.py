"""Gathers what the report says from the manifests, and a few samples from the tables."""

import json
from collections.abc import Sequence

import polars as pl
import tomli_w

from datapipe_assets.commit.chunks import Chunk, chunks_of
from datapipe_assets.commit.journeys import journeys
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.samples import with_text
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.tally import Tally, add_up, count_of, largest
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.loader.index import DESCRIPTION_FILE
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.report.facts import Distribution, Facts, Rows
from datapipe_assets.text.urls import host_of

_CHUNKS_SEEN, _SAMPLES, _DOMAINS = 200, 4, 15


def published_recipe(recipe: Recipe) -> str:
    """Without what bears only on where the input lay and how the work was started."""
    return tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True, exclude={"automation", "sources"}))


def gather_facts(work: Work) -> Facts:
    plan = work.plan
    commits = {stage: plan.require(stage, Partition()) for stage in plan.stages if stage is not work.stage}
    by_name = {stage.name: manifests for stage, manifests in commits.items()}
    tallies = {stage.name: add_up(each.tally for each in manifests) for stage, manifests in commits.items()}
    fates = {stage.name: tallies[stage.name] for stage in commits if stage.per_document}
    (dataset,) = by_name["packed_dataset"]
    chunks = chunks_of(plan, commits)
    chunks = chunks[:: len(chunks) // _CHUNKS_SEEN + 1]
    seen = journeys(chunks, ["id", "url", "language"]).collect()
    hosts = (
        seen.filter(fate=KEPT).select(domain=host_of(pl.col("url"))).drop_nulls().group_by("domain").len("documents")
    )
    reasons: Rows = [
        {"reason": key, "stage": name, "documents": n}
        for name, each in fates.items()
        for key, n in largest(each, "fates")
    ]
    models = {name: sha256 for manifests in commits.values() for name, sha256 in manifests[0].models.items()}
    files = {name: file for each in [*by_name["packed_shards"], dataset] for name, file in each.files.items()}
    return Facts(
        description=json.loads(work.read_bytes(dataset.files[DESCRIPTION_FILE])),
        folder=dataset.notes["folder"],
        recipe_toml=published_recipe(work.recipe),
        funnel=[_step(name, tally) for name, tally in fates.items()],
        reasons=sorted(reasons, key=lambda row: -row["documents"]),
        languages=[
            {"language": language, "detected": count, "kept": count_of(tallies["scrubbed"], f"fates:{language}", KEPT)}
            for language, count in largest(tallies["language_tagged"], "languages_in")
        ],
        domains=hosts.sort("documents", "domain", descending=[True, False]).head(_DOMAINS).to_dicts(),
        distributions=[each for stage in commits for each in _distributions(stage, tallies[stage.name], work.recipe)],
        drift=[{"crawl": each.crawl, **row} for each in by_name["crawl_drift"] for row in each.notes["drift"]],
        gates=[_gate(stage, gate.name, manifests) for stage, manifests in commits.items() for gate in stage.gates],
        samples=_samples(chunks, seen),
        sources=[_source(work, name, by_name) for name in plan.members],
        excluded=[
            {"crawl": each.crawl, "file": file}
            for each in by_name["crawl_manifest"]
            for file in each.notes.get("excluded", ())
        ],
        models=[{"model": shown(name), "sha256": sha256} for name, sha256 in models.items()],
        files=[{"file": name, "bytes": file.size, "sha256": file.sha256} for name, file in sorted(files.items())],
    )


def _step(name: str, tally: Tally) -> dict[str, object]:
    came_in, kept = count_of(tally, "fates"), count_of(tally, "fates", KEPT)
    return {"stage": name, "in": came_in, "kept": kept, "dropped": came_in - kept}


def _distributions(stage: Stage, tally: Tally, recipe: Recipe) -> list[Distribution]:
    return [
        Distribution(f"{stage.name}: {each.column}", each.edges.tolist(), each.counts(tally), each.threshold(recipe))
        for each in stage.histograms
        if any(each.counts(tally))
    ]


def _gate(stage: Stage, name: str, manifests: Sequence[Manifest]) -> dict[str, object]:
    verdicts = [manifest.verdicts[name] for manifest in manifests if name in manifest.verdicts]
    passed = f"{sum(verdict.passed for verdict in verdicts)} of {len(verdicts)}"
    return {
        "stage": stage.name,
        "gate": name,
        "passed": passed,
        "first_verdict": verdicts[0].message if verdicts else "",
    }


def _source(work: Work, name: str, commits: dict[str, list[Manifest]]) -> dict[str, object]:
    crawl = work.plan.crawl(name)
    read, scrubbed = (
        add_up(each.tally for each in commits[stage] if each.crawl == name) for stage in ("extracted", "scrubbed")
    )
    counts = {"records": count_of(read, "fates"), "after_filters": count_of(scrubbed, "fates", KEPT)}
    return {"crawl": name, "kind": crawl.kind, "from": shown(crawl.location), **counts}


def _samples(chunks: Sequence[Chunk], seen: pl.DataFrame) -> dict[str, Rows]:
    # Taken in order of chunk, so that few tables of text are opened; but from each crawl and language for what is kept.
    crawl = pl.col("chunk").replace_strict(range(len(chunks)), [chunk.crawl for chunk in chunks])
    group = pl.when(pl.col("fate") == KEPT).then(crawl + pl.col("language").fill_null("")).otherwise("fate")
    picked = seen.filter(pl.int_range(pl.len()).over(group) < _SAMPLES).filter(
        pl.int_range(pl.len()).over("fate") < 10 * _SAMPLES
    )
    samples: dict[str, Rows] = {KEPT: []}
    for (number,), rows in picked.group_by("chunk", maintain_order=True):
        for row in with_text(chunks[number], rows, 400).to_dicts():
            samples.setdefault(row["fate"], []).append(row)
    return dict(sorted(samples.items(), key=lambda item: (item[0] != KEPT, item[0])))
