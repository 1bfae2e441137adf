"""Rows of JSON Lines, CSV and Parquet as records. A row's offset is its line number."""

from collections.abc import Iterator

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import BAD_ROW, Record, id_from
from datapipe_assets.stages.read.rows import Row, field_key, lacks_text, scan_rows
from resources.input_files import shown


def read_table(part: Part, fields: Fields) -> Iterator[Record]:
    first_bad, any_good = None, False
    for row in scan_rows(part.location, part.piece, part.pieces):
        url, source_id = _field(row, fields.url_field), _field(row, fields.id_field)
        if problem := row.problem or lacks_text(row, fields.text_field):
            first_bad = first_bad or f"line {row.line}: {problem}"
            name = id_from(part.file, str(row.line))
            yield Record(name, part.file, row.line, url, fate=BAD_ROW, problem=problem, source_id=source_id)
            continue
        any_good = True
        text = row.fields[field_key(fields.text_field)].replace("\r\n", "\n")
        date, license = _field(row, "date"), _field(row, "license")
        name = id_from(source_id, url, text)
        yield Record(name, part.file, row.line, url, date, text=text, source_id=source_id, license=license)
    if first_bad and not any_good:
        advice = "Name the text's field with --text-field, or add the file to `input.exclude` in the recipe."
        raise DatapipeError(f"{shown(part.location)} has no row that can be read; {first_bad}. {advice}")


def _field(row: Row, name: str) -> str | None:
    value = row.fields.get(field_key(name))
    return None if value is None or isinstance(value, list | dict) else str(value).strip() or None
