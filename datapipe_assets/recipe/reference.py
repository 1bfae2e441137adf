"""The commented recipe and the recipe reference, both from the recipe's model."""

import inspect
import json
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from datapipe_assets.recipe.loading import sections_in
from datapipe_assets.recipe.recipe import Recipe


class Key(NamedTuple):
    name: str
    default: str | None
    """As TOML. None if the key has no value until one is given."""
    description: str


class Table(NamedTuple):
    header: str
    description: str
    keys: list[Key]
    is_example: bool
    """It exists only where the user writes one, such as an entry of a list."""


def commented_recipe() -> str:
    lines = ["# Every key is optional, and is shown with its default. Remove the # in front of one to change it."]
    for table in _tables(Recipe, Recipe(), ()):
        lines += ["", *_comment(table.description), f"# {table.header}" if table.is_example else table.header]
        for key in table.keys:
            lines += [*_comment(key.description), f"# {key.name} = {key.default or '...'}"]
    return "\n".join(lines) + "\n"


def reference_page() -> str:
    lines = [
        "# Recipe reference",
        "",
        "A recipe is one TOML file. Every key is optional; an unknown one is an error. Paths are relative to the file.",
        "A model is a path, `embedded:FILE`, `hf://OWNER/REPO/FILE` or `https://...#sha256=HEX`.",
        "`make docs` writes this page from the recipe's model.",
    ]
    for table in _tables(Recipe, Recipe(), ()):
        lines += ["", f"## `{table.header}`", *(["", table.description] if table.description else [])]
        lines += ["", "| Key | Default | Meaning |", "|---|---|---|"] if table.keys else []
        for name, default, description in table.keys:
            cells = (f"`{name}`", f"`{default}`" if default else "", description)
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def _tables(
    section: type[BaseModel], defaults: BaseModel | None, path: tuple[str, ...], header: str = "", note: str = ""
) -> Iterator[Table]:
    fields = ((name, field) for name, field in section.model_fields.items() if name != "where")
    inner = {name: found[0] for name, field in fields if (found := sections_in(field.annotation))}
    if path:
        keys = [_key(name, field, defaults) for name, field in section.model_fields.items() if name not in inner]
        # A table that repeats its parent's keys says so in its note.
        own = [] if note.startswith("The same") else keys
        is_example = defaults is None or any(field.is_required() for field in section.model_fields.values())
        yield Table(header, note or _flat(inspect.getdoc(section) if section.__doc__ else ""), own, is_example)
    for name, table in inner.items():
        field = section.model_fields[name]
        shape = get_origin(field.annotation)
        dotted = (*path, name, "NAME") if shape is dict else (*path, name)
        title = f"[[{'.'.join(dotted)}]]" if shape in (tuple, list) else f"[{'.'.join(dotted)}]"
        given = getattr(defaults, name, None)
        yield from _tables(table, given if isinstance(given, table) else None, dotted, title, _flat(field.description))


def _key(name: str, field: FieldInfo, defaults: BaseModel | None) -> Key:
    default = (
        getattr(defaults, name)
        if defaults
        else None
        if field.is_required()
        else field.get_default(call_default_factory=True)
    )
    choices = [f"`{each}`" for each in get_args(field.annotation) if isinstance(each, str)]
    description = _flat(field.description) or ("False turns this off." if name == "enabled" else "")
    extra = [f"One of {', '.join(choices)}." * bool(choices), "Required." * (field.is_required() and not defaults)]
    return Key(
        name,
        None if default is None else _toml(to_jsonable_python(default)),
        " ".join(filter(None, [description, *extra])),
    )


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{key if key.isalnum() else json.dumps(key)} = {_toml(item)}" for key, item in value.items())
            + "}"
        )
    return json.dumps(value, ensure_ascii=False)


def _flat(text: str | None) -> str:
    return " ".join((text or "").split())


def _comment(text: str) -> list[str]:
    return [f"## {line}" for line in textwrap.wrap(text, 110)]


if __name__ == "__main__":
    print(reference_page(), end="")
