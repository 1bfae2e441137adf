import warnings

import dagster as dg

from datapipe_assets.assets.pipeline import PIPELINE
from datapipe_assets.automation.ablate import ablate_job
from datapipe_assets.automation.advance import advance
from datapipe_assets.automation.backfill import backfill_job, backfill_schedule
from datapipe_assets.automation.failures import report_failure
from datapipe_assets.automation.inquiries import explain_job, preview_job, purge_job, takedown_job
from datapipe_assets.automation.landing import new_dumps, new_snapshots
from datapipe_assets.automation.lost_workers import lost_workers
from datapipe_assets.automation.phases import PHASES
from datapipe_assets.graph.asset import SOURCES, as_asset
from datapipe_assets.graph.planning import resources_of
from datapipe_assets.home import Home
from datapipe_assets.recipe.recipe import Recipe

# Checks per partition are a preview feature, which is why Dagster's minor version is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def build_definitions(home: Home) -> dg.Definitions:
    # A mistake in the recipe fails each run with its message, rather than leaving the UI empty.
    recipe = home.recipe_if_valid() or Recipe()
    return dg.Definitions(
        assets=[*SOURCES, *(as_asset(stage, home.layout, recipe) for stage in PIPELINE)],
        jobs=[
            *(phase.job for phase in PHASES),
            backfill_job,
            explain_job,
            preview_job,
            takedown_job,
            purge_job,
            ablate_job,
        ],
        sensors=[new_dumps, new_snapshots, advance, report_failure, lost_workers],
        schedules=[backfill_schedule(recipe.automation)],
        resources=resources_of(home),
        # Runs are the unit of parallelism. A process for each step would cost more than most steps.
        executor=dg.in_process_executor,
    )
