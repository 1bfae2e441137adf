"""The local runner: phase by phase, it hands a pool of workers the partitions that are missing, outdated or damaged."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import dagster as dg
from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from datapipe_assets.automation.history import instance_of
from datapipe_assets.automation.phases import PHASES, Phase
from datapipe_assets.automation.workers import LOCAL_TAGS, Fault, execute, load_models, worker_pool
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.home import Home
from datapipe_assets.partitions.definitions import CRAWL_DIMENSION
from datapipe_assets.recipe.recipe import Recipe

Progress = Callable[[Phase, int, int], None]
"""Is told a phase, how many of its runs have ended, and how many there are."""

_SWEEPS, _MEGABYTE = 3, 1 << 20
_UNFINISHED = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


@dataclass
class Outcome:
    runs: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass
class Runner:
    home: Home
    pool: ProcessPoolExecutor

    def load_models(self, recipe: Recipe) -> None:
        self.pool.submit(load_models, self.home, recipe.model_dump()).result()

    def run(self, progress: Progress, crawl: str | None = None, until: str | None = None) -> Outcome:
        """Brings one crawl or all up to date, and then the dataset, as far as the stage `until`."""
        self.load_models(self.home.recipe())
        instance_of(self.home).add_dynamic_partitions(CRAWL_DIMENSION, plan_of(self.home).crawls)
        outcome = Outcome()
        for _ in range(_SWEEPS):
            faults = list(self._sweep(outcome, progress, crawl, until))
            # A damaged file is deleted when it is found, so the next sweep makes it again.
            if all(fault.is_final and not fault.found_damage for fault in faults):
                break
        plan = plan_of(self.home)
        failures = [failure for scope in [*plan.crawls, None] for failure in plan.failures(scope)]
        outcome.problems = [problem for failure in failures for problem in failure.problems]
        outcome.problems += [fault.message for fault in faults if not (fault.is_final and outcome.problems)]
        return outcome

    def _sweep(self, outcome: Outcome, progress: Progress, crawl: str | None, until: str | None) -> Iterator[Fault]:
        for whole in PHASES:
            plan, phase = plan_of(self.home), whole.until(until)
            ready = phase.ready(plan, [crawl] if crawl else plan.crawls)
            wanted = [partition for partition in ready if not phase.is_intact(plan, partition)]
            runs = [self.pool.submit(execute, self.home, whole.name, until, partition) for partition in wanted]
            outcome.runs += len(runs)
            if runs:
                progress(phase, 0, len(runs))
            for ended, run in enumerate(as_completed(runs), 1):
                progress(phase, ended, len(runs))
                if fault := run.result():
                    yield fault
            if any(stage.name == until for stage in phase.stages):
                return


@contextmanager
def local_runner(home: Home, workers: int, say: Callable[[str], None]) -> Iterator[Runner]:
    """Holds the home, so that two commands never work on it at once."""
    with exclusive(home, say):
        try:
            with worker_pool(home, workers) as pool:
                _close_abandoned_runs(home)
                yield Runner(home, pool)
        except BrokenProcessPool:
            raise DatapipeError("A worker was killed, perhaps for lack of memory. Run again to go on.") from None
        except (sqlite3.Error, DBAPIError) as error:
            cause = (
                "No space left on the disk"
                if shutil.disk_usage(home.folder).free < _MEGABYTE
                else getattr(error, "orig", error)
            )
            raise DatapipeError(f"Dagster's history in {home.dagster_folder} cannot be written: {cause}.") from None
        finally:
            # On a full disk this fails too, and must not hide the first fault. The next run closes them.
            with suppress(Exception):
                _close_abandoned_runs(home)


@contextmanager
def exclusive(home: Home, say: Callable[[str], None]) -> Iterator[None]:
    lock = FileLock(home.lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another command is working on {home.folder}. Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _close_abandoned_runs(home: Home) -> None:
    instance = instance_of(home)
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED, tags=LOCAL_TAGS)):
        instance.report_run_canceled(run, message="The command that started this run was stopped.")
