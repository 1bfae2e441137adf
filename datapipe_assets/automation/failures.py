"""The sensors that watch runs: one tells people of failures, and one finds the runs whose process is gone."""

import json
import os
import time
import urllib.request

import dagster as dg
import psutil
from pydantic import BaseModel

from datapipe_assets.automation.ticks import is_preview, recall, sensor
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.runs import FINAL, unfinished_runs
from datapipe_assets.recipe.recipe import Recipe

_CELERY_TASK = "dagster-celery/task_id"
_MISSES, _ANSWER_SECONDS, _POSTING_SECONDS = 3, 3, 20


class _Posted(BaseModel):
    last_event: int | None = None


class _Misses(BaseModel):
    by_run: dict[str, int] = {}


def cause_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    if not run.is_failure:
        return f"The run {run.run_id[:8]} was cancelled."
    for entry in instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE):
        if error := entry.get_dagster_event().step_failure_data.error:
            return (error.cause or error).message.strip().removeprefix(f"{dg.Failure.__module__}.Failure: ")
    return f"The run {run.run_id[:8]} could not start, or lost its process."


@sensor(seconds=10)
def report_failure(context: dg.SensorEvaluationContext, corpus: Corpus) -> str:
    """Posts the cause of each run that has failed for good to the webhook, if one is set."""
    variable = (corpus.home.recipe_if_valid() or Recipe()).automation.webhook_variable
    if is_preview(context):
        return f"A real tick posts new failures to the address in {variable}."
    instance, url, posted = context.instance, os.environ.get(variable), recall(context, _Posted)
    failed = dg.RunStatusChangeRecordsFilter(
        dg.DagsterEventType.RUN_FAILURE,
        after_storage_id=posted.last_event,
        after_timestamp=None if posted.last_event else context.last_tick_completion_time,
    )
    deadline, count = time.monotonic() + _POSTING_SECONDS, 0
    for record in instance.fetch_run_status_changes(failed, limit=100, ascending=True).records:
        run = instance.get_run_by_id(record.run_id)
        if url and run and _is_final(run):
            body = json.dumps({"text": cause_of(instance, run), "run_id": run.run_id, "job": run.job_name}).encode()
            try:
                request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
                urllib.request.urlopen(request, timeout=_POSTING_SECONDS).close()
            except (OSError, ValueError) as error:
                context.update_cursor(_Posted(last_event=record.storage_id - 1).model_dump_json())
                answer = getattr(error, "code", type(error).__name__)  # Its text may quote the address, a secret.
                return f"The webhook did not take a message ({answer}). It is sent again on the next tick."
            count += 1
        context.update_cursor(_Posted(last_event=record.storage_id).model_dump_json())
        if time.monotonic() > deadline:
            break
    return f"Posted {count} failures." if url else f"Off until the environment variable {variable} is set."


@sensor(seconds=10)
def lost_workers(context: dg.SensorEvaluationContext, _corpus: Corpus) -> str:
    """Ends each run whose process or Celery worker is gone, so that it is tried again. Dagster would wait for ever."""
    instance, earlier = context.instance, recall(context, _Misses).by_run
    runs = [run for run in unfinished_runs(instance) if run.status.name in ("STARTED", "CANCELING")]
    if runs and (celery := getattr(instance.run_launcher, "celery", None)):
        answers = celery.control.inspect(timeout=_ANSWER_SECONDS).active() or {}
        active = {task["id"] for tasks in answers.values() for task in tasks}
        silent = [run for run in runs if run.tags.get(_CELERY_TASK) not in (None, *active)]
        misses = {run.run_id: earlier.get(run.run_id, 0) + 1 for run in silent}
    else:
        misses = {run.run_id: _MISSES for run in runs if _has_lost_its_process(instance, run)}
    if not is_preview(context):
        context.update_cursor(_Misses(by_run=misses).model_dump_json())
        _end(instance, [run_id for run_id, count in misses.items() if count >= _MISSES])
    return f"Started runs: {len(runs):,}. Without a sign of life: {len(misses):,}."


def end_lost_runs(instance: dg.DagsterInstance) -> None:
    """For when no daemon is running, so that a run that was only starting is lost too."""
    _end(instance, [run.run_id for run in unfinished_runs(instance) if _has_lost_its_process(instance, run)])


def _is_final(run: dg.DagsterRun) -> bool:
    is_retried = run.tags.get("dagster/will_retry") == "true" or run.tags.get("dagster/sensor_name") == "advance"
    return FINAL in run.tags or not is_retried


def _has_lost_its_process(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Only of runs that the default launcher has started on this machine."""
    if "socket" not in json.loads(run.tags.get(".dagster/grpc_info", "{}")):
        return False
    for entry in instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT):
        if pid := entry.get_dagster_event().engine_event_data.metadata.get("pid"):
            try:
                process = psutil.Process(int(str(pid.value)))
                return process.create_time() > entry.timestamp + 1 or process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                break
    return True


def _end(instance: dg.DagsterInstance, run_ids: list[str]) -> None:
    for run in map(instance.get_run_by_id, run_ids):
        if run and not run.is_finished:
            report = instance.report_run_canceled if run.status.name == "CANCELING" else instance.report_run_failed
            report(run, "The process that had this run is gone.")
