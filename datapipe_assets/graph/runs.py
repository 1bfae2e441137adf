"""What happens inside a run: it waits for the home, says what it is working on, and may go from task to task."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DamagedFile, DatapipeError
from datapipe_assets.graph.events import materialization
from datapipe_assets.graph.history import History
from datapipe_assets.graph.orders import Order, for_one_run, name_of, ready_tasks
from datapipe_assets.graph.problems import problems_without_quotes, without_quotes
from datapipe_assets.maintenance.mending import forget_damaged
from datapipe_assets.partitions.definitions import to_key
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.runner.build import Outcome
from datapipe_assets.runner.lease import Lease
from datapipe_assets.runner.tasks import Goal, Task, perform

WORKING_ON, TASK_KEY = "datapipe/working_on", ".dagster/datapipe_task"
"""Tags with the name and the key of a run's present task, so that no other run takes it. The UI hides `.dagster/`."""
CARRIES_ON = ".dagster/datapipe_carries_on"
"""Is "true" while a run takes all small tasks."""
FINAL = ".dagster/datapipe_final"
"""Tags a run that nothing will try again."""
NO_RETRIES = {"dagster/max_retries": "0"}
Events = Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation | dg.AssetCheckResult | dg.MaterializeResult]

_NOTHING = "nothing"
_TASK = TypeAdapter(Task)
_UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
_POLL_SECONDS, _PATIENCE_SECONDS = 2, 60


def unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)))


def tags_for(task: Task) -> dict[str, str]:
    return {WORKING_ON: name_of(task), TASK_KEY: task.key}


def save_task(corpus: Corpus, task: Task) -> None:
    corpus.store.put(_task_path(corpus, task.key), _TASK.dump_json(task))


def other_user(corpus: Corpus) -> str | None:
    """Says who else is working on the home or its store. A cluster's daemon and workers have the same home."""
    try:
        if corpus.home.lock_file.exists():
            FileLock(corpus.home.lock_file).acquire(blocking=False).lock.release()
    except Timeout:
        return "Waiting for a `datapipe` command that is working on this home."
    holder = Lease(corpus, None).other_holder()
    if holder and (holder.process or holder.home != str(corpus.home.folder)):
        return f"{holder} is working on the store. Waiting for it to end."
    return None


@dataclass
class Worker:
    """One run's work."""

    context: dg.OpExecutionContext
    corpus: Corpus
    failures: list[Manifest] = field(default_factory=list)

    def assigned_task(self) -> Task | None:
        """The one that the sensor launched this run for, unless the recipe has changed since."""
        run = self.context.run
        try:
            stored = self.corpus.store.get(_task_path(self.corpus, run.tags.get(TASK_KEY)))
        except FileNotFoundError:
            return None
        return None if run.parent_run_id else _TASK.validate_json(stored)

    def wait_for_home(self) -> None:
        if reason := other_user(self.corpus):
            self.context.log.warning(reason)
            while other_user(self.corpus):
                time.sleep(_POLL_SECONDS)
        self.corpus.note_build()

    def tag(self, tags: dict[str, str]) -> None:
        self.context.instance.add_run_tags(self.context.run_id, tags)

    def perform(self, plan: Plan, task: Task) -> Events:
        self.tag(tags_for(task))
        self.context.log.info(name_of(task))
        for manifest, path, reused in perform(self.corpus, task, self.context.instance):
            plan.catalog.add(path)
            stage = plan.pipeline[manifest.stage]
            history, key = History(self.context.instance, stage.name), to_key(stage.grain, task.partition)
            if manifest.failures:
                self.failures.append(manifest)
                history.charge_to(self.context.run, key)
            elif not reused:
                yield materialization(plan, stage, task.partition, path)
            yield from (history.evaluation(check, key, verdict) for check, verdict in manifest.verdicts.items())

    def carry_on(self, goals: Sequence[Goal], alone: bool = False) -> Events:
        """Does tasks for as long as they are small, or all of them if `alone`, but none that another run is at."""
        done: set[str] = set()
        while True:
            plan, before = self.corpus.plan(), len(done)
            tasks = list(ready_tasks(plan, goals))
            for task in tasks if alone else for_one_run(plan, tasks):
                if task.key in done:
                    raise DatapipeError(f"{name_of(task)} is still missing after it ran. Did the code just change?")
                if name_of(task) not in self._taken():
                    self.tag({CARRIES_ON: "true"})
                    yield from self.perform(plan, task)
                    done.add(task.key)
            if len(done) == before:
                break
        self.tag({CARRIES_ON: "false", WORKING_ON: _NOTHING})

    def reach(self, goals: Sequence[Goal]) -> Events:
        """Returns when nothing is left to do. It leaves large tasks to the `advance` sensor, if their runs do start."""
        orders, alone = [Order(goal=goal) for goal in goals], self.context.run.remote_job_origin is None
        for order in orders:
            order.place(self.corpus.store)
        last_progress, waiting_for = time.monotonic(), None
        while True:
            yield from self.carry_on(goals, alone)
            if task := next(ready_tasks(plan := self.corpus.plan(), goals), None):
                if task.job != waiting_for:
                    self.context.log.info(f"Waiting for the runs of {task.job}, which the `advance` sensor launches.")
                if task.job != waiting_for or self._taken():
                    last_progress, waiting_for = time.monotonic(), task.job
                alone |= time.monotonic() - last_progress > _PATIENCE_SECONDS
                time.sleep(_POLL_SECONDS)
                self.corpus = Corpus(self.corpus.home, self.corpus.resources)  # The sensor follows the recipe's edits.
                self.wait_for_home()
            elif not forget_damaged(plan):
                break
        for order in orders:
            order.close(self.corpus.store)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Ends the step with a fault's message, and has Dagster retry only what may pass."""
        try:
            yield
        except (DatapipeError, ResourceError) as error:
            if isinstance(error, DamagedFile):
                forget_damaged(self.corpus.plan())
            elif isinstance(error, DatapipeError):
                self.tag(NO_RETRIES)
            raise dg.Failure(without_quotes(str(error))) from None

    def raise_failures(self, failures: list[Manifest]) -> None:
        if failures:
            self.tag({FINAL: "true"})
            Outcome(problems=problems_without_quotes(failures)).raise_problems()

    def _taken(self) -> set[str]:
        runs = self.context.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
        return {run.tags.get(WORKING_ON, _NOTHING) for run in runs if run.run_id != self.context.run_id} - {_NOTHING}


def _task_path(corpus: Corpus, key: str | None) -> str:
    return f"tasks/{digest(key, corpus.recipe)}.json"
