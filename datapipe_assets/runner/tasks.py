"""What to run next, and how to run it. Every launcher goes by these two functions."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.pipeline import Job
from datapipe_assets.commit.plan import Commits, Plan
from datapipe_assets.commit.protocol import Committed, commit
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.work import Work
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.maintenance.purge import purge, unpurged
from datapipe_assets.maintenance.takedown import REQUESTS, resolve_requests
from datapipe_assets.partitions.partition import Grain, Partition
from datapipe_assets.resources.errors import ResourceError

RESOLVE_TAKEDOWNS, PURGE = "resolve_takedowns", "purge"
"""The jobs that make no stage."""


@dataclass(frozen=True)
class Goal:
    until: str | None = None
    """The stage to reach, with all that it needs. By default the report."""
    crawl: str | None = None
    """Leaves the other crawls' own stages as they are."""


@dataclass(frozen=True)
class Task:
    job: str
    key: str
    """The same for as long as the same work is wanted."""
    stages: tuple[str, ...] = ()
    partition: Partition = field(default_factory=Partition)
    inputs: dict[str, list[Commits]] = field(default_factory=dict)
    """Where the commits lie that it needs of other jobs."""


@dataclass
class Result:
    manifests: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fault: Exception | None = None
    """One that the task could not record as its own failure, such as the store's."""


def next_tasks(plan: Plan, goal: Goal) -> Iterator[Task]:
    """All that can run now, the earliest stages first. Nothing, once all is committed or waits behind a failure."""
    if requests := plan.register.paths_in(REQUESTS):
        tasks, last = _ready(plan, Goal(cross_crawl_deduplicated.name)), Task(RESOLVE_TAKEDOWNS, digest(requests))
    elif names := unpurged(plan):  # Every crawl must have lost its copies first.
        tasks, last = (
            _ready(plan, Goal(goal.until if goal.until is None else cross_crawl_deduplicated.name)),
            Task(PURGE, digest(names, PURGE)),
        )
    else:
        yield from _ready(plan, goal)
        return
    yield next(tasks, last)
    yield from tasks


def perform(corpus: Corpus, task: Task, instance: Any = None) -> Iterator[Committed]:
    """Commits the task's stages one by one, as far as the first that fails."""
    if task.job == RESOLVE_TAKEDOWNS:
        resolve_requests(corpus.plan())
    elif task.job == PURGE:
        purge(corpus, instance)
    else:
        plan = plan_for(corpus, task)
        for name in task.stages:
            yield (committed := commit(plan, plan.pipeline[name], task.partition))
            if committed.manifest.failures:
                return


def plan_for(corpus: Corpus, task: Task) -> Plan:
    """One that reads no more of the store than the task needs."""
    grain = corpus.pipeline[task.stages[0]].grain
    plan = corpus.plan(is_narrow=grain not in (Grain.CRAWL, Grain.DATASET))
    plan.assume(task.partition, task.inputs)
    return plan


def execute(corpus: Corpus, task: Task) -> Result:
    """`perform`, for a worker whose launcher is not Dagster."""
    result, handler = Result(), logging.Handler(logging.WARNING)
    handler.emit = lambda record: result.warnings.append(record.getMessage())  # type: ignore[method-assign]
    Work.log.addHandler(handler)
    try:
        result.manifests.extend(committed.path for committed in perform(corpus, task))
    except (DatapipeError, ResourceError, OSError) as fault:
        result.fault = fault
    finally:
        Work.log.removeHandler(handler)
    return result


def _ready(plan: Plan, goal: Goal) -> Iterator[Task]:
    pipeline = plan.pipeline
    wanted = pipeline.with_ancestors([pipeline[goal.until]]) if goal.until else set(pipeline.stages)
    is_busy = False
    for job in pipeline.jobs:
        stages = [stage for stage in job.stages if stage in wanted]
        # Which crawls are in the dataset is not settled while any of them still has work of its own.
        if not stages or (is_busy and not job.grain.per_crawl):
            continue
        for partition in plan.partitions(stages[0], None if pipeline.spans_crawls[stages[0]] else goal.crawl):
            if task := _task(plan, job, stages, partition):
                is_busy = True
                yield task


def _task(plan: Plan, job: Job, stages: list[Stage], partition: Partition) -> Task | None:
    first = next((stage for stage in stages if not plan.is_committed(stage, partition)), None)
    if first is None or plan.entry(first, partition) or plan.inputs(first, partition) is None:
        return None
    inputs = {}
    for upstream in dict.fromkeys(
        each for stage in stages for each in plan.pipeline.upstream[stage] if each not in stages
    ):
        if (commits := plan.commits(upstream, partition)) is None:
            return None
        inputs[upstream.name] = [each._replace(paths=plan.catalog.indexed(each.paths)) for each in commits]
    names = tuple(stage.name for stage in stages[stages.index(first) :])
    return Task(job.name, digest(plan.fingerprint(first, partition)), names, partition, inputs)
