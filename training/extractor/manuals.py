"""Pages of Debian's documentation packages. Their main element gives gold text, code and formulas for free."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from training.extractor.pages import SourcePage

FOLDER = Path("/usr/share/doc")
PAGES_FOR_TRAINING = 60
_DOCBOOK = "body > div:not(.navheader, .navfooter, #banner)"
_BLOCKS = "p, div, li, dt, dd, td, th, pre, br, h1, h2, h3, h4, h5, h6, .classifier"
_MIN_LENGTH, _MAX_LINKED_SHARE, _MAX_BYTES = 400, 0.5, 400_000


class Manual(NamedTuple):
    folder: str
    main: str
    """The selector of a page's main element."""
    is_for_training: bool


MANUALS = {
    "PostgreSQL": Manual("postgresql-doc-15/html", _DOCBOOK, True),
    "SymPy": Manual("python-sympy-doc/html", "[role=main]", True),
    "Handbook zh-CN": Manual("debian-handbook/html/zh-CN", _DOCBOOK, False),
    "Handbook zh-TW": Manual("debian-handbook/html/zh-TW", _DOCBOOK, False),
    "Python": Manual("python3.11/html", "[role=main]", False),
    "SciPy": Manual("python-scipy-doc/html", "[role=main]", False),
}


class ManualPage(NamedTuple):
    page: SourcePage
    listings: list[str]
    formulas: list[str]


def read_manual(name: str, count: int) -> Iterator[ManualPage]:
    """A fixed sample of the pages with real content: tables of contents and indices are left out."""
    folder = FOLDER / MANUALS[name].folder
    files = sorted(folder.rglob("*.html"), key=lambda file: zlib.crc32(str(file.relative_to(folder)).encode()))
    if not files:
        raise SystemExit(f"{folder} holds no pages. Install the Debian packages that docs/models/extractor.md names.")
    for file in files:
        html = file.read_bytes()
        main = LexborHTMLParser(html).css_first(MANUALS[name].main) if len(html) <= _MAX_BYTES else None
        if not main:
            continue
        for unshown in reversed(main.css("a.headerlink, .viewcode-link, .prev-next-area, script, style")):
            unshown.remove()
        listings = [listing.text().strip("\n").rstrip() for listing in main.css("pre")]
        formulas = [text[2:-2] for each in main.css(".math") if (text := each.text(deep=False).strip())[:1] == "\\"]
        linked = sum(len(link.text()) for link in main.css("a[href]"))
        for block in main.css(_BLOCKS):
            block.insert_before("\n")
            block.insert_after("\n")
        text = main.text()
        length = len(" ".join(text.split()))
        if length >= _MIN_LENGTH and linked < _MAX_LINKED_SHARE * length:
            url = f"https://{name.lower().replace(' ', '-')}.example/{file.relative_to(folder)}"
            yield ManualPage(
                SourcePage("manuals", name, url, html, "documentation", text, None, None), listings, formulas
            )
            count -= 1
            if not count:
                return
