"""A table's rows as records. A row's offset is its line or number."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any

from pydantic_core import to_json

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.formats import Format, ending_of
from datapipe_assets.stages.read.licenses import UNKNOWN, license_in_field
from datapipe_assets.stages.read.opened import Opened
from datapipe_assets.stages.read.part import Piece
from datapipe_assets.stages.read.record import BAD_ROW, NOT_DATA, Record, Unread, id_from, unread_record
from datapipe_assets.stages.read.tables.arrow_rows import arrow_rows, parquet_rows
from datapipe_assets.stages.read.tables.csv_rows import csv_rows
from datapipe_assets.stages.read.tables.json_rows import json_rows
from datapipe_assets.stages.read.tables.row import Row, field_key, find, row_of, without
from datapipe_assets.stages.read.tables.text import NoText, TextField, likely_text_fields
from datapipe_assets.text.batches import bounded_batches

# As The Stack and its kin name it, at the top or under `metadata` or `meta`.
_LICENSE_FIELDS = ("license", "licence", "licenses", "detected_licenses", "max_stars_repo_licenses")
_LOOK_AHEAD_ROWS, _LOOK_AHEAD_CHARACTERS = 1000, 1 << 20
_EXCLUDE = "add the file to `input.exclude` in the recipe"


class NoTextField(DatapipeError):
    """No row of a table has the field that is to hold the text."""


def scan_rows(file: Opened, format: Format | None, piece: Piece, wanted: Sequence[str]) -> Iterator[Row]:
    """The rows of one piece, bad ones included. `wanted` has the keys of the fields that may hold the text."""
    match format:
        case "parquet":
            return parquet_rows(file.stream, piece, wanted)
        case "arrow":
            return arrow_rows(file.stream, piece, wanted)
        case "csv":
            return csv_rows(file.stream, piece, wanted)
    return json_rows(file.stream, piece)


def read_table(file: Opened, format: Format, piece: Piece, fields: Fields) -> Iterator[Record]:
    text = TextField(fields.text_field)
    wanted = text.columns
    if format != "csv":  # An id may be binary.
        wanted += [field_key(fields.id_field), field_key(fields.url_field)]
    rows = scan_rows(file, format, piece, wanted)
    if ending_of(file.file) == ".json":
        first = list(islice(rows, 2))
        if len(first) == 1 and first[0].line == 1 and not first[0].problem and not _has_text(first[0], text):
            lone, first = first[0], _wrapped_rows(first[0], text)
            if not first:
                problem = f'it is one JSON object, with no field "{fields.text_field}". {_advice(lone)}'
                yield unread_record(file.file, Unread(NOT_DATA, problem))
        rows = chain(first, rows)
    yield from _with_licenses(_records(file, rows, fields, text))


def _records(file: Opened, rows: Iterator[Row], fields: Fields, text: TextField) -> Iterator[Record]:
    id_key, url_key = field_key(fields.id_field), field_key(fields.url_field)
    first_bad, last_good, without_text = None, None, None
    for count, row in enumerate(rows, 1):
        id_field, url_field = find(row.written, id_key), find(row.written, url_key)
        source_id, url = _scalar(id_field and id_field[1]), _scalar(url_field and url_field[1])
        try:
            if row.problem:
                raise NoText(row.problem)
            found = text.of(row)
        except NoText as fault:
            first_bad = first_bad or f"line {row.line}: {fault}"
            without_text = without_text or (None if row.problem else row)
            if file.is_member and not last_good and count == _LOOK_AHEAD_ROWS:
                break  # It is some other table that was packed along, and its rows are not damaged.
            name = id_from(file.file, str(row.line))
            yield Record(name, file.file, row.line, url, fate=BAD_ROW, problem=str(fault), source_id=source_id)
            continue
        last_good, others = row, row.written
        for path in found.paths:
            others = without(others, path)
        for field in (id_field, url_field):
            if field and not isinstance(field[1], list | dict):
                others = without(others, field[0])
        body, day = found.text.replace("\r\n", "\n") if "\r" in found.text else found.text, row.fields.get("date")
        yield Record(
            id_from(source_id, url, body),
            file.file,
            row.line,
            url,
            day.isoformat() if isinstance(day, date) else _scalar(day),
            text=body,
            source_id=source_id,
            license=_license(row.fields) if others else None,
            title=_scalar(row.fields.get("title")),
            metadata=to_json(others, inf_nan_mode="null", bytes_mode="hex").decode() if others else None,
        )
    if first_bad and not last_good:
        problem = f"{file.label} has no row that can be read; {first_bad}."
        if without_text:
            raise NoTextField(f"{problem} {_advice(without_text)} Or {_EXCLUDE}.")
        raise DatapipeError(f"{problem} Mend or replace the file, or {_EXCLUDE}.")
    if last_good and text.never_seen:
        missing = next(iter(text.never_seen))
        raise NoTextField(f'{file.label} has no row with the field "{missing}". {_advice(last_good)}')


def _advice(row: Row) -> str:
    likely = [name for name in likely_text_fields(row) if len(name) <= 60][:5]
    if not likely:
        return "None of its fields holds text."
    return f"Name the text's field with --text-field; these hold text: {', '.join(likely)}."


def _has_text(row: Row, text: TextField) -> bool:
    try:
        text.of(row)
    except NoText:
        return False
    return True


def _wrapped_rows(wrapper: Row, text: TextField) -> list[Row]:
    """The rows of a file such as `{"version": 1, "data": [...]}`, if just one of its lists has texts."""
    lists = [value for value in wrapper.written.values() if isinstance(value, list)]
    tables = [
        [row_of(number, each) for number, each in enumerate(values, 1)]
        for values in lists
        if all(isinstance(each, dict) for each in values)
    ]
    with_texts = [rows for rows in tables if any(_has_text(row, text) for row in rows)]
    return with_texts[0] if len(with_texts) == 1 else []


def _license(fields: dict[str, Any]) -> str | None:
    for values in (fields, fields.get("metadata"), fields.get("meta")):
        if isinstance(values, dict):
            for name in _LICENSE_FIELDS:
                if name in values:
                    return license_in_field(values[name])
    return None


def _with_licenses(records: Iterator[Record]) -> Iterator[Record]:
    """In a table that names licences, a row that names none has an unknown one. JSON writers often omit nulls."""
    names_licenses = False
    for batch in bounded_batches(records, lambda each: len(each.text or ""), _LOOK_AHEAD_ROWS, _LOOK_AHEAD_CHARACTERS):
        names_licenses = names_licenses or any(record.license for record in batch)
        if names_licenses:
            batch = [record if record.license else record._replace(license=UNKNOWN) for record in batch]
        yield from batch


def _scalar(value: Any) -> str | None:
    return None if value is None or isinstance(value, list | dict) else str(value).strip() or None
