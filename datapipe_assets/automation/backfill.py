import dagster as dg

from datapipe_assets.automation.orders import forget_damaged, forget_errors, place_order
from datapipe_assets.graph.planning import PLAN_RESOURCES, plan_from
from datapipe_assets.recipe.automation import Automation


@dg.op(required_resource_keys=PLAN_RESOURCES)
def order_backfill(context: dg.OpExecutionContext) -> None:
    plan = plan_from(context.resources)
    context.add_output_metadata({"errors_to_retry": forget_errors(plan), "damaged": forget_damaged(plan)})
    place_order(plan.store)


@dg.job(name="backfill")
def backfill_job() -> None:
    """Has the `advance` sensor make every missing, outdated or damaged partition, and retry those with errors."""
    order_backfill()


def backfill_schedule(settings: Automation) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="scheduled_backfill",
        job=backfill_job,
        cron_schedule=settings.backfill_cron,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
