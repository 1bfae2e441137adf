from functools import lru_cache
from typing import Any, NamedTuple

MAX_ROW_BYTES = 64 << 20
Path = tuple[str, ...]
"""The keys that lead to a nested value, as the row spells them."""


class Row(NamedTuple):
    line: int
    """Where the row starts, from 1. In Parquet, Arrow or a JSON array, the row's number."""
    fields: dict[str, Any]
    """By `field_key`: names are in lower case."""
    written: dict[str, Any]
    """By the names that the file gives."""
    problem: str | None = None
    """Why the row could not be read. It never quotes the row."""


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    return name.strip().lower()


def row_of(line: int, written: dict[str, Any]) -> Row:
    return Row(line, dict(zip(map(field_key, written), written.values(), strict=True)), written)


def bad_row(line: int, problem: str) -> Row:
    return Row(line, {}, {}, problem)


def find(values: dict[str, Any], key: str) -> tuple[Path, Any] | None:
    """The value under a `field_key`. Dots lead into nested objects, unless a field has them in its name."""
    for name in reversed(values):
        if field_key(name) == key:
            return (name,), values[name]
    if "." in key:
        for name, value in values.items():
            prefix = f"{field_key(name)}."
            if key.startswith(prefix) and value is None:
                return (name,), None
            if key.startswith(prefix) and isinstance(value, dict) and (inner := find(value, key[len(prefix) :])):
                return (name, *inner[0]), inner[1]
    return None


def without(values: dict[str, Any], path: Path) -> dict[str, Any]:
    others = dict(values)
    inner = others.pop(path[0], None)
    if path[1:] and isinstance(inner, dict) and (rest := without(inner, path[1:])):
        return values | {path[0]: rest}
    return others
