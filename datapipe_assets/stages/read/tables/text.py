"""A row's text: from one field, a nested one, several joined, or a chat."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from datapipe_assets.stages.read.tables.row import Path, Row, field_key, find

_CHATS = ("messages", "conversations", "conversation")
_ROLES = {"human": "user", "gpt": "assistant"}  # ShareGPT's names
_DEEPEST = 4


class NoText(Exception):
    """What keeps a row from having a text. It never quotes the row."""


class Text(NamedTuple):
    text: str
    paths: list[Path]
    """The fields that it came from."""


class TextField:
    def __init__(self, given: str | Sequence[str]) -> None:
        self._whole = field_key(given) if isinstance(given, str) else None
        self._names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
        self.never_seen = dict.fromkeys(self._names)
        """Of several fields a row may lack some, so a misspelt one shows only when all rows are read."""

    @property
    def columns(self) -> list[str]:
        """The keys of the top-level fields that may hold it."""
        keys = [*map(field_key, self._names), *([self._whole] if self._whole else [])]
        return [*keys, *(key.partition(".")[0] for key in keys), *(_CHATS if self._whole == "text" else ())]

    def of(self, row: Row) -> Text:
        if whole := self._whole and (find(row.written, self._whole) or self._unnamed(row)):
            self.never_seen.clear()
            return Text(_as_text(whole[1], whole[0]), [whole[0]])
        found = {name: value for name in self._names if (value := find(row.written, field_key(name)))}
        if not found:
            raise NoText(f'it has no field "{self._names[0]}"')
        for name in found:
            self.never_seen.pop(name, None)
        texts = [_as_text(value, path) for path, value in found.values()]
        return Text("\n\n".join(filter(str.strip, texts)), [path for path, _ in found.values()])

    def _unnamed(self, row: Row) -> tuple[Path, Any] | None:
        """What the default can only mean in a row without `text`: its one chat, or its one nested `text`."""
        if self._whole != "text":
            return None
        found = [
            (path, value)
            for path, value in _leaves(row.written)
            if (field_key(path[-1]) == "text" and isinstance(value, str))
            or (field_key(path[-1]) in _CHATS and _chat_in(value))
        ]
        return found[0] if len(found) == 1 else None


def likely_text_fields(row: Row) -> list[str]:
    """The names of the fields that could be a text, the longest first."""
    lengths = {}
    for path, value in _leaves(row.written):
        try:
            lengths[".".join(path)] = len(_as_text(value, path))
        except NoText:
            continue
    return sorted((name for name in lengths if lengths[name]), key=lambda name: -lengths[name])


def _leaves(values: dict[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and len(above) < _DEEPEST:
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _as_text(value: Any, path: Path) -> str:
    if isinstance(value, str) and field_key(path[-1]) not in _CHATS:
        return value
    if chat := _chat_in(value):
        return "\n\n".join(filter(None, map(_turn, chat)))
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and all(each is None or isinstance(each, str) for each in value):
        return "\n\n".join(filter(None, value))
    try:
        if isinstance(value, bytes):  # Older Parquet writers do not mark strings as such.
            return value.decode()
    except UnicodeDecodeError:
        pass
    raise NoText(f'its field "{".".join(path)}" is not a string')


def _chat_in(value: Any) -> list[dict[str, Any]] | None:
    if isinstance(value, str) and value.startswith("["):  # as a CSV file must store it
        try:
            value = from_json(value)
        except ValueError:
            return None
    is_chat = isinstance(value, list) and all(
        isinstance(turn, dict) and turn.keys() & {"role", "from"} for turn in value
    )
    return value if is_chat else None


def _turn(message: dict[str, Any]) -> str:
    role = str(message.get("role") or message.get("from") or "user").lower()
    content = message.get("content") or message.get("value") or message.get("text") or []
    parts = [each.get("text") if isinstance(each, dict) else each for each in _listed(content)]
    calls = [to_json(call, fallback=str).decode() for call in _listed(message.get("tool_calls") or [])]
    said = "\n\n".join(str(part).strip("\n") for part in [*parts, *calls] if part)
    # A fence, heading, table or list must start its line.
    gap = "\n\n" if said.startswith(("```", "#", "|", "- ", "1. ", "> ", "$$")) else " "
    return f"{_ROLES.get(role, role).capitalize()}:{gap}{said}" if said.strip() else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
