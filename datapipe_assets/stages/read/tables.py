"""Rows of JSON Lines, CSV and Parquet as records. A row's offset is its line number."""

from collections.abc import Iterator

from pydantic_core import to_json

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.read.licenses import license_in_field
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import BAD_ROW, Record, id_from
from datapipe_assets.stages.read.rows import Row, field_key, lacks_text, scan_rows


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
        date = _field(row, "date")
        license = license_in_field(row.fields["license"]) if "license" in row.fields else None
        name = id_from(source_id, url, text)
        used = {field_key(each) for each in (fields.text_field, fields.id_field, fields.url_field)}
        others = {key: value for key, value in row.fields.items() if key not in used}
        metadata = to_json(others, inf_nan_mode="null", bytes_mode="base64").decode() if others else None
        record = Record(name, part.file, row.line, url, date, text=text, source_id=source_id, license=license)
        yield record._replace(title=_field(row, "title"), metadata=metadata)
    if first_bad and not any_good:
        advice = "Name the text's field with --text-field, or add the file to `input.exclude` in the recipe."
        raise DatapipeError(f"{shown(part.location)} has no row that can be read; {first_bad}. {advice}")


def _field(row: Row, name: str) -> str | None:
    value = row.fields.get(field_key(name))
    return None if value is None or isinstance(value, list | dict) else str(value).strip() or None
