"""Hands a stage's functions their settings, models and resources. Every cache key follows from these arguments."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.stage import Stage
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.source_code import code_digest


class Argument(NamedTuple):
    key: object
    """Stands for it in cache keys: a setting's value, or a model's checksum."""
    load: Callable[[], Any]
    checksums: Mapping[str, str] = {}
    resource: object = None
    """The resource that it comes from, if any."""
    resource_key: str | None = None


class Arguments:
    """A parameter takes the recipe's value of its name. If it is annotated with a model resource, as in
    `model: Annotated[FastText, LanguageModel]`, that value names one or more models, and it takes those, loaded.
    """

    def __init__(self, recipe: Recipe, resources: Mapping[str, Any], methods: Mapping[str, str] | None = None) -> None:
        """`methods` stands in for those of stages that were last run with other code or resources."""
        self.recipe, self.resources = recipe, resources
        self._methods = dict(methods or {})
        self._bound: dict[tuple[Stage, Callable], dict[str, Argument]] = {}

    def method(self, stage: Stage) -> str:
        """The cache key of all that the stage does, whatever its input: its code, arguments and gates' bounds."""
        if stage.name not in self._methods:
            bounds = {key: getattr(self.recipe.gates, key) for gate in stage.gates for key in gate.keys}
            self._methods[stage.name] = digest([self.key(stage, function) for function in stage.functions], bounds)
        return self._methods[stage.name]

    def key(self, stage: Stage, function: Callable, without: tuple[str, ...] = ()) -> str:
        """The cache key of one function's code and arguments, or of all but some of them."""
        keys = {name: argument.key for name, argument in self.of(stage, function).items() if name not in without}
        return digest(stage.name, self.code_of(stage, function), keys)

    def values(self, stage: Stage, function: Callable) -> dict[str, Any]:
        return {name: argument.load() for name, argument in self.of(stage, function).items()}

    def checksums(self, stage: Stage) -> dict[str, str]:
        arguments = (argument for function in stage.functions for argument in self.of(stage, function).values())
        return {source: sha256 for argument in arguments for source, sha256 in argument.checksums.items()}

    def of(self, stage: Stage, function: Callable) -> dict[str, Argument]:
        """All but the first parameter, `kind`, and those named after an input, which differ from call to call."""
        if (stage, function) not in self._bound:
            hints, later = (
                get_type_hints(function, include_extras=True),
                {"kind", *(each.name for each in stage.inputs)},
            )
            parameters = list(inspect.signature(function).parameters.values())[1:]
            self._bound[stage, function] = {
                each.name: self.bind(stage, each, hints.get(each.name, Any))
                for each in parameters
                if each.name not in later and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            }
        return self._bound[stage, function]

    def code_of(self, stage: Stage, function: Callable) -> str:
        return code_digest(Path(inspect.getfile(function)))

    def bind(self, stage: Stage, parameter: inspect.Parameter, annotation: Any) -> Argument:
        names = [stage.section] if isinstance(stage.section, str) else stage.section
        tables = [*(getattr(self.recipe, name) for name in names), self.recipe]
        value = next(
            (getattr(each, parameter.name) for each in tables if hasattr(each, parameter.name)), parameter.default
        )
        if kind := model_kind(annotation):
            return self.bind_models(kind, value)
        return Argument(value, lambda: value)

    def bind_models(self, kind: type[ModelResource], sources: Any) -> Argument:
        resource, checksums = self.resources.get(kind.key()) or kind(), dict[str, str]()
        key = _each(lambda source: checksums.setdefault(source, resource.locate(source).sha256), sources)
        return Argument(key, partial(_each, resource.load, sources), checksums, resource, kind.key())


def model_kind(annotation: Any) -> type[ModelResource] | None:
    marks = getattr(annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, type) and issubclass(mark, ModelResource)), None)


def _each(convert: Callable[[str], Any], sources: Any) -> Any:
    if isinstance(sources, Mapping):
        return {name: convert(source) for name, source in sources.items()}
    if isinstance(sources, list | tuple):
        return tuple(map(convert, sources))
    return sources and convert(sources)
