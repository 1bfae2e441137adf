"""From a web archive's record to a page, or to the reason why it is none."""

import re
import zlib
from io import BytesIO

import brotlicffi
import zstandard
from warcio.bufferedreaders import ChunkedDataReader
from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParser
from warcio.timeutils import timestamp_to_iso_date

from datapipe_assets.stages.read.html import as_utf8_html, looks_like_html, opts_out
from datapipe_assets.stages.read.record import EMPTY, TOO_LARGE, Record, id_from

MAX_BODY_BYTES = 32 << 20
PAGE_TYPES = ("response", "resource", "revisit", "conversion")
"""Other records, such as requests and metadata, describe a page and are not one."""

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "application/octet-stream", "no-type", "unknown/unknown")
_HTTP = StatusAndHeadersParser([], verify=False)


def record_of(entry: ArcWarcRecord, block: bytes | None, file: str, offset: int, respect_opt_out: bool) -> Record:
    header = entry.rec_headers.get_header
    url, date = header("WARC-Target-URI") or header("uri"), header("WARC-Date")
    if re.fullmatch(r"\d{14}", header("archive-date") or ""):
        date = timestamp_to_iso_date(header("archive-date"))
    name = id_from(header("WARC-Record-ID") or block, url, date)
    record = Record(name, file, offset, url, date, truncated=header("WARC-Truncated"))
    if entry.rec_type == "revisit":
        return record._replace(fate="revisit")
    if block is None:
        return record._replace(fate=TOO_LARGE)
    if entry.rec_type == "conversion" and _media_type(entry.content_type) == "text/plain":
        return record._replace(text=block.decode(errors="ignore"))

    body = BytesIO(block)
    http = StatusAndHeaders("200 OK", [("Content-Type", entry.content_type or "")])
    if entry.rec_type == "response" and block[:5].upper() == b"HTTP/":
        http = _HTTP.parse(body)
    if http.get_statuscode() != "200":
        return record._replace(fate="not_200")
    declared = http.get_header("Content-Type") or ""
    media_type, identified = _media_type(declared), _media_type(header("WARC-Identified-Payload-Type"))
    if media_type not in (*_HTML_TYPES, *_VAGUE_TYPES) and identified not in _HTML_TYPES:
        return record._replace(fate="not_html")

    content = _decoded(body, http)
    if content is None or len(content) > MAX_BODY_BYTES:
        return record._replace(fate="undecodable_body" if content is None else TOO_LARGE)
    if not content or content.isspace():
        return record._replace(fate=EMPTY)
    if not looks_like_html(content, is_declared=media_type in _HTML_TYPES or identified in _HTML_TYPES):
        return record._replace(fate="not_html")
    html = as_utf8_html(content, declared)
    if respect_opt_out and opts_out(html, http.headers):
        return record._replace(fate="opted_out")
    return record._replace(html=html)


def _media_type(content_type: str | None) -> str:
    return re.split("[;, ]", (content_type or "").strip().lower())[0]


def _decoded(body: BytesIO, http: StatusAndHeaders) -> bytes | None:
    """Undoes the HTTP encodings, up to just past the limit. warcio would unpack a bomb whole."""
    chunked = "chunked" in (http.get_header("Transfer-Encoding") or "").lower()
    content = (ChunkedDataReader(body) if chunked else body).read()
    limit = MAX_BODY_BYTES + 1
    for encoding in reversed((http.get_header("Content-Encoding") or "").lower().replace(",", " ").split()):
        try:
            if encoding in ("gzip", "x-gzip", "deflate"):
                has_header = content[:1] in (b"\x1f", b"\x78")
                unpacked = zlib.decompressobj(47 if has_header else -15).decompress(content, limit)
            elif encoding == "br":
                unpacked = brotlicffi.Decompressor().process(content, output_buffer_limit=limit)
            elif encoding == "zstd":
                unpacked = zstandard.ZstdDecompressor().stream_reader(content).read(limit)
            else:
                continue
        except (zlib.error, brotlicffi.error, zstandard.ZstdError):
            unpacked = b""
        if content and not unpacked:
            # Some crawlers store the decoded body and keep the header.
            return content if looks_like_html(content, is_declared=False) else None
        content = unpacked
    return content
