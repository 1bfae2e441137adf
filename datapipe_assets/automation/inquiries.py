"""What a data lead asks, as jobs to launch from the UI. Each answer is in its run's output metadata."""

from pathlib import Path

import dagster as dg
from pydantic import Field
from pydantic_core import to_jsonable_python

from datapipe_assets.automation.orders import forget_errors, place_order
from datapipe_assets.automation.purge import purge
from datapipe_assets.commit.takedowns import save_takedown
from datapipe_assets.graph.planning import HomeFolder, plan_of
from datapipe_assets.insight.explain import explain
from datapipe_assets.insight.preview import preview
from datapipe_assets.insight.takedown import plan_takedown, versions_holding
from datapipe_assets.recipe.loading import load_recipe

_ONCE = {"dagster/max_retries": "0"}


class ExplainConfig(dg.Config):
    url_or_id: str


class PreviewConfig(dg.Config):
    recipe_file: str = Field(description="The absolute path of the recipe to compare with the one in force.")


class TakedownConfig(dg.Config):
    urls_or_domains: list[str]
    dry_run: bool = Field(True, description="Only list what would be removed.")


def _answer(context: dg.OpExecutionContext, **answers: object) -> None:
    context.add_output_metadata(
        {name: dg.MetadataValue.json(to_jsonable_python(each)) for name, each in answers.items()}
    )


@dg.op
def explain_document(context: dg.OpExecutionContext, config: ExplainConfig, home: HomeFolder) -> None:
    _answer(context, documents=explain(plan_of(home.open()), config.url_or_id))


@dg.op
def preview_recipe(context: dg.OpExecutionContext, config: PreviewConfig, home: HomeFolder) -> None:
    opened = home.open()
    _answer(context, preview=preview(plan_of(opened), plan_of(opened, load_recipe(Path(config.recipe_file)))))


@dg.op
def record_takedown(context: dg.OpExecutionContext, config: TakedownConfig, home: HomeFolder) -> None:
    plan = plan_of(home.open())
    takedown = plan_takedown(plan, config.urls_or_domains)
    _answer(context, takedown=takedown, dataset_versions_that_hold_it=versions_holding(plan, takedown))
    if not config.dry_run:
        forget_errors(plan)
        save_takedown(plan.store, takedown)
        place_order(plan.store, then_purge=True)


@dg.op
def purge_taken_down(context: dg.OpExecutionContext, home: HomeFolder) -> None:
    context.add_output_metadata({"bytes_removed": purge(plan_of(home.open()), context.instance)})


@dg.job(name="explain", tags=_ONCE)
def explain_job() -> None:
    """A document's way: its origin, each signal against its bound, its duplicates, and where its tokens lie."""
    explain_document()


@dg.job(name="preview", tags=_ONCE)
def preview_job() -> None:
    """What another recipe would gain and lose, and which partitions it would run again. Changes nothing."""
    preview_recipe()


@dg.job(name="takedown", tags=_ONCE)
def takedown_job() -> None:
    """Records a takedown. The `advance` sensor then builds a dataset without it, and launches `purge`."""
    record_takedown()


@dg.job(name="purge")
def purge_job() -> None:
    """Removes superseded tables, reports and samples, which may hold text that was taken down."""
    purge_taken_down()
