"""Writes small, valid files of the document formats, for the tests and for `benchmarks.formats`."""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from io import BytesIO
from typing import NamedTuple

_FONTS = ("Times-Roman", "Times-Bold", "Courier")
_WORD_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Drawn(NamedTuple):
    """A line on a page of 612 by 792 points. `y` is counted from the top."""

    text: str
    x: float
    y: float
    size: float = 10
    font: str = "Times-Roman"


def pdf(pages: Iterable[Sequence[Drawn] | bytes], font_entries: bytes = b"") -> bytes:
    """A page is its lines, or its raw content stream."""
    fonts = b"".join(
        b"/%s << /Type /Font /Subtype /Type1 /BaseFont /%s %s >>"
        % (name.encode(), name.encode(), font_entries or b"/Encoding /WinAnsiEncoding")
        for name in _FONTS
    )
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", b"", b"<< /Font << %s >> >>" % fonts]
    kids = []
    for page in pages:
        content = page if isinstance(page, bytes) else b"\n".join(map(_drawing, page))
        objects.append(b"<< /Length %d >>\nstream\n%s\nendstream" % (len(content), content))
        objects.append(b"<< /Type /Page /Parent 2 0 R /Resources 3 0 R /Contents %d 0 R >>" % len(objects))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<< /Type /Pages /MediaBox [0 0 612 792] /Count %d /Kids [%s] >>" % (len(kids), b" ".join(kids))
    file, places = BytesIO(), []
    file.write(b"%PDF-1.4\n")
    for number, each in enumerate(objects, 1):
        places.append(b"%010d 00000 n \n" % file.tell())
        file.write(b"%d 0 obj\n%s\nendobj\n" % (number, each))
    count, start = len(objects) + 1, file.tell()
    file.write(b"xref\n0 %d\n0000000000 65535 f \n%s" % (count, b"".join(places)))
    file.write(b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (count, start))
    return file.getvalue()


def _drawing(line: Drawn) -> bytes:
    text = line.text.encode("cp1252", "replace").hex()
    return f"BT /{line.font} {line.size} Tf {line.x} {792 - line.y} Td <{text}> Tj ET".encode()


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return file.getvalue()


def epub(title: str, chapters: Sequence[str], others: Mapping[str, str] | None = None) -> bytes:
    """The chapters are stored in another order than they are read in."""
    numbers = range(len(chapters))
    items = "".join(f'<item id="c{n}" href="text/c%20{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<metadata><dc:title>{title}</dc:title></metadata><manifest>{items}</manifest><spine>{spine}</spine></package>"
    )
    page = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/b.opf"/></rootfiles></container>',
            "b/b.opf": package,
            **{f"b/text/c {n}.xhtml": page.format(chapters[n]) for n in reversed(numbers)},
            **(others or {}),
        }
    )


def docx_paragraph(text: str, properties: str = "") -> str:
    return f'<w:p><w:pPr>{properties}</w:pPr><w:r><w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p>'


def docx(body: str) -> bytes:
    """With the style `Heading1`, and with list 1 of bullets and list 2 of numbers."""

    def relationships(targets: Mapping[str, str]) -> str:
        own = (
            f'<Relationship Id="{kind}" Type="{_RELATIONSHIP}/{kind}" Target="{to}"/>' for kind, to in targets.items()
        )
        return f'<Relationships xmlns="{_PACKAGE}/relationships">{"".join(own)}</Relationships>'

    lists = "".join(
        f'<w:abstractNum w:abstractNumId="{n}"><w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl></w:abstractNum>'
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="{n}"/></w:num>'
        for n, form, label in ((1, "bullet", "•"), (2, "decimal", "%1."))
    )
    heading = '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>'
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"/>',
            "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
            "word/_rels/document.xml.rels": relationships({"styles": "styles.xml", "numbering": "numbering.xml"}),
            "word/document.xml": f"<w:document {_WORD_NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/styles.xml": f"<w:styles {_WORD_NAMESPACES}>{heading}</w:styles>",
            "word/numbering.xml": f"<w:numbering {_WORD_NAMESPACES}>{lists}</w:numbering>",
        }
    )


def wiki_page(number: int, title: str, wikitext: str, namespace: int = 0) -> str:
    return (
        f"<page><title>{escape(title)}</title><ns>{namespace}</ns><id>{number}</id><revision><id>9</id>"
        f"<timestamp>2026-01-02T03:04:05Z</timestamp><text>{escape(wikitext)}</text></revision></page>\n"
    )


def wiki_dump(pages: Iterable[str]) -> bytes:
    site = '<base>https://wiki.example/wiki/Main</base><namespaces><namespace key="6">Datei</namespace></namespaces>'
    root = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">'
    return f"{root}<siteinfo>{site}</siteinfo>\n{''.join(pages)}</mediawiki>\n".encode()
