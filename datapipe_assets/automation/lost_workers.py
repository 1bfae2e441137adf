"""A Celery worker that dies whole leaves its runs marked as started for ever. Dagster's own monitor sees no fault."""

import json

import dagster as dg

_TASK_ID = "dagster-celery/task_id"
_MISSES, _ANSWER_SECONDS = 3, 3


@dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def lost_workers(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """On a cluster, fails each run that no worker has had for three ticks in a row, so that it is retried."""
    celery = getattr(context.instance.run_launcher, "celery", None)
    started = context.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])) if celery else []
    runs = [run for run in started if _TASK_ID in run.tags]
    answers = (celery.control.inspect(timeout=_ANSWER_SECONDS).active() or {}) if celery and runs else {}
    active = {task["id"] for tasks in answers.values() for task in tasks}
    earlier = json.loads(context.cursor or "{}")
    misses = {run.run_id: earlier.get(run.run_id, 0) + 1 for run in runs if run.tags[_TASK_ID] not in active}
    for run_id in (run_id for run_id, count in misses.items() if count >= _MISSES):
        if (run := context.instance.get_run_by_id(run_id)) and not run.is_finished:
            context.instance.report_run_failed(run, "The worker that had this run is gone.")
    context.update_cursor(json.dumps(misses))
    return dg.SkipReason(f"{len(runs)} runs are on Celery workers; {len(misses)} of them did not answer.")
