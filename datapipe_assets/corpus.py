"""The one place where a home, its recipe and the resources are put together."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any, Literal

from pydantic import BaseModel

from datapipe_assets.commit.catalog import Catalog
from datapipe_assets.commit.crawls import Register
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import load_record, save_record
from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.home import Home
from datapipe_assets.insight.format_1 import Format1Plan
from datapipe_assets.pipeline import build_pipeline
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.steps.arguments import StepArguments

STORE_KEY = "object_store"
_LAST_BUILD = "last_build.json"


class LastBuild(BaseModel, frozen=True):
    """What a reader cannot know by itself: the code and the resources with which the home was last worked on."""

    format: Literal[2] = 2
    release: str
    methods: dict[str, str]
    given_resources: list[str]
    """The stages that used a resource which the caller gave."""


class Corpus:
    """A home under one recipe, by default its own. `resources` replace the usual ones wherever they are used."""

    def __init__(self, home: Home, resources: Mapping[str, Any] | None = None, recipe: Recipe | None = None) -> None:
        self.home, self.resources, self._recipe = home, dict(resources or {}), recipe
        self.store: ObjectStore = self.resources.get(STORE_KEY) or ObjectStore(url=home.store_url)

    @cached_property
    def recipe(self) -> Recipe:
        return self._recipe or self.home.recipe()

    @cached_property
    def pipeline(self) -> Pipeline:
        return build_pipeline(self.recipe)

    @cached_property
    def arguments(self) -> StepArguments:
        return StepArguments(self.recipe, self.resources)

    def under(self, recipe: Recipe) -> "Corpus":
        return Corpus(self.home, self.resources, recipe)

    def register(self) -> Register:
        return Register(self.store, self.home.layout, self.home.folder)

    def plan(self, is_narrow: bool = False) -> Plan:
        """For working on the home: what the present code, recipe and resources should give."""
        return Plan(self.pipeline, self.arguments, self.register(), Catalog(self.store, is_narrow))

    def view(self) -> Plan:
        """For reading the home. It also shows what an earlier release built, or a run with other resources."""
        register, catalog = self.register(), Catalog(self.store)
        if (last := load_record(self.store, _LAST_BUILD, LastBuild)) is None:
            is_old = bool(register.names) and Format1Plan.is_needed(self.store, register.names[0])
            return (Format1Plan if is_old else Plan)(self.pipeline, self.arguments, register, catalog)
        is_outdated = last.release != _release()
        methods = {name: last.methods[name] for name in (last.methods if is_outdated else last.given_resources)}
        plan = Plan(self.pipeline, StepArguments(self.recipe, self.resources, methods), register, catalog)
        plan.is_outdated = is_outdated
        return plan

    def note_build(self) -> None:
        """Call this before any work, so that `view` shows its results."""
        stages = self.pipeline.stages
        build = LastBuild(
            release=_release(),
            methods={stage.name: self.arguments.method(stage) for stage in stages},
            given_resources=[stage.name for stage in stages if self.resources.keys() & self.resources_of(stage)],
        )
        if build != load_record(self.store, _LAST_BUILD, LastBuild):
            save_record(self.store, _LAST_BUILD, build)

    def resources_of(self, stage: Stage) -> dict[str, Any]:
        """The models and other resources that a stage uses, by key."""
        arguments = (each for function in stage.functions for each in self.arguments.of(stage, function).values())
        return {each.resource_key: each.resource for each in arguments if each.resource_key}

    def check_resources(self) -> None:
        """A resource that nothing uses is most likely misspelt."""
        known = {STORE_KEY, *(key for stage in self.pipeline.stages for key in self.resources_of(stage))}
        if unknown := sorted(self.resources.keys() - known):
            raise DatapipeError(f"No stage uses a resource called {unknown[0]}. They use: {', '.join(sorted(known))}.")

    def load_models(self) -> None:
        """Fails by name, before any work, if a model is missing or corrupt."""
        for stage in self.pipeline.stages:
            for function in stage.functions:
                for argument in self.arguments.of(stage, function).values():
                    if argument.checksums:
                        argument.load()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the recipe as it was when the run began."""
        return _restored, (
            self.home,
            self.resources,
            self.recipe.model_dump(exclude_unset=True),
            self.arguments.given_keys,
        )


def _restored(home: Home, resources: Mapping[str, Any], recipe: dict[str, Any], keys: dict[str, str]) -> Corpus:
    corpus = Corpus(home, resources, Recipe.model_validate(recipe))
    corpus.arguments.given_keys = keys
    return corpus


@cache
def _release() -> str:
    """Changes with the built-in stages' code, models and defaults."""
    arguments = StepArguments(recipe := Recipe(), {})
    return digest([arguments.method(stage) for stage in build_pipeline(recipe).stages])
