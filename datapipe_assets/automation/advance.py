"""The sensor that launches whatever the standing orders need next."""

from collections import defaultdict
from itertools import islice

import dagster as dg

from datapipe_assets.automation.failures import cause_of
from datapipe_assets.automation.jobs import carry_on
from datapipe_assets.automation.mirroring import is_defined
from datapipe_assets.automation.ticks import is_preview
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.protocol import record_error
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.orders import Order, for_one_run, name_of, ready_tasks, standing_orders
from datapipe_assets.graph.runs import (
    CARRIES_ON,
    FINAL,
    NO_RETRIES,
    TASK_KEY,
    WORKING_ON,
    other_user,
    save_task,
    tags_for,
    unfinished_runs,
)
from datapipe_assets.maintenance.mending import forget_deleted_bad_files, forget_errors
from datapipe_assets.maintenance.purge import unpurged
from datapipe_assets.maintenance.takedown import REQUESTS
from datapipe_assets.partitions.definitions import CRAWL_DIMENSION, to_key
from datapipe_assets.runner.lease import Lease
from datapipe_assets.runner.tasks import Goal, Task

_ATTEMPTS = 3
_NO_CAUSE = "Its runs ended well, but with other code than the sensors have. Reload the definitions."


def advance(context: dg.SensorEvaluationContext, corpus: Corpus) -> list[dg.RunRequest] | str:
    """After a new dump, a backfill or a takedown, launches each task once its inputs have passed their gates.

    A run that fails, dies or is cancelled is launched again. After three attempts its crawl is held.
    """
    # Runs are listed before manifests, so that one that ends in between is not taken for missing.
    runs = [run for run in unfinished_runs(context.instance) if WORKING_ON in run.tags]
    orders, plan, acts = standing_orders(corpus.store), corpus.plan(), not is_preview(context)
    has_takedown = bool(plan.register.paths_in(REQUESTS) or unpurged(plan))
    if not (orders or runs or has_takedown):
        if acts and corpus.store.list("leases"):
            Lease(corpus, None).release()
        return "No new dump, backfill or takedown is waiting."
    if reason := other_user(corpus):
        return reason
    if acts and (holder := Lease(corpus, None).acquire()):
        return f"{holder} is working on the store. Waiting for it to end."
    if has_takedown and all(order.goal != Goal() for order in orders):
        orders.append(Order())
        if acts:
            forget_errors(plan)
            orders[-1].place(corpus.store)
            plan = plan.again()
    most_runs = corpus.recipe.automation.max_queued_runs
    if tasks := list(islice(ready_tasks(plan, [order.goal for order in orders]), most_runs + len(runs))):
        return _launch(context, corpus, plan, tasks, runs, _attempts(context.instance, tasks, orders))
    if acts and not runs and not forget_deleted_bad_files(plan, context.log.warning):
        for order in orders:
            order.close(corpus.store)
    return f"Runs under way: {len(runs):,}." if runs else "Everything is up to date, or held by a failure."


def _launch(
    context: dg.SensorEvaluationContext,
    corpus: Corpus,
    plan: Plan,
    tasks: list[Task],
    runs: list[dg.DagsterRun],
    attempts: dict[str, list[dg.DagsterRun]],
) -> list[dg.RunRequest] | str:
    taken = {run.tags[WORKING_ON] for run in runs}
    idle = [task for task in tasks if name_of(task) not in taken]
    problems = [
        _give_up(context, plan, task, attempts[task.key][0]) for task in idle if len(attempts[task.key]) >= _ATTEMPTS
    ]
    idle = [task for task in idle if len(attempts[task.key]) < _ATTEMPTS]
    small = for_one_run(plan, idle)
    chosen = [task for task in idle if task not in small]
    if small and not any(run.tags.get(CARRIES_ON) == "true" for run in runs):
        chosen.insert(0, small[0])
    chosen = chosen[: max(corpus.recipe.automation.max_queued_runs - len(runs), 0)]
    if chosen and not is_preview(context):
        corpus.note_build()
        context.instance.add_dynamic_partitions(CRAWL_DIMENSION, plan.register.names)
        for task in chosen:
            save_task(corpus, task)
    is_known = is_defined(context, corpus)
    requests = [_request(plan, task, len(attempts[task.key]), task in small, is_known) for task in chosen]
    return requests or " ".join([f"Runs under way: {len(runs):,}.", *problems[:3]])


def _attempts(instance: dg.DagsterInstance, tasks: list[Task], orders: list[Order]) -> dict[str, list[dg.DagsterRun]]:
    """By task, its runs since the latest order, the newest first."""
    since, found = max(order.time for order in orders), defaultdict(list)
    for run in instance.get_runs(dg.RunsFilter(tags={TASK_KEY: [task.key for task in tasks]}, updated_after=since)):
        found[run.tags[TASK_KEY]].append(run)
    return found


def _give_up(context: dg.SensorEvaluationContext, plan: Plan, task: Task, last: dg.DagsterRun) -> str:
    cause = _NO_CAUSE if last.is_success else cause_of(context.instance, last)
    message = f"Given up after {_ATTEMPTS} attempts; the `backfill` job tries again. {cause}"
    if task.stages and not is_preview(context):
        record_error(plan, plan.pipeline[task.stages[0]], task.partition, message)
    return f"{name_of(task)}: {message}"


def _request(plan: Plan, task: Task, attempts: int, is_small: bool, is_defined: bool) -> dg.RunRequest:
    tags = tags_for(task) | NO_RETRIES | {CARRIES_ON: str(is_small).lower()}
    if attempts == _ATTEMPTS - 1:
        tags[FINAL] = "true"
    # `carry_on` can do any task, also one with a step that Dagster, or a long-lived worker, has not loaded.
    if is_small or attempts or not is_defined:
        return dg.RunRequest(job_name=carry_on.name, tags=tags)
    key = to_key(plan.pipeline[task.stages[0]].grain, task.partition)
    assets = list(map(dg.AssetKey, task.stages))
    return dg.RunRequest(job_name=task.job, partition_key=key, asset_selection=assets, tags=tags)
