"""Word documents. anydoc resolves styles, numbering and merged cells, and gives equations as LaTeX."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from io import BytesIO
from typing import Any

import anydoc

from datapipe_assets.stages.read.documents.markup import (
    MAX_UNPACKED_BYTES,
    Converted,
    Unreadable,
    element,
    formula,
    listing,
    sections_of,
)
from datapipe_assets.stages.read.documents.scripts import (
    LOWERED,
    LOWERED_END,
    RAISED,
    RAISED_END,
    WITHOUT_SCRIPTS,
    with_scripts,
)
from datapipe_assets.stages.read.record import ENCRYPTED, TOO_LARGE, UNREADABLE
from datapipe_assets.stages.read.unpack import Damage, faults_as_damage

# From a run's alignment to its end. A paragraph's mark has an alignment too, but no text.
_SCRIPT_RUN = re.compile(rb'<w:vertAlign w:val="(super|sub)script"(?:(?!</w:pPr>|<w:vertAlign).)*?</w:r>', re.DOTALL)
_RUN_TEXT = re.compile(rb"(<w:t(?: [^<>]*)?>)([^<]+)")
_ONE_LINE_GATHERED = re.compile(r"\\begin\{gathered\}((?:(?!\\\\).)*)\\end\{gathered\}", re.DOTALL)


def convert_docx(content: bytes) -> Converted:
    try:
        document = anydoc.to_document(_with_scripts_marked(content), "docx")
    except anydoc.EncryptedError:
        raise Unreadable(ENCRYPTED, "it needs a password; save a copy without one") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(TOO_LARGE, f"it is past its parser's limit {error.limit}") from None
    except anydoc.ConvertError:
        raise Unreadable(UNREADABLE, "it is damaged, or is no DOCX file; open it and save it again") from None
    blocks = document.blocks
    headings = (block.content or [] for block in blocks[:3] if block.kind == "heading")
    title = next(("".join(inline.text or "" for inline in heading) for heading in headings), None)
    title = title and title.translate(WITHOUT_SCRIPTS)
    notes = [block for note in document.notes for block in note.blocks]
    return Converted(sections_of(map(_block, [*blocks, *notes])), title)


def _with_scripts_marked(content: bytes) -> bytes:
    """anydoc sets raised and lowered text on the line, which would turn 10⁵ into 105."""

    def mark(run: re.Match[bytes]) -> bytes:
        opening, closing = (RAISED, RAISED_END) if run[1] == b"super" else (LOWERED, LOWERED_END)
        return _RUN_TEXT.sub(rb"\1" + opening.encode() + rb"\2" + closing.encode(), run[0])

    copy = BytesIO()
    with suppress(Damage, RuntimeError, ValueError), faults_as_damage(), zipfile.ZipFile(BytesIO(content)) as package:
        parts = [entry for entry in package.infolist() if entry.filename.endswith((".xml", ".rels"))]
        if sum(entry.file_size for entry in parts) > MAX_UNPACKED_BYTES:
            raise Unreadable(TOO_LARGE, f"its text unpacks to over {MAX_UNPACKED_BYTES >> 20} MB")
        with zipfile.ZipFile(copy, "w") as marked:
            for entry in parts:
                marked.writestr(entry.filename, _SCRIPT_RUN.sub(mark, package.read(entry)))
        return copy.getvalue()
    return content  # anydoc tells what is wrong with it.


def _blocks(blocks: Iterable[Any]) -> str:
    return "".join(map(_block, blocks))


def _block(block: Any) -> str:
    match block.kind:
        case "heading":
            return element(f"h{block.level}", _inlines(block.content))
        case "paragraph":
            return element("p", _inlines(block.content))
        case "list":
            return _list(block.list)
        case "table":
            return _table(block.table)
        case "block_quote":
            return element("blockquote", _blocks(block.blocks))
        case "code_block":
            return listing(block.text.translate(WITHOUT_SCRIPTS), block.lang)
        case "math":
            one_line = _ONE_LINE_GATHERED.fullmatch(block.text.strip())
            return element("p", formula(one_line[1] if one_line else block.text, is_display=True))
    return ""


def _list(items: Any) -> str:
    """The text may refer to labels such as `2.1` or `b.`, which Markdown's numbers cannot show."""
    labels = [item.marker_label or _letter(items.marker, items.start + n) for n, item in enumerate(items.items)]
    html = "".join(
        element("li", _blocks(item.blocks).replace(">", f">{escape(label)} ", 1) if label else _blocks(item.blocks))
        for item, label in zip(items.items, labels, strict=True)
    )
    if items.marker == "bullet" or any(labels):
        return element("ul", html)
    return f'<ol start="{items.start}">{html}</ol>'


def _letter(marker: str, number: int) -> str | None:
    if not marker.endswith("alpha") or not 0 < number <= 26:
        return None
    return f"{chr(ord('a' if marker == 'lower_alpha' else 'A') + number - 1)}."


def _table(table: Any) -> str:
    rows = [[slot.cell for slot in row if slot.cell] for row in table.grid]
    if table.kind == "layout":
        return "".join(_blocks(cell.blocks) for row in rows for cell in row)
    html = []
    for number, row in enumerate(rows):
        tag = "th" if number < max(table.header_rows, 1) else "td"
        cells = (
            f'<{tag} colspan="{cell.col_span}" rowspan="{cell.row_span}">{_blocks(cell.blocks)}</{tag}>' for cell in row
        )
        html.append(element("tr", "".join(cells)))
    return element("table", "".join(html))


def _inlines(inlines: Iterable[Any]) -> str:
    return "".join(map(_inline, inlines))


def _inline(inline: Any) -> str:
    match inline.kind:
        case "text":
            html = with_scripts(inline.text)
            return element("code", html) if inline.style.code else html
        case "link":
            return _inlines(inline.content)
        case "math":
            return formula(inline.text, is_display=False)
        case "line_break":
            return "<br>"
        case "checkbox":
            return "☒ " if inline.checked else "☐ "
    return ""
