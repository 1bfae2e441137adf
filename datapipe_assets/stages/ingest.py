"""From records to tables of text, a bounded chunk at a time."""

from collections.abc import Iterable, Iterator

import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.extract.pages import Page, extract_pages
from datapipe_assets.stages.read.record import EMPTY, Record
from datapipe_assets.text.batches import bounded_batches

CHUNK_ROWS, CHUNK_CHARACTERS = 4_000, 8_000_000
_BATCH_RECORDS, _BATCH_BYTES = 256, 8 << 20
_SCHEMA = {name: pl.Int64 if name == "offset" else pl.String for name in Record._fields if name != "html"}

Extracted = tuple[Record, str | None]
"""A record with its text and no HTML, and the engine that found the text."""


def extract_records(
    records: Iterable[Record], settings: Extraction, model: Extractor, is_code: bool = False
) -> Iterator[Extracted]:
    for batch in bounded_batches(
        records, lambda record: len(record.html or record.text or ""), _BATCH_RECORDS, _BATCH_BYTES
    ):
        pages = [Page(record.url or "", record.html) for record in batch if record.fate == KEPT and record.html]
        extractions = iter(list(extract_pages(pages, settings, model)))
        for record in batch:
            if record.fate != KEPT:
                yield record._replace(html=None, text=None), None
            elif record.html:
                found = next(extractions)
                yield record._replace(html=None, text=found.text, fate=found.fate, title=found.title), found.engine
            else:
                text = (record.text or "") if is_code else clean_text(record.text or "")
                yield (record._replace(text=text) if text.strip() else record._replace(text=None, fate=EMPTY)), None


def as_chunks(extracted: Iterable[Extracted]) -> Iterator[pl.DataFrame]:
    for chunk in bounded_batches(extracted, lambda each: len(each[0].text or ""), CHUNK_ROWS, CHUNK_CHARACTERS):
        columns = {name: [getattr(record, name) for record, _ in chunk] for name in _SCHEMA}
        engines = pl.Series("engine", [engine for _, engine in chunk], pl.String)
        yield pl.DataFrame(columns, _SCHEMA).with_columns(engines).with_row_index("row")
