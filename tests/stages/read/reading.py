"""Reads files as `datapipe run` does, without a home."""

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.stages.ingest import extract_records
from datapipe_assets.stages.read.discover import discover
from datapipe_assets.stages.read.parts import read_part


def parts_of(path, **options):
    return [part for found in discover(Source(path=str(path), **options), "") for part in found.parts]


def write(path, content):
    if isinstance(content, dict):
        for name, own in content.items():
            write(path / name, own)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def read(path, content=None, crawled_pdfs=False, **options):
    """The records with their texts, by file and offset. Writes `content` first: a file's, or a folder's by name."""
    if content is not None:
        write(path, content)
    source, settings = Source(path=str(path), **options), Extraction()
    records = (record for part in parts_of(path, **options) for record in read_part(part, source, True, crawled_pdfs))
    extracted = extract_records(records, settings, load_extractor(settings.model), is_code=source.kind == "code")
    return sorted((record for record, _ in extracted), key=lambda record: (record.file, record.offset))


def texts(*arguments, **options):
    return [record.text for record in read(*arguments, **options)]


def fates(*arguments, **options):
    return {record.file: record.fate for record in read(*arguments, **options)}


def response(number, body, headers="Content-Type: text/html", status="HTTP/1.1 200 OK", warc=""):
    block = f"{status}\r\n{headers}\r\n\r\n".encode() + body
    head = f"WARC/1.0\r\nWARC-Type: response\r\n{warc}WARC-Target-URI: http://a.example/{number}\r\n"
    return f"{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"
