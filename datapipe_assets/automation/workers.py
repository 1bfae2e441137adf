"""Long-lived processes that execute runs against the home's Dagster instance."""

import gc
import multiprocessing
import os
import signal
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg
import psutil
import sqlalchemy

from datapipe_assets.automation.build import build_definitions
from datapipe_assets.automation.phases import PHASES
from datapipe_assets.graph.asset import DAMAGED, FINAL
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.home import Home
from datapipe_assets.recipe.recipe import Recipe
from partitions.definitions import to_key
from partitions.partition import Partition

LOCAL_TAGS = {"datapipe/runner": "local", "dagster/max_retries": "0"}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Fault(NamedTuple):
    message: str
    is_final: bool
    found_damage: bool


@cache
def instance_of(home: Home) -> dg.DagsterInstance:
    if not (history := home.dagster_folder / "history").exists():
        # Made aside, so that a crash or a full disk leaves no half of a database.
        with tempfile.TemporaryDirectory(dir=home.dagster_folder) as aside:
            dg.DagsterInstance.from_config(aside).dispose()
            Path(aside, history.name).rename(history)
    return dg.DagsterInstance.from_config(str(home.dagster_folder))


@contextmanager
def worker_pool(home: Home, workers: int) -> Iterator[ProcessPoolExecutor]:
    """Enter this before any use of polars or the store: their threads do not survive the fork."""
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", _relax_syncing)
    instance_of(home)
    _definitions(home).get_repository_def()
    gc.freeze()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, initializer=_serve_parent)
    pool.submit(int).result()
    try:
        with _databases_held_open(home):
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


@contextmanager
def _databases_held_open(home: Home) -> Iterator[None]:
    """Dagster connects anew for each event, and SQLite rewrites its files whenever the last connection closes."""
    with ExitStack() as stack:
        for path in [*home.dagster_folder.glob("history/*.db"), *home.dagster_folder.glob("history/runs/index.db")]:
            stack.enter_context(closing(sqlite3.connect(path))).execute("PRAGMA schema_version").fetchall()
        yield


def _relax_syncing(connection: Any, _record: object) -> None:
    """A power cut may then lose the last events, but not damage the database. The manifests are what counts."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = NORMAL")


def _serve_parent() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""
    os.setpgid(0, 0)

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
