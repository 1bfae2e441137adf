"""Reads a user's JSON Lines, CSV or Parquet file, plain or compressed, row by row in flat memory."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.input_files import open_input, shown
from datapipe_assets.stages.read.formats import format_of
from datapipe_assets.stages.read.unpack import Damage, Unpacked

MAX_ROW_BYTES = 64 << 20


class Row(NamedTuple):
    line: int
    """Where the row starts, from 1. In Parquet, the row's number."""
    fields: dict[str, Any]
    """By `field_key`: names are in lower case."""
    problem: str | None = None
    """Why the row could not be read. It never quotes the row."""


def field_key(name: str) -> str:
    return name.strip().lower()


def read_rows(location: str | Path, text_fields: Sequence[str] = ()) -> Iterator[Row]:
    """Every row. One that is bad, or has no string in one of `text_fields`, is an error that names its line."""
    for row in scan_rows(location):
        if problem := row.problem or next(filter(None, (lacks_text(row, name) for name in text_fields)), None):
            raise DatapipeError(f"{shown(str(location))}, line {row.line}: {problem}.")
        yield row


def lacks_text(row: Row, name: str) -> str | None:
    """What is wrong with the row's field `name`, unless it is a string."""
    if field_key(name) not in row.fields:
        return f'it has no field "{name}"'
    return None if isinstance(row.fields[field_key(name)], str) else f'its field "{name}" is not a string'


def scan_rows(location: str | Path, piece: int = 0, pieces: int = 1) -> Iterator[Row]:
    """The rows of one piece of the file, bad ones included. A name that says nothing else is read as JSON Lines."""
    location = str(location)
    format = format_of(location)
    if format == "parquet":
        yield from _parquet_rows(location, piece, pieces)
        return
    with open_input(location) as stored:
        try:
            yield from (_csv_rows if format == "csv" else _json_rows)(_lines(Unpacked(stored)), piece, pieces)
        except Damage as damage:
            raise DatapipeError(f"{shown(location)} cannot be read: {damage}.") from damage


def _lines(stream: Unpacked) -> Iterator[bytes | None]:
    """None stands for a line over the limit."""
    line = stream.next_line(MAX_ROW_BYTES).removeprefix(codecs.BOM_UTF8)
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Damage("it is UTF-16; save it as UTF-8")
    while line:
        too_long = len(line) >= MAX_ROW_BYTES - len(codecs.BOM_UTF8)
        while too_long and line and not line.endswith(b"\n"):
            line = stream.readline(1 << 20)
        yield None if too_long else line
        line = stream.next_line(MAX_ROW_BYTES)


def _json_rows(lines: Iterator[bytes | None], piece: int, pieces: int) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if (number - 1) % pieces != piece or (line and line.isspace()):
            continue
        if line is None:
            yield Row(number, {}, f"it is longer than {MAX_ROW_BYTES >> 20} MB")
            continue
        try:
            value = from_json(line.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
        except ValueError as error:
            yield Row(number, {}, f"it is not one line of JSON in UTF-8 ({str(error).split(' at line ')[0]})")
            continue
        if isinstance(value, dict):
            yield Row(number, {field_key(name): field for name, field in value.items()})
        else:
            yield Row(number, {}, "it is not a JSON object (JSON Lines has one object on each line)")


def _csv_rows(lines: Iterator[bytes | None], piece: int, pieces: int) -> Iterator[Row]:
    number, undecodable = 0, 0

    def decoded() -> Iterator[str]:
        nonlocal number, undecodable
        for line in lines:
            number += 1
            if line is None:
                raise Damage(f"line {number} is longer than {MAX_ROW_BYTES >> 20} MB")
            try:
                yield line.decode()
            except UnicodeDecodeError:
                undecodable = number
                yield line.decode(errors="replace")

    texts = decoded()
    header = next((text for text in texts if text.strip(",;\t\r\n ")), "")
    csv.field_size_limit(MAX_ROW_BYTES)
    reader = csv.reader(chain([header], texts), delimiter=max(",;\t", key=header.count), strict=True)
    names: list[str] = []
    index = -1
    while True:
        start = number + 1 if names else number
        try:
            cells = next(reader, None)
        except csv.Error as error:
            # After a stray quote nobody can tell where the following rows start.
            raise Damage(f"the row at line {start} is not valid CSV ({error})") from error
        if cells is None:
            return
        if not names:
            names = [field_key(cell) for cell in cells]
        elif any(map(str.strip, cells)) and (index := index + 1) % pieces == piece:
            if undecodable >= start:
                yield Row(start, {}, "it is not UTF-8; save the file as UTF-8")
            elif any(cells[len(names) :]):
                yield Row(start, {}, f"it has {len(cells)} cells, and the header has {len(names)}")
            else:
                yield Row(start, dict(zip(names, cells, strict=False)))


def _parquet_rows(location: str, piece: int, pieces: int) -> Iterator[Row]:
    import polars as pl

    try:
        table = pl.scan_parquet(location, glob=False, hive_partitioning=False, credential_provider=None)
        table = table.select(name for name, kind in table.collect_schema().items() if "Binary" not in str(kind))
        total = table.select(pl.len()).collect().item()
        start, stop = total * piece // pieces, total * (piece + 1) // pieces
        for batch in table.slice(start, stop - start).collect_batches(chunk_size=256):
            names = [field_key(name) for name in batch.columns]
            for values in batch.iter_rows():
                start += 1
                yield Row(start, dict(zip(names, values, strict=True)))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DatapipeError(f"{shown(location)} cannot be read as Parquet: {str(error).splitlines()[0]}") from error
