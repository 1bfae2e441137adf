"""Tells Dagster whatever the manifests say that it has not yet heard, whoever did the work."""

import math
import time
from collections.abc import Sequence

import dagster as dg

from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.plan import Plan
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.events import AS_BUILT, DATA_VERSION, RECIPE, entries_of
from datapipe_assets.graph.history import History, Reporter
from datapipe_assets.graph.metadata import how_to_add
from datapipe_assets.graph.orders import standing_orders
from datapipe_assets.graph.runs import unfinished_runs
from datapipe_assets.graph.unheard import AssetState
from datapipe_assets.partitions.definitions import CRAWL_DIMENSION
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.stages.read.discover import crawl_name

IN_FORCE = "in_force"


def mirror(
    instance: dg.DagsterInstance,
    corpus: Corpus,
    marks: dict[str, str],
    notes: Sequence[str] = (),
    seconds: float = math.inf,
) -> bool:
    """Says whether it got through in time. `marks` remembers the assets that need no second look.

    `notes` are shown on the recipe's asset, as is any mistake in the recipe.
    """
    active = {run.run_id for run in unfinished_runs(instance)}
    is_building = bool(active or standing_orders(corpus.store))
    try:
        plan = corpus.plan()
        for stage in plan.pipeline.stages:
            plan.arguments.method(stage)  # Finds a missing model before there is any crawl.
        assets = [
            AssetState(instance, plan, stage, entries_of(plan, stage), is_building) for stage in plan.pipeline.stages
        ]
    except (DatapipeError, ResourceError) as mistake:
        _report_recipe(History(instance, RECIPE), False, str(mistake), is_error=True)
        raise
    notes = [*notes, *(how_to_add(corpus, name) for name in _report_crawls(instance, plan))]
    _report_recipe(History(instance, RECIPE), bool(assets[-1].committed), "\n\n".join(notes), is_error=False)
    reporter, deadline = Reporter(instance), time.monotonic() + seconds
    records = {record.asset_entry.asset_key: record.asset_entry for record in instance.get_asset_records()}
    for asset in assets:
        name, record = asset.stage.name, records.get(dg.AssetKey(asset.stage.name))
        last_run = record and record.last_run_id
        mark = digest(asset.mark, last_run, record and record.last_materialization_storage_id)
        if marks.get(name) != mark and (asset.entries or record):
            for event in asset.unheard():
                reporter.report(event)
                if time.monotonic() > deadline:
                    return False
            # A run's end changes what Dagster shows, and leaves no trace in the record.
            marks[name] = "" if last_run in active or asset.is_busy else mark
    return True


def _report_crawls(instance: dg.DagsterInstance, plan: Plan) -> list[str]:
    """Returns the partitions that someone has added by hand, and that have no files yet."""
    known, without_files = instance.get_dynamic_partitions(CRAWL_DIMENSION), []
    if new := [name for name in plan.register.names if name not in known]:
        instance.add_dynamic_partitions(CRAWL_DIMENSION, new)
    for name in sorted(set(known) - set(plan.register.names)):
        listed = History(instance, crawl_manifest.name).materialization(name)
        if (listed and "files" in listed.metadata) or name in plan.register.all_names or name != crawl_name(name):
            instance.delete_dynamic_partition(CRAWL_DIMENSION, name)
        else:
            without_files.append(name)
    return without_files


def _report_recipe(history: History, is_built: bool, problem: str, is_error: bool) -> None:
    version = AS_BUILT if is_built else "changed"
    if is_new := history.tag(DATA_VERSION) != version:
        metadata = {"dataset": "up to date" if is_built else "outdated, or not built yet"}
        event = dg.AssetMaterialization(RECIPE, metadata=metadata, tags={DATA_VERSION: version})
        history.instance.report_runless_asset_event(event)
    verdict = Verdict(passed=not problem, message=problem or "The recipe is in force.")
    if is_new or not history.shows(IN_FORCE, verdict):
        history.instance.report_runless_asset_event(history.evaluation(IN_FORCE, None, verdict, is_error))
