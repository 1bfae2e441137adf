"""The sensors that find new input: in the landing folder, and in Common Crawl's list of snapshots."""

import json
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import dagster as dg
import xxhash

from datapipe_assets.automation.intake import register, register_all
from datapipe_assets.automation.orders import place_order
from datapipe_assets.commit.crawls import crawl_names
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.planning import PLAN_RESOURCES, plan_from
from datapipe_assets.partitions.definitions import new_crawl_partitions
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.input_files import InputFile, absolute, is_remote, list_inputs, open_input
from datapipe_assets.stages.read.discover import SNAPSHOT, crawls_in

_RUNNING = dg.DefaultSensorStatus.RUNNING


@dg.sensor(minimum_interval_seconds=10, default_status=_RUNNING, required_resource_keys=PLAN_RESOURCES)
def new_dumps(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Makes each file or folder in the landing folder a crawl, and adds files that come late to theirs."""
    plan = plan_from(context.resources)
    landing = context.resources.home.open().landing(plan.recipe)
    if not is_remote(landing):
        Path(landing).mkdir(parents=True, exist_ok=True)
    seen, marks, changed = json.loads(context.cursor or "{}"), {}, False
    files, settled_by = list_inputs(landing), time.time() - plan.recipe.automation.settle_seconds
    settled = [file for file in files if file.modified <= settled_by]
    for entry, members in groupby(settled, key=lambda file: file.name.partition("/")[0]):
        own = list(members)
        marks[entry] = xxhash.xxh3_64_hexdigest(
            "\0".join(file.name + file.stamp for file in own).encode(errors="replace")
        )
        if seen.get(entry) != marks[entry]:
            try:
                changed |= _take_in(plan, f"{landing}/{entry}", own)
            except DatapipeError as error:
                context.log.error(str(error))
    if changed:
        place_order(plan.store)
    return _with_partitions(context, plan, f"{len(settled):,} files are in, {len(files) - len(settled):,} wait.", marks)


@dg.sensor(minimum_interval_seconds=3600, default_status=_RUNNING, required_resource_keys=PLAN_RESOURCES)
def new_snapshots(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Makes each new Common Crawl snapshot a crawl, once `automation.snapshots.since` is set in the recipe."""
    plan = plan_from(context.resources)
    settings = plan.recipe.automation.snapshots
    if settings.since is None:
        return dg.SensorResult(skip_reason="Off until `automation.snapshots.since` is set in the recipe.")
    with open_input(absolute(settings.list_url)) as listing:
        published = {str(entry["id"]) for entry in json.load(listing)}
    new = sorted(name for name in published - set(crawl_names(plan.store)) if SNAPSHOT.fullmatch(name))
    if sources := [Source(path=name, max_files=settings.max_files) for name in new if name >= settings.since]:
        register_all(plan, sources, context.log.info)
        place_order(plan.store)
    return _with_partitions(context, plan, f"{len(sources)} new snapshots.", {})


def _take_in(plan: Plan, location: str, files: Sequence[InputFile]) -> bool:
    """A source that the recipe declares at this place lends its kind and fields."""
    source = next((each for each in plan.recipe.sources if absolute(each.path) == location), Source(path=location))
    named = [file._replace(name=file.name.partition("/")[2] or file.name) for file in files]
    return sum(register(plan, source, found) for found in crawls_in(location, named, source)) > 0


def _with_partitions(context: dg.SensorEvaluationContext, plan: Plan, summary: str, cursor: object) -> dg.SensorResult:
    requests = new_crawl_partitions(context.instance, crawl_names(plan.store))
    return dg.SensorResult(skip_reason=summary, dynamic_partitions_requests=requests, cursor=json.dumps(cursor))
