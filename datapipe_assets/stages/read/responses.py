"""From a web archive's record to a page, or to the reason why it is none."""

import re
import zlib
from functools import lru_cache

import brotlicffi
import zstandard

from datapipe_assets.stages.read.headers import END_OF_HEADERS, Headers, by_name, header_fields
from datapipe_assets.stages.read.html import as_utf8_html, looks_like_html, opts_out
from datapipe_assets.stages.read.opened import Options
from datapipe_assets.stages.read.record import EMPTY, TOO_LARGE, Document, Record, id_from

MAX_BODY_BYTES = 32 << 20
PAGE_TYPES = ("response", "resource", "revisit", "conversion")
"""Other records, such as requests and metadata, describe a page and are not one."""

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "application/octet-stream", "no-type", "unknown/unknown")
_PDF_TYPES = ("application/pdf", "application/x-pdf")
_USUAL_LIMITS = (1 << 20, 5 << 20)  # at which Common Crawl has cut bodies, in some years without saying so
_STATUS_LINE = re.compile(rb"HTTP(?:/\S*|(?= \d{3}\b)) *(\S*)", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,8})[ \t]*(?:;[^\r\n]{0,100})?\r?\n")
_LONGEST_SIZE_LINE = 12


def record_of(warc: Headers, block: bytes | None, file: str, offset: int, options: Options) -> Record:
    url, date, kind = _target(warc), warc.get("warc-date") or None, warc["warc-type"]
    name = id_from(warc.get("warc-record-id") or block, url, date)
    record = Record(name, file, offset, url, date, truncated=warc.get("warc-truncated") or None)
    if kind == "revisit":
        return record._replace(fate="revisit")
    if block is None:
        return record._replace(fate=TOO_LARGE)
    if kind == "conversion" and _media_type(warc.get("content-type")) == "text/plain":
        return record._replace(text=block.decode(errors="ignore"))

    status, fields, body_start = b"200", [("content-type", warc.get("content-type", ""))], 0
    # Interim answers, such as 100 Continue and 103 Early Hints, come before the real one.
    while kind == "response" and (status_line := _STATUS_LINE.match(block, body_start)):
        end = END_OF_HEADERS.search(block, body_start)
        head_end = end.end() if end else len(block)
        status, fields, body_start = status_line[1], header_fields(block[body_start:head_end]), head_end
        if not status.startswith(b"1"):
            break
    if status != b"200":
        return record._replace(fate="not_200")
    http = by_name(fields)
    declared = http.get("content-type", "")
    media_types = {_media_type(declared), _media_type(warc.get("warc-identified-payload-type"))}
    is_html = not media_types.isdisjoint(_HTML_TYPES)
    may_be_pdf = options.crawled_pdfs and not media_types.isdisjoint(_PDF_TYPES)
    if not (is_html or may_be_pdf or _media_type(declared) in _VAGUE_TYPES):
        return record._replace(fate="not_html")

    content, is_cut = _decoded(block[body_start:], http)
    if content is None or len(content) > MAX_BODY_BYTES:
        return record._replace(fate="undecodable_body" if content is None else TOO_LARGE)
    if not content or content.isspace():
        return record._replace(fate=EMPTY)
    if options.crawled_pdfs and content[:1024].lstrip().startswith(b"%PDF-"):
        record = record._replace(document=Document("pdf", content))
        is_cut = b"%%EOF" not in content[-2048:]
    elif looks_like_html(content, is_declared=is_html):
        record = record._replace(html=as_utf8_html(content, declared))
        is_cut = (is_cut or len(content) in _USUAL_LIMITS) and b"</html" not in content[-200:].lower()
    else:
        return record._replace(fate="not_html")
    if options.respect_opt_out and opts_out(record.html or b"", fields):
        return record._replace(html=None, document=None, fate="opted_out")
    return record._replace(truncated="unspecified") if is_cut and not record.truncated else record


def _target(warc: Headers) -> str | None:
    url = warc.get("warc-target-uri", "")
    if url.startswith("<") and url.endswith(">"):  # as wget 1.19 writes it
        url = url[1:-1]
    return url.replace(" ", "%20") or warc.get("uri")


@lru_cache(maxsize=256)
def _media_type(content_type: str | None) -> str:
    return re.split("[;, ]", (content_type or "").strip().lower())[0]


def _decoded(content: bytes, http: Headers) -> tuple[bytes | None, bool]:
    """Undoes the HTTP encodings, up to just past the limit, and tells whether the body ends before it should."""
    length = http.get("content-length", "")
    is_cut = length.isdecimal() and len(length) < 20 and len(content) < int(length)
    if "chunked" in http.get("transfer-encoding", "").lower():
        content, is_cut = _without_chunks(content)
    for encoding in reversed(http.get("content-encoding", "").lower().replace(",", " ").split()):
        try:
            unpacked, is_whole = _unpacked(content, encoding)
        except (zlib.error, brotlicffi.error, zstandard.ZstdError):
            unpacked, is_whole = b"", False
        if content and not unpacked:
            # Some crawlers store the decoded body and keep the header.
            return (content if looks_like_html(content, is_declared=False) else None), is_cut
        content, is_cut = unpacked, is_cut or not is_whole
    return content, is_cut


def _without_chunks(content: bytes) -> tuple[bytes, bool]:
    """The body, and whether its last chunk is missing. Some crawlers store the joined body and keep the header."""
    chunks: list[bytes] = []
    at = 0
    while size_line := _CHUNK_SIZE.match(content, at):
        if not (size := int(size_line[1], 16)):
            return b"".join(chunks), False
        at = size_line.end() + size
        chunks.append(content[size_line.end() : at])
    if not chunks or len(content) - at > _LONGEST_SIZE_LINE:
        return b"".join([*chunks, content[at:]]), False
    return b"".join(chunks), True


def _unpacked(content: bytes, encoding: str) -> tuple[bytes, bool]:
    """With whether the compressed data came to its end. warcio would unpack a bomb whole."""
    limit = MAX_BODY_BYTES + 1
    if encoding in ("gzip", "x-gzip", "deflate"):
        inflater = zlib.decompressobj(47 if content[:1] in (b"\x1f", b"\x78") else -15)
        return inflater.decompress(content, limit), inflater.eof
    if encoding == "br":
        decompressor = brotlicffi.Decompressor()
        return decompressor.process(content, output_buffer_limit=limit), decompressor.is_finished()
    if encoding == "zstd":
        unpacked = zstandard.ZstdDecompressor().stream_reader(content).read(limit)
        return unpacked, len(unpacked) >= zstandard.frame_content_size(content)
    return content, True
