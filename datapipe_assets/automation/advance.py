"""The sensor that carries an order through the phases, by what the manifests say."""

import json
from collections.abc import Iterator
from itertools import islice

import dagster as dg
from filelock import FileLock, Timeout

from datapipe_assets.automation.inquiries import purge_job
from datapipe_assets.automation.orders import Order, close_order, standing_order
from datapipe_assets.automation.phases import PHASES, Phase
from datapipe_assets.commit.crawls import crawl_stamps
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.graph.planning import PLAN_RESOURCES, plan_from
from datapipe_assets.partitions.definitions import new_crawl_partitions, to_key
from datapipe_assets.partitions.partition import Partition

FINGERPRINT = "datapipe/fingerprint"
_IN_FLIGHT = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


@dg.sensor(
    jobs=[*(phase.job for phase in PHASES), purge_job],
    minimum_interval_seconds=3,
    default_status=dg.DefaultSensorStatus.RUNNING,
    required_resource_keys=PLAN_RESOURCES,
)
def advance(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
    """After a new dump or a backfill, launches each partition once its inputs have passed their gates."""
    if (order := standing_order(context.resources.object_store)) is None:
        return dg.SkipReason("No new dump and no backfill is waiting.")
    try:
        FileLock(context.resources.home.open().lock_file).acquire(blocking=False).lock.release()
    except Timeout:
        return dg.SkipReason("A `datapipe` command is working on this home.")
    # Runs are listed before manifests, so that one that ends in between is not taken for missing.
    runs = context.instance.get_runs(dg.RunsFilter(statuses=_IN_FLIGHT))
    plan, finished = plan_from(context.resources), set(json.loads(context.cursor or "[]"))
    busy = {(name, _partition_key(run)) for run in runs for name in _assets_of(run)}
    waiting = _waiting(plan, order, finished)
    first = next(waiting, None)
    if first is None:
        close_order(plan.store, order)
        if order.then_purge:
            return dg.SensorResult([dg.RunRequest(run_key=f"{order.token}-purge", job_name=purge_job.name)])
        return dg.SkipReason("Everything is up to date, or held by a failure.")
    idle = (
        (phase, partition)
        for phase, partition in [first, *islice(waiting, 2 * plan.recipe.automation.max_queued_runs)]
        if not any((stage.name, to_key(phase.grain, partition)) in busy for stage in phase.stages)
    )
    room = max(plan.recipe.automation.max_queued_runs - len(runs), 0)
    requests = [_request(plan, order, *each) for each in islice(idle, room)]
    partitions = new_crawl_partitions(context.instance, plan.crawls)
    return dg.SensorResult(requests, cursor=json.dumps(sorted(finished)), dynamic_partitions_requests=partitions)


def _waiting(plan: Plan, order: Order, finished: set[str]) -> Iterator[tuple[Phase, Partition]]:
    """What could run now. `finished` remembers whole crawls, so that a tick does not grow with the home's history."""
    frozen = [manifest.content for stage in plan.stages if stage.frozen for manifest in plan.manifests(stage)]
    methods = digest([plan.method(stage) for stage in plan.stages], plan.recipe.urls, plan.recipe.input, frozen)
    marks = {name: digest(name, stamp, methods, order)[:12] for name, stamp in crawl_stamps(plan.store).items()}
    finished &= set(marks.values())
    any_waiting = False
    for crawl in (name for name in plan.crawls if marks.get(name) not in finished):
        own = [each for phase in PHASES if phase.grain.per_crawl for each in _to_do(plan, phase, [crawl])]
        any_waiting |= bool(own)
        # A crawl is judged against earlier ones, so it is not finished before they are.
        finished |= set() if any_waiting or crawl not in marks else {marks[crawl]}
        yield from own
    for phase in PHASES if not any_waiting else ():
        yield from () if phase.grain.per_crawl else _to_do(plan, phase, [])


def _to_do(plan: Plan, phase: Phase, crawls: list[str]) -> Iterator[tuple[Phase, Partition]]:
    for partition in phase.ready(plan, crawls):
        if not phase.is_committed(plan, partition) and not phase.has_failed(plan, partition):
            yield phase, partition


def _request(plan: Plan, order: Order, phase: Phase, partition: Partition) -> dg.RunRequest:
    fingerprint = phase.fingerprint(plan, partition)
    return dg.RunRequest(
        run_key=f"{order.token}-{fingerprint}",
        job_name=phase.name,
        partition_key=to_key(phase.grain, partition),
        tags={FINGERPRINT: fingerprint},
    )


def _assets_of(run: dg.DagsterRun) -> list[str]:
    of_phase = [stage.name for phase in PHASES if phase.name == run.job_name for stage in phase.stages]
    return of_phase or [key.to_user_string() for key in run.asset_selection or ()]


def _partition_key(run: dg.DagsterRun) -> str | None:
    return run.tags.get("dagster/partition")
