"""Long-lived processes that execute runs against the home's Dagster instance."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import dagster as dg
import psutil

from datapipe_assets.automation.build import build_definitions
from datapipe_assets.automation.history import instance_of, reuse_sqlite_connections
from datapipe_assets.automation.phases import PHASES
from datapipe_assets.graph.asset import DAMAGED, FINAL
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.home import Home
from datapipe_assets.partitions.definitions import to_key
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.recipe import Recipe

LOCAL_TAGS = {"datapipe/runner": "local", "dagster/max_retries": "0"}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Fault(NamedTuple):
    message: str
    is_final: bool
    found_damage: bool


@contextmanager
def worker_pool(home: Home, workers: int) -> Iterator[ProcessPoolExecutor]:
    """Enter this before any use of polars or the store: their threads do not survive the fork."""
    instance_of(home)
    _definitions(home).get_repository_def()
    gc.freeze()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, initializer=_serve_parent)
    pool.submit(int).result()
    try:
        yield pool
    except BaseException:
        # Work is checkpointed, so nothing is gained by waiting for it.
        _kill_workers()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def load_models(home: Home, recipe: dict[str, Any]) -> None:
    plan_of(home, Recipe.model_validate(recipe)).load_models()


def execute(home: Home, job: str, until: str | None, partition: Partition) -> Fault | None:
    whole, instance = next(phase for phase in PHASES if phase.name == job), instance_of(home)
    phase = whole.until(until)
    result = (
        _definitions(home)
        .resolve_job_def(job)
        .execute_in_process(
            _QUIET,
            instance,
            to_key(phase.grain, partition),
            raise_on_error=False,
            asset_selection=None if phase is whole else [dg.AssetKey(stage.name) for stage in phase.stages],
            tags=LOCAL_TAGS,
        )
    )
    if result.success:
        return None
    run = instance.get_run_by_id(result.run_id)
    tags = run.tags if run else {}
    return Fault(f"{phase.name} ({partition}): {_cause(result)}", FINAL in tags, DAMAGED in tags)


def _cause(result: dg.ExecuteInProcessResult) -> str:
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if failure.error:
            return f"{(failure.error.cause or failure.error).message.strip()} (Dagster run {result.run_id})"
    return f"Dagster run {result.run_id} failed."


@cache
def _definitions(home: Home) -> dg.Definitions:
    return build_definitions(home)


def _serve_parent() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""
    os.setpgid(0, 0)
    reuse_sqlite_connections()

    def follow() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()


def _kill_workers() -> None:
    for worker in multiprocessing.active_children():
        for process in [*psutil.Process(worker.pid).children(recursive=True), worker]:
            process.kill()
