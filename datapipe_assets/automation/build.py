import warnings

import dagster as dg

from datapipe_assets.assets.pipeline import PIPELINE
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
        jobs=[phase.job() for phase in PHASES],
        resources=resources_of(home),
        # Runs are the unit of parallelism. A process for each step would cost more than most steps.
        executor=dg.in_process_executor,
    )
