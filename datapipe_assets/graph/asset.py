"""Makes a stage into an asset whose checks are its gates."""

from collections.abc import Iterator
from functools import cache

import dagster as dg

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.files import DamagedFile
from datapipe_assets.commit.plan import resource_key
from datapipe_assets.commit.protocol import commit
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.metadata import column_metadata, partition_metadata
from datapipe_assets.graph.planning import PLAN_RESOURCES, plan_from
from datapipe_assets.partitions.definitions import definition, from_key, mapping
from datapipe_assets.partitions.partition import Layout
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.errors import ResourceError

SOURCES = [
    dg.AssetSpec("web_archives", group_name="sources", description="WARC, ARC, WET and WACZ files from any crawler."),
    dg.AssetSpec("other_sources", group_name="sources", description="Tables of rows, documents and code trees."),
]
FINAL = "datapipe/final"
"""Tags a failed run that would fail in the same way again."""
DAMAGED = "datapipe/damaged_input"


def as_asset(stage: Stage, layout: Layout, recipe: Recipe) -> dg.AssetsDefinition:
    partitions = definition(stage.grain, layout)
    inputs = [dg.AssetDep(each.name, partition_mapping=mapping(each.grain, stage.grain)) for each in _nearest(stage)]
    checks = [
        dg.AssetCheckSpec(
            gate.name, asset=stage.name, description=gate.description, blocking=True, partitions_def=partitions
        )
        for gate in stage.gates
    ]

    @dg.asset(
        name=stage.name,
        description=stage.description,
        group_name=stage.group,
        deps=inputs or SOURCES,
        partitions_def=partitions,
        check_specs=checks,
        code_version=_code_version(stage, recipe),
        metadata=column_metadata(stage),
        required_resource_keys={*PLAN_RESOURCES, *map(resource_key, stage.models)},
        output_required=False,
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.AssetCheckResult | dg.MaterializeResult]:
        try:
            yield from _materialize(context, stage)
        except (DatapipeError, ResourceError) as error:
            if isinstance(error, DatapipeError):
                context.instance.add_run_tags(context.run.run_id, _final_tags(isinstance(error, DamagedFile)))
            raise dg.Failure(str(error), allow_retries=isinstance(error, ResourceError)) from None

    return asset


def _materialize(
    context: dg.AssetExecutionContext, stage: Stage
) -> Iterator[dg.AssetCheckResult | dg.MaterializeResult]:
    plan = plan_from(context.resources)
    partition = from_key(stage.grain, context.partition_key if stage.grain.value else None)
    manifest, reused = commit(plan, stage, partition)
    checks = [
        dg.AssetCheckResult(check_name=name, passed=verdict.passed, description=verdict.message)
        for name, verdict in manifest.verdicts.items()
    ]
    if manifest.problems:
        # Dagster stops the step at the first failed check, so the run is tagged before any is reported.
        context.instance.add_run_tags(context.run.run_id, _final_tags(False))
        yield from sorted(checks, key=lambda check: not check.passed)
        raise dg.Failure(" ".join(manifest.problems), allow_retries=False)
    yield dg.MaterializeResult(
        metadata=partition_metadata(plan, stage, manifest, reused),
        data_version=dg.DataVersion(manifest.fingerprint),
        check_results=checks,
    )


def _nearest(stage: Stage) -> list[Stage]:
    """The inputs that do not come by way of another one, which keeps the graph readable."""
    implied = {ancestor for each in stage.inputs for ancestor in _ancestors(each)}
    nearest = [each for each in stage.inputs if each not in implied]
    if stage.grain.value and nearest and not any(each.grain.value for each in nearest):
        # A backfill reaches a partitioned asset only by way of partitioned ones.
        per_crawl = (each for each in implied if each.grain.per_crawl)
        nearest.append(max(per_crawl, key=lambda each: (len(_ancestors(each)), each.name)))
    return nearest


@cache
def _ancestors(stage: Stage) -> set[Stage]:
    return set() if stage.frozen else {found for each in stage.inputs for found in (each, *_ancestors(each))}


def _final_tags(damaged: bool) -> dict[str, str]:
    return {FINAL: "true", "dagster/max_retries": "0", **({DAMAGED: "true"} if damaged else {})}


def _code_version(stage: Stage, recipe: Recipe) -> str:
    """Dagster's staleness is not transitive, so this covers the stages upstream too."""
    versions: dict[Stage, str] = {}

    def version(of: Stage) -> str:
        if of not in versions:
            versions[of] = digest(of.version, of.settings(recipe), [] if of.frozen else list(map(version, of.inputs)))
        return versions[of]

    return version(stage)[:12]
