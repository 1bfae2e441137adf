"""From a home, or from a run's resources, to the plan of what it should hold."""

from pathlib import Path
from typing import Any

import dagster as dg

from datapipe_assets.assets.pipeline import PIPELINE
from datapipe_assets.commit.plan import Plan, resource_key
from datapipe_assets.home import Home, open_home
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.object_store import ObjectStore

PLAN_RESOURCES = {"home", "object_store"}


class HomeFolder(dg.ConfigurableResource):
    """The folder with the recipe in force. Each run reads it afresh, so an edit needs no reload."""

    path: str

    def open(self) -> Home:
        return open_home(Path(self.path))


def resources_of(home: Home) -> dict[str, dg.ConfigurableResource]:
    models = {resource_key(kind): kind() for stage in PIPELINE for kind in stage.models}
    return {"home": HomeFolder(path=str(home.folder)), "object_store": ObjectStore(url=home.store_url), **models}


def plan_of(home: Home, recipe: Recipe | None = None) -> Plan:
    return Plan(PIPELINE, recipe or home.recipe(), home.layout, ObjectStore(url=home.store_url))


def plan_from(resources: Any) -> Plan:
    home = resources.home.open()
    return Plan(PIPELINE, home.recipe(), home.layout, resources.object_store, resources.original_resource_dict)
