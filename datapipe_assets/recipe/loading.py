"""Reads a recipe from TOML, and says what is wrong with it in the user's terms."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.recipe import Recipe

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
PATH_KEY = re.compile(r"(^|_)(model|path|file)s?$")
_NOT_A_PATH = re.compile(r"embedded:|[a-z0-9]+://|CC-MAIN-\d{4}-\d\d$|$")


def find_recipe(name: str) -> Path:
    """A file, or else one of the presets."""
    path = Path(name).expanduser()
    if not path.exists() and name not in PRESETS:
        raise DatapipeError(f"The recipe {name} is no file, and none of the presets: {', '.join(PRESETS)}.")
    return path if path.is_file() else PRESETS.get(name, path)


def read_tables(path: Path) -> dict[str, Any]:
    """The keys that the file sets, with paths made absolute against its folder."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DatapipeError(f"The recipe {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DatapipeError(f"The recipe {path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DatapipeError(f"The recipe {path} is not valid TOML: {error}.") from None
    folder, steps = path.absolute().parent, tables.pop("steps", None)
    if isinstance(steps, list):  # Only a step itself knows which of its parameters are paths.
        steps = [
            {**step, "relative_to": str(folder / str(step.get("relative_to", "")))} if isinstance(step, dict) else step
            for step in steps
        ]
    return _with_absolute_paths(tables, folder) | ({"steps": steps} if steps else {})


def load_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(read_tables(path))
    except ValidationError as error:
        mistakes = dict.fromkeys(_describe(each["loc"], each["type"], each["msg"]) for each in error.errors())
        raise DatapipeError(f"The recipe {path} has a mistake: {' '.join(mistakes)}") from None


def sections_in(annotation: Any) -> list[type[BaseModel]]:
    """The tables that a key's type is made of."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for argument in get_args(annotation) for section in sections_in(argument)]


def _with_absolute_paths(value: Any, folder: Path, is_path: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: _with_absolute_paths(item, folder, bool(PATH_KEY.search(key)) or (is_path and isinstance(item, str)))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_absolute_paths(item, folder, is_path and isinstance(item, str)) for item in value]
    if is_path and isinstance(value, str) and not _NOT_A_PATH.match(value):
        return str(folder / Path(value).expanduser())
    return value


def _describe(location: tuple[int | str, ...], kind: str, message: str) -> str:
    key = ".".join(map(str, location))
    if kind != "extra_forbidden":
        return f"{f'`{key}`: ' if key else ''}{message.removeprefix('Value error, ').rstrip('.')}."
    section: type[BaseModel] = Recipe
    for step in location[:-1]:
        if (field := section.model_fields.get(str(step))) and (inner := sections_in(field.annotation)):
            section = inner[0]
    (nearest,) = difflib.get_close_matches(str(location[-1]).lower(), section.model_fields, 1, cutoff=0)
    return f"`{key}` is not a key. The nearest is `{'.'.join(map(str, [*location[:-1], nearest]))}`."
