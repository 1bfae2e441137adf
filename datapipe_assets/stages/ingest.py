"""From records to tables of text, a bounded chunk at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.extract.fates import NO_TEXT
from datapipe_assets.stages.extract.pages import Page, extract_pages
from datapipe_assets.stages.read.documents.convert import converted_apart
from datapipe_assets.stages.read.licenses import UNKNOWN, all_of, license_of_code
from datapipe_assets.stages.read.record import EMPTY, Document, Record, Unread
from datapipe_assets.stages.read.truncation import without_cut_sentence
from datapipe_assets.text.batches import bounded_batches

CHUNK_ROWS, CHUNK_CHARACTERS = 4_000, 8_000_000
_BATCH_RECORDS, _BATCH_BYTES = 256, 8 << 20
_SLICE_CHARACTERS = 1 << 20
_BETWEEN_BLOCKS = re.compile(r"(?<=\S)\n+(?=\u3000*[^\W\d])")
_SCHEMA = {
    name: pl.Int64 if name == "offset" else pl.String for name in Record._fields if name not in ("html", "document")
}

Extracted = tuple[Record, str | None]
"""A record with its text and nothing else of its content, and the engine or format that gave the text."""


def extract_records(
    records: Iterable[Record], settings: Extraction, model: Extractor, is_code: bool = False
) -> Iterator[Extracted]:
    for batch in bounded_batches(records, _size, _BATCH_RECORDS, _BATCH_BYTES):
        pages = [Page(record.url or "", record.html) for record in batch if record.fate == KEPT and record.html]
        extractions = iter(list(extract_pages(pages, settings, model)))
        for record in batch:
            engine = None
            if record.fate != KEPT:
                record = record._replace(html=None, text=None, document=None, title=None, metadata=None)
            elif record.html:
                found = next(extractions)
                record = record._replace(html=None, text=found.text, fate=found.fate, title=found.title)
                engine = found.engine
            elif record.document:
                record, engine = _from_document(record._replace(document=None), record.document, settings, model)
            else:
                record = _from_code(record) if is_code else _from_text(record)
            if record.truncated and record.text:
                text = without_cut_sentence(record.text)
                record = record._replace(text=text or None, fate=KEPT if text else NO_TEXT)
            yield record, engine


def as_chunks(extracted: Iterable[Extracted]) -> Iterator[pl.DataFrame]:
    for chunk in bounded_batches(extracted, lambda each: _size(each[0]), CHUNK_ROWS, CHUNK_CHARACTERS):
        records, engines = zip(*chunk, strict=True)
        columns = dict(zip(Record._fields, zip(*records, strict=True), strict=True))
        yield pl.DataFrame(
            [
                pl.Series("row", range(len(chunk)), pl.UInt32),
                *(_column(name, columns[name]) for name in _SCHEMA),
                pl.Series("engine", engines, pl.String),
            ]
        )


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    if name != "text":
        return pl.Series(name, values, _SCHEMA[name])
    # By way of bytes, since a string keeps its UTF-8 form for as long as it lives.
    return pl.Series(name, [None if text is None else text.encode() for text in values], pl.Binary).cast(pl.String)


def _size(record: Record) -> int:
    content = record.document.content if record.document else record.html or record.text or ""
    return len(content) + len(record.metadata or "")


def _from_text(record: Record) -> Record:
    text = _cleaned(record.text or "")
    if not text or text.isspace():
        return record._replace(html=None, text=None, fate=EMPTY)
    return record if text == record.text else record._replace(text=text)


def _cleaned(text: str) -> str:
    """A book is cleaned in slices, as cleaning makes several copies. They part between blocks, outside any listing."""
    cleaned, start, fences, counted = bytearray(), 0, 0, 0  # As UTF-8, which is half of a string's size or less.
    while gap := _BETWEEN_BLOCKS.search(text, counted + _SLICE_CHARACTERS):
        fences, counted = fences + text.count("```", counted, gap.end()), gap.end()
        if fences % 2 == 0:
            cleaned += (clean_text(text[start : gap.start()]) + gap[0][:2]).encode()
            start = gap.end()
    if not start:
        return clean_text(text)
    cleaned += clean_text(text[start:]).encode()
    return cleaned.decode()


def _from_code(record: Record) -> Record:
    if not record.text or record.text.isspace():
        return record._replace(html=None, text=None, fate=EMPTY)
    # A table's field often gives the licence of the repository, and the file may name its own.
    if not record.programming_language and (own := license_of_code(record.text, None)):
        return record._replace(license=all_of([record.license, own]) if record.license not in (None, UNKNOWN) else own)
    return record


def _from_document(record: Record, document: Document, settings: Extraction, model: Extractor) -> Extracted:
    """It goes by way of HTML, so that it gets the same Markdown as a web page."""
    converted = converted_apart(document)
    if isinstance(converted, Unread):
        cause = "the crawler stored only its start" if record.truncated else converted.problem
        return record._replace(fate=converted.fate, problem=cause), None
    texts = []
    for found in extract_pages((Page("", html, whole=True) for html in converted.sections), settings, model):
        if found.fate not in (KEPT, NO_TEXT):
            return record._replace(fate=found.fate, problem="a part of it is past the limits of a page"), None
        texts.append(found.text)
    if not any(texts):
        return record._replace(fate=NO_TEXT, problem="it holds no text"), None
    title = record.title or " ".join(clean_text(converted.title or "").split()) or None
    heading = f"# {title}" if document.format == "wikitext" else None  # A dump keeps it apart from the text.
    text = "\n\n".join(filter(None, [heading, *texts]))
    return record._replace(text=text, title=title, problem=converted.problem), document.format
