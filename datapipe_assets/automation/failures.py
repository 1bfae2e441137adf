"""What happens when a run has failed and will not be retried."""

import json
import os
import urllib.request
from datetime import UTC, datetime

import dagster as dg

from datapipe_assets.automation.advance import FINGERPRINT
from datapipe_assets.automation.orders import forget_damaged, place_order
from datapipe_assets.automation.phases import PHASES
from datapipe_assets.commit.manifest import Manifest, save_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.graph.asset import DAMAGED
from datapipe_assets.graph.planning import HomeFolder, plan_of
from datapipe_assets.partitions.definitions import from_key


@dg.run_failure_sensor(minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def report_failure(context: dg.RunFailureSensorContext, home: HomeFolder) -> None:
    """Holds the crawl, so that the others go on without it, and posts the cause to the webhook."""
    run, plan = context.dagster_run, plan_of(home.open())
    if run.tags.get("dagster/will_retry") == "true":
        return
    if DAMAGED in run.tags and forget_damaged(plan):
        place_order(plan.store)
        return
    errors = (event.step_failure_data.error for event in context.get_step_failure_events())
    cause = next(((error.cause or error).message for error in errors if error), context.failure_event.message)
    problems = _hold(plan, run, (cause or "The run failed.").strip())
    if url := os.environ.get(plan.recipe.automation.webhook_variable):
        _post(url, {"text": " ".join(problems), "run_id": run.run_id, "job": run.job_name}, context)


def _hold(plan: Plan, run: dg.DagsterRun, cause: str) -> list[str]:
    """A run that died has left no record of its failure, and the dataset would wait for it for ever."""
    for phase in (phase for phase in PHASES if phase.name == run.job_name):
        partition = from_key(phase.grain, run.tags.get("dagster/partition"))
        for stage in (stage for stage in phase.stages if not plan.is_committed(stage, partition)):
            failure = plan.manifest(stage, partition, failed=True)
            if not failure and run.tags.get(FINGERPRINT) == phase.fingerprint(plan, partition):
                fields = {"stage": stage.name, "fingerprint": plan.fingerprint(stage, partition), "error": cause}
                failure = Manifest.model_validate({**fields, "partition": partition, "finished": datetime.now(UTC)})
                save_record(plan.store, plan.path(stage, partition, failed=True), failure)
            return failure.problems if failure else [f"{stage.name} ({partition}): {cause}"]
    return [f"{run.job_name}: {cause}"]


def _post(url: str, message: dict[str, str], context: dg.RunFailureSensorContext) -> None:
    try:
        request = urllib.request.Request(url, json.dumps(message).encode(), {"Content-Type": "application/json"})
        urllib.request.urlopen(request, timeout=20).close()
    except (OSError, ValueError) as error:
        # The error's text may quote the address, which is a secret.
        context.log.error(f"The webhook did not take the message: {type(error).__name__} {getattr(error, 'code', '')}")
