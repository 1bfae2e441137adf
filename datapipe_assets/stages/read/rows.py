"""Reads a user's table, plain or compressed, row by row in flat memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read.formats import format_of
from datapipe_assets.stages.read.opened import opened
from datapipe_assets.stages.read.part import WHOLE
from datapipe_assets.stages.read.tables.records import scan_rows
from datapipe_assets.stages.read.tables.row import Row, field_key
from datapipe_assets.stages.read.tables.text import NoText, TextField
from datapipe_assets.stages.read.unpack import Damage

__all__ = ["Row", "field_key", "read_rows"]


def read_rows(location: str | Path, text_fields: Sequence[str] = ()) -> Iterator[Row]:
    """Every row, with a string under each of `text_fields`. A row that is bad or has none is an error.

    These may be nested, joined or a chat, as in a source. A name that says nothing else is read as JSON Lines.
    """
    texts = {field_key(name): TextField(name) for name in text_fields}
    wanted = [name for text in texts.values() for name in text.columns]
    with opened(str(location)) as file:
        try:
            for row in scan_rows(file, format_of(str(location)), WHOLE, wanted):
                try:
                    if row.problem:
                        raise NoText(row.problem)
                    row.fields.update({key: text.of(row).text for key, text in texts.items()})
                except NoText as problem:
                    raise DatapipeError(f"{file.label}, line {row.line}: {problem}.") from None
                yield row
        except Damage as damage:
            raise DatapipeError(f"{file.label} cannot be read: {damage}.") from None
