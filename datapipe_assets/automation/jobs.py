"""The jobs that make whatever is due, as against one partition of some assets."""

import dagster as dg
from pydantic import Field

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.orders import has_few_documents, standing_orders
from datapipe_assets.graph.runs import CARRIES_ON, Events, Worker, unfinished_runs
from datapipe_assets.maintenance.mending import forget_damaged, mend
from datapipe_assets.runner.tasks import Goal


class BackfillConfig(dg.Config):
    crawl: str | None = Field(None, description="Only this crawl's own stages, and then the dataset. By default all.")


@dg.op(out={})
def make_what_is_missing(
    context: dg.OpExecutionContext, config: BackfillConfig, corpus: dg.ResourceParam[Corpus]
) -> Events:
    worker = Worker(context, corpus)
    with worker.explaining_errors():
        if config.crawl not in (None, *(crawls := corpus.register().names)):
            raise DatapipeError(f"No crawl is called {config.crawl}. The home holds: {', '.join(crawls) or 'none'}.")
        worker.wait_for_home()
        mend(corpus, context.log.warning)
        yield from worker.reach([Goal(crawl=config.crawl)])
        failures = worker.corpus.plan().failures()
        worker.raise_failures(
            [each for each in failures if not config.crawl or each.partition.crawl in (None, config.crawl)]
        )


@dg.op(out={})
def do_tasks(context: dg.OpExecutionContext, corpus: dg.ResourceParam[Corpus]) -> Events:
    worker = Worker(context, corpus)
    with worker.explaining_errors():
        worker.wait_for_home()
        if context.run.tags.get(CARRIES_ON) == "false" and (task := worker.assigned_task()):
            yield from worker.perform(corpus.plan(), task)
        yield from worker.carry_on([order.goal for order in standing_orders(corpus.store)])
        if has_few_documents(plan := corpus.plan(), plan.register.names):
            forget_damaged(plan)  # Work can make an older manifest current again.
        worker.raise_failures(worker.failures)


@dg.job
def backfill() -> None:
    """Makes every missing, outdated or damaged partition, and tries those with errors again. It ends when they have."""
    make_what_is_missing()


@dg.job
def carry_on() -> None:
    """Launched by the `advance` sensor. Goes from task to task for as long as they are too small for a run each."""
    do_tasks()


def backfill_schedule(cron: str) -> dg.ScheduleDefinition:
    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if any(run.job_name == backfill.name for run in unfinished_runs(context.instance)):
            return dg.SkipReason("The last backfill is still running.")
        return dg.RunRequest()

    return dg.ScheduleDefinition(
        "scheduled_backfill",
        description="Launches the `backfill` job at the times in `automation.backfill_cron`.",
        job=backfill,
        cron_schedule=cron,
        execution_timezone="UTC",
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
