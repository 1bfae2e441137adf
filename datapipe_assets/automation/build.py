"""All that Dagster is given: assets, jobs, sensors, the schedule and resources."""

import logging
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from datapipe_assets.automation.ablate import ablate
from datapipe_assets.automation.advance import advance
from datapipe_assets.automation.failures import lost_workers, report_failure
from datapipe_assets.automation.jobs import backfill, backfill_schedule, carry_on
from datapipe_assets.automation.landing import new_dumps, new_snapshots
from datapipe_assets.automation.mirroring import mirror_store, shape_of
from datapipe_assets.automation.ticks import sensor
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.asset import as_asset
from datapipe_assets.graph.events import INPUT_FILES, RECIPE
from datapipe_assets.graph.mirror import IN_FORCE
from datapipe_assets.graph.resources import define_resources
from datapipe_assets.home import Home, ensure_home, home_folder, open_home
from datapipe_assets.recipe.recipe import Recipe


def build_definitions(
    home: Home | str | os.PathLike[str], resources: Mapping[str, Any] | None = None
) -> dg.Definitions:
    """The home's definitions. `resources` replace the usual ones in every asset, job and sensor.

    A home that does not exist is made by the first run or tick.
    """
    home, given = home if isinstance(home, Home) else _home_at(home_folder(home)), dict(resources or {})
    try:
        corpus = Corpus(home, given)
        definitions = _define(corpus, given)
        if corpus.recipe.steps:  # Dagster refuses some names.
            dg.Definitions.validate_loadable(definitions)
        return definitions
    except Exception as mistake:  # Runs and ticks read the recipe afresh, and say what is wrong with it.
        logging.getLogger(__name__).warning(f"Showing the default recipe's assets. {mistake}")
        return _define(Corpus(home, recipe=Recipe()), given)


def _home_at(folder: Path) -> Home:
    if (folder / "home.json").exists():
        return open_home(folder)
    with tempfile.TemporaryDirectory() as elsewhere:
        return Home(folder, ensure_home(Path(elsewhere)).frozen)


def _define(corpus: Corpus, given: Mapping[str, Any]) -> dg.Definitions:
    stages, landing = corpus.pipeline.stages, corpus.home.landing(corpus.recipe)
    adding = f"To add a crawl, put its file or folder in `{landing}`, or use `datapipe run`."
    inputs = [
        dg.AssetSpec(name, description=f"{what} {adding}", group_name="sources") for name, what in INPUT_FILES.items()
    ]
    jobs = [
        dg.define_asset_job(
            job.name,
            [stage.name for stage in job.stages],
            description=f"Makes one partition of {', '.join(stage.name for stage in job.stages)}.",
            run_tags={"dagster/retry_strategy": "ALL_STEPS"},
        )
        for job in corpus.pipeline.jobs
    ]
    advancing = sensor(seconds=3, jobs=[*jobs, carry_on])(advance)
    used = {key: resource for stage in stages for key, resource in corpus.resources_of(stage).items()}
    recipe = dg.AssetSpec(
        RECIPE,
        description=f"The recipe in force, `{corpus.home.recipe_file}`, and the crawls. Its check shows any mistake.",
        group_name=stages[-1].group,
        code_version=shape_of(corpus),
    )
    return dg.Definitions(
        assets=[*inputs, recipe, *(as_asset(corpus, stage) for stage in stages)],
        asset_checks=[_recipe_in_force],
        jobs=[*jobs, backfill, carry_on, ablate],
        sensors=[new_dumps, new_snapshots, advancing, mirror_store, report_failure, lost_workers],
        schedules=[backfill_schedule(corpus.recipe.automation.backfill_cron)],
        resources=define_resources(corpus.home, given, used),
        # Runs are the unit of parallelism. A process for each step would cost more than most steps.
        executor=dg.in_process_executor,
    )


@dg.asset_check(asset=RECIPE, name=IN_FORCE)
def _recipe_in_force(corpus: dg.ResourceParam[Corpus]) -> dg.AssetCheckResult:
    """The recipe has no mistake, and its steps and models can be loaded."""
    corpus.load_models()
    return dg.AssetCheckResult(passed=True)
