"""Fills the parameters of a user's step: from its table in the recipe, or with a resource."""

import atexit
import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, PydanticSchemaGenerationError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from datapipe_assets.commit.arguments import Argument, Arguments, model_kind
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import PATH_KEY
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import locate
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.source_code import PACKAGE
from datapipe_assets.steps.running import user_traceback
from datapipe_assets.steps.user_code import UserCode

_started: dict[str, Any] = {}
_open_resources = ExitStack()


class StepArguments(Arguments):
    @cached_property
    def given_keys(self) -> dict[str, str]:
        """A worker is told these, since it cannot see the source of a class from the caller's script."""
        return {name: _resource_key(each) for name, each in self.resources.items() if not isinstance(each, ObjectStore)}

    def code_of(self, stage: Stage, function: Callable) -> str:
        return getattr(stage, "user_code", "") or super().code_of(stage, function)

    def bind(self, stage: Stage, parameter: inspect.Parameter, annotation: Any) -> Argument:
        entry, name = getattr(stage, "entry", None), parameter.name
        if entry is None:
            return super().bind(stage, parameter, annotation)
        if name in self.resources:
            return _resource(stage, name, self.resources[name], self.given_keys[name])
        value, folder = (entry.model_extra or {}).get(name, parameter.default), Path(entry.relative_to)
        try:
            if resource_type := next(filter(_is_resource_type, [annotation, *get_args(annotation)]), None):
                if isinstance(value, dict) or value is parameter.empty:
                    settings = value if isinstance(value, dict) else {}
                    value = resource_type(**{key: _located(key, each, folder) for key, each in settings.items()})
                return _resource(stage, name, value, _resource_key(value))
            if value is parameter.empty:
                raise DatapipeError(
                    f"The step {stage.name} needs `{name}`. Set it in the recipe, or give it as a resource."
                )
            if value is not parameter.default:
                with suppress(PydanticSchemaGenerationError):
                    value = TypeAdapter(annotation).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, [name, *first["loc"]]))
            raise DatapipeError(f"The step {stage.name} has a mistake in `{key}`: {first['msg']}.") from None
        value = _located(name, value, folder)
        if kind := model_kind(annotation):
            return self.bind_models(kind, value)
        return Argument(_key(value, name), lambda: value)

    def bind_models(self, kind: type[ModelResource], sources: Any) -> Argument:
        argument, given = super().bind_models(kind, sources), self.resources.get(kind.key())
        if given is None or type(given) is kind:
            return argument
        return argument._replace(key=(argument.key, self.given_keys[kind.key()]))


def _is_resource_type(annotation: Any) -> bool:
    dagster = sys.modules.get("dagster")
    return bool(dagster and isinstance(annotation, type) and issubclass(annotation, dagster.ConfigurableResource))


def _located(name: str, value: Any, folder: Path) -> Any:
    """A Path is relative to the recipe. So is a string that is called a path or file, if it names one."""
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, str) and value and PATH_KEY.search(name):
        with suppress(OSError, ValueError):
            return str(folder / value) if (folder / value).exists() else value
    return value


def _key(value: Any, name: str = "") -> object:
    """A file counts by its content, if it is given as a Path or under a name that says so."""
    if isinstance(value, Path) or (isinstance(value, str) and PATH_KEY.search(name)):
        with suppress(OSError, ValueError):
            if Path(value).is_absolute() and Path(value).is_file():
                return locate(str(value), what="The file").sha256
    if isinstance(value, dict):
        return {str(key): _key(item, str(key)) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    # Any other object is a default in the step's own code, which is hashed.
    return to_jsonable_python(value, fallback=lambda other: type(other).__name__)


def _resource(stage: Stage, name: str, resource: Any, key: str) -> Argument:
    def start() -> Any:
        try:
            return started(resource, key)
        except Exception as error:
            cause = user_traceback(error.__cause__ or error)
            raise DatapipeError(f"The resource `{name}` of the step {stage.name} cannot be set up.\n{cause}") from None

    return Argument(key, start, resource=resource, resource_key=name)


def _resource_key(resource: Any) -> str:
    """Of its class's code and its settings."""
    code: list[str] = []
    for kind in type(resource).__mro__:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        if (
            file.endswith(".py")
            and "site-packages" not in file
            and not file.startswith((sys.base_prefix, str(PACKAGE)))
        ):
            code.append(UserCode(Path(file), kind.__qualname__.partition(".")[0]).digest)
    if isinstance(resource, BaseModel):
        return digest(code, _key({name: getattr(resource, name) for name in type(resource).model_fields}))
    import joblib

    return digest(code, joblib.hash(getattr(resource, "__dict__", resource)))


def started(resource: Any, key: str | None = None) -> Any:
    """A Dagster resource is set up once in each process, and torn down when that ends. Anything else is itself."""
    dagster = sys.modules.get("dagster")
    if not (dagster and isinstance(resource, dagster.ConfigurableResource | dagster.ResourceDefinition)):
        return resource
    if (key := key or _resource_key(resource)) not in _started:
        if not _started:
            atexit.register(_open_resources.close)
            Finalize(None, _open_resources.close, exitpriority=0)  # A pool's workers skip `atexit`.
        _started[key] = _open_resources.enter_context(dagster.build_resources({"resource": resource})).resource
    return _started[key]
