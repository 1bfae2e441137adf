"""An EPUB is a zip file of XHTML chapters, with a package file that gives their order."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from html import escape
from io import BytesIO
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from datapipe_assets.stages.read.documents.markup import (
    MAX_UNPACKED_BYTES,
    SECTION_CHARACTERS,
    Converted,
    Unreadable,
    sections_of,
)
from datapipe_assets.stages.read.html import as_utf8_html
from datapipe_assets.stages.read.record import ENCRYPTED, TOO_LARGE, UNREADABLE
from datapipe_assets.stages.read.unpack import Damage, faults_as_damage

# An HTML parser, unlike an XML parser, forgives the faults of real books, but it needs these two things mended.
_SELF_CLOSED = re.compile(rb"<(?!br\b)([\w:-]+)((?:\s[^<>]*?)?)/>")
_PREFIX = re.compile(rb"(</?)[\w-]+:")
_CDATA = re.compile(rb"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_FURNITURE = ", ".join(
    [
        *(rf'[epub\:type~="{kind}"]' for kind in ("noteref", "toc", "landmarks", "page-list", "backlink", "index")),
        *(f'[role="doc-{kind}"]' for kind in ("noteref", "toc", "backlink")),
        *(".lnum", ".linenum", ".pg-boilerplate", "switch > case"),
    ]
)
_PAGE_NUMBERS = r'[epub\:type~="pagebreak"], [role="doc-pagebreak"], .pagenum'
_VERSE = ", ".join(
    [
        *(f'[class*="{name}"]' for name in ("stanza", "linegroup", "verse", "poem", "poetry")),
        *(rf'[epub\:type*="{kind}"]' for kind in ("verse", "poem")),
    ]
)


def convert_epub(content: bytes) -> Converted:
    try:
        with faults_as_damage(), zipfile.ZipFile(BytesIO(content)) as book:
            return _convert(book)
    except (Damage, KeyError, IndexError, ValueError):
        raise Unreadable(UNREADABLE, "it is damaged, or is no EPUB file; replace it") from None


def _convert(book: zipfile.ZipFile) -> Converted:
    entries = {entry.filename.lower(): entry for entry in book.infolist()}
    unpacked = 0

    def parse(path: str) -> LexborHTMLParser:
        nonlocal unpacked
        entry = entries[path.lower()]
        if entry.flag_bits & 1:
            raise Unreadable(ENCRYPTED, "it needs a password")
        if (unpacked := unpacked + entry.file_size) > MAX_UNPACKED_BYTES:
            raise Unreadable(TOO_LARGE, f"its text unpacks to over {MAX_UNPACKED_BYTES >> 20} MB")
        xml = _CDATA.sub(lambda data: escape(data[1].decode()).encode(), as_utf8_html(book.read(entry)))
        return LexborHTMLParser(_PREFIX.sub(rb"\1", _SELF_CLOSED.sub(rb"<\1\2></\1>", xml)))

    package_path = parse("META-INF/container.xml").css("rootfile")[0].attrs["full-path"] or ""
    package = parse(package_path)
    paths = _chapter_paths(package, posixpath.dirname(package_path))
    if "meta-inf/encryption.xml" in entries:  # Many books encrypt their fonts alone.
        locked = {unquote(node.attrs.get("uri") or "") for node in parse("META-INF/encryption.xml").css("[uri]")}
        if locked.intersection(paths):
            raise Unreadable(ENCRYPTED, "it is locked by DRM")
    present = [path for path in paths if path.lower() in entries]
    sections = [section for path in present for section in _chapter(parse(path))]
    title = package.css_first("title")
    problem = f"{len(paths) - len(present)} of its {len(paths)} chapters are missing" if present != paths else None
    return Converted(sections, title.text() if title else None, problem)


def _chapter_paths(package: LexborHTMLParser, folder: str) -> list[str]:
    """In reading order, without the table of contents."""
    items = {item.attrs.get("id"): item.attributes for item in package.css("item")}
    paths = []
    for reference in package.css("itemref"):
        item = items.get(reference.attrs.get("idref"), {})
        if "html" in (item.get("media-type") or "") and "nav" not in (item.get("properties") or "").split():
            paths.append(posixpath.normpath(posixpath.join(folder, unquote(item.get("href") or ""))))
    return list(dict.fromkeys(paths))


def _chapter(tree: LexborHTMLParser) -> list[bytes]:
    for node in tree.css(_PAGE_NUMBERS):
        if len(node.text(strip=True)) < 15:
            node.remove()
    for node in tree.css(_FURNITURE):
        node.remove()
    for node in tree.css(_VERSE):
        _join_lines(tree, node)
    return sections_of(_blocks(tree.body)) if tree.body else []


def _join_lines(tree: LexborHTMLParser, stanza: LexborNode) -> None:
    """Where each line of verse is a block of its own, makes them the lines of one."""
    lines = [child for child in stanza.iter() if child.tag in ("div", "p")]
    if len(lines) > 1 and not any(line.css_first("br") or len(line.css("div, p")) > 1 for line in lines):
        for line in lines:
            line.insert_after(tree.create_node("br"))
            line.unwrap()


def _blocks(node: LexborNode) -> Iterator[str]:
    """A whole book may be one chapter, which is then taken apart."""
    html = node.html or ""
    if len(html) <= SECTION_CHARACTERS or node.tag not in ("body", "div", "section", "article", "main"):
        yield html
        return
    for child in node.iter(include_text=True):
        yield from _blocks(child)
