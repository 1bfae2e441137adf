"""Streams the pages of a MediaWiki XML dump. A page's offset is its id, which is the same in any piece."""

import re
from collections.abc import Iterator, Sequence
from html import unescape
from typing import IO, NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from datapipe_assets.stages.read.opened import Opened
from datapipe_assets.stages.read.part import NO_END, Piece, Span
from datapipe_assets.stages.read.record import (
    DAMAGED_RECORD,
    TOO_LARGE,
    UNKNOWN_FORMAT,
    Document,
    Record,
    Unread,
    id_from,
    unread_record,
)
from datapipe_assets.stages.read.unpack import BZIP2_STREAM, CutOff, Unpacked

MAX_PAGE_BYTES = 64 << 20
_HEAD_BYTES = 256 << 10
_LONGEST_STREAM = 2 << 20  # Wikimedia packs a hundred pages in each.
_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<mediawiki[\s>]")
# In a page's text every `<` is escaped, so these can only be tags.
_OPEN, _CLOSE, _END = b"<page>", b"</page>", b"</mediawiki>"
_ID = re.compile(rb"<id>(\d{1,18})</id>")
_NAMESPACE = re.compile(r'<namespace key="(-?\d+)"[^>]*>([^<]+)<')
_MEDIA, _FILES, _CATEGORIES = "-2", "6", "14"
_REDIRECT = re.compile(r"\s*#(?:redirect|重定向)", re.IGNORECASE)


class _Site(NamedTuple):
    articles_url: str
    namespaces: dict[str, str]
    """Names by number."""


def read_dump(file: Opened, piece: Piece) -> Iterator[Record]:
    stream = Unpacked(file.stream)
    head = stream.read(_HEAD_BYTES)
    if not _ROOT.match(head):
        if piece.number == 0:
            yield unread_record(file.file, Unread(UNKNOWN_FORMAT, "of XML files, only MediaWiki dumps are read"))
        return
    site = _site(head.partition(_OPEN)[0].decode(errors="replace"))
    if piece.span:
        stream.seek(piece.span[0])
        head = b""
    for index, page in enumerate(_pages(stream, head, piece.span or (0, NO_END))):
        if piece.span or piece.is_dealt(index):
            yield _record(page, site, file.file)


def stream_starts(stored: IO[bytes], near: Sequence[int]) -> list[int]:
    """Where reading can start: anywhere in a plain file, and at each stream of a multistream bzip2 file."""
    if not Unpacked(stored).is_packed:
        return list(near)
    stored.seek(0)
    if not BZIP2_STREAM.match(stored.read(10)):
        return []
    starts = []
    for offset in near:
        stored.seek(offset)
        if found := BZIP2_STREAM.search(stored.read(_LONGEST_STREAM)):
            starts.append(offset + found.start())
    # One long stream is often followed by a short one with the closing tag.
    return starts if len(set(starts)) > len(near) // 2 else []


def _site(header: str) -> _Site:
    base = re.search(r"<base>(\w+://[^/<]+/[^<]*)</base>", header)
    main_page = unescape(base[1]) if base else ""
    articles_url = re.match(r".*?(?:title=|/wiki/|/index\.php/)|.*/|", main_page)
    return _Site(articles_url[0] if articles_url else "", dict(_NAMESPACE.findall(header)))


def _pages(stream: Unpacked, head: bytes, span: Span) -> Iterator[bytes]:
    """The XML of each page that opens in the span. Of one over the limit, only the start."""
    buffer, passed = bytearray(head), 0
    limit = NO_END if stream.is_packed else span[1] - span[0]  # in unpacked bytes from the span's start
    tail = head[-1024:]

    def read_on(keep_from: int) -> bool:
        nonlocal passed, limit, tail
        passed += keep_from
        del buffer[:keep_from]
        block = stream.next_block()
        if stream.is_packed and stream.member_offset >= span[1]:
            limit = min(limit, passed + len(buffer))
        buffer.extend(block)
        tail = (tail + block[-1024:])[-1024:]
        return bool(block)

    at = 0
    while True:
        while (start := buffer.find(_OPEN, at)) < 0:
            searched = max(len(buffer) - len(_OPEN), at)
            if passed + searched >= limit:
                return
            if not read_on(searched):
                if _END not in tail:
                    raise CutOff("it is cut off before its closing tag")
                return
            at = 0
        if passed + start >= limit:
            return
        at, start_of_huge = start, None
        while (end := buffer.find(_CLOSE, at)) < 0:
            at = max(len(buffer) - len(_CLOSE), start)
            if start_of_huge or len(buffer) - start > MAX_PAGE_BYTES:
                start_of_huge, start = start_of_huge or bytes(buffer[start : start + 4096]), at
            if not read_on(start):
                raise CutOff("it is cut off inside a page")
            at, start = at - start, 0
        at = end + len(_CLOSE)
        yield start_of_huge or bytes(buffer[start:at])


def _record(xml: bytes, site: _Site, file: str) -> Record:
    number = int(found[1]) if (found := _ID.search(xml)) else 0
    record = Record(id_from(file, str(number)), file, number, source_id=str(number))
    if not xml.endswith(_CLOSE):
        problem = f"with its revisions it is over {MAX_PAGE_BYTES >> 20} MB; use a dump of current pages"
        return record._replace(fate=TOO_LARGE, problem=problem)
    try:
        page = ElementTree.fromstring(xml)
    except ElementTree.ParseError as error:
        return record._replace(fate=DAMAGED_RECORD, problem=f"it is not valid XML ({error})")
    title = page.findtext("title") or ""
    revision = max(reversed(page.findall("revision")), key=lambda each: each.findtext("timestamp") or "", default=page)
    wikitext = revision.findtext("text") or ""
    url = (site.articles_url or f"{file}/") + quote(title.replace(" ", "_"), safe=";@$!*(),/~:")
    record = record._replace(id=id_from(str(number), url, wikitext), url=url, date=revision.findtext("timestamp"))
    namespace = page.findtext("ns")
    if namespace is None:  # Old dumps tell it by the title alone.
        namespace = next((key for key, name in site.namespaces.items() if title.startswith(f"{name}:")), "0")
    if namespace != "0" or (revision.findtext("model") or "wikitext") != "wikitext":
        return record._replace(fate="not_article")
    if page.find("redirect") is not None or _REDIRECT.match(wikitext):
        return record._replace(fate="redirect")
    hidden = tuple(site.namespaces[key] for key in (_MEDIA, _FILES, _CATEGORIES) if key in site.namespaces)
    return record._replace(title=title, document=Document("wikitext", wikitext.encode(), hidden))
