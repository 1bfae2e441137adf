"""From a PDF's bytes to HTML, or to the reason why it has no text to give."""

import re
from collections import Counter
from collections.abc import Sequence

import pypdfium2
from pypdfium2 import raw

from datapipe_assets.stages.read.documents.markup import Converted, Unreadable, sections_of
from datapipe_assets.stages.read.documents.pdf.blocks import blocks_of
from datapipe_assets.stages.read.documents.pdf.columns import columns_of
from datapipe_assets.stages.read.documents.pdf.lines import Run, runs_of
from datapipe_assets.stages.read.documents.pdf.margins import Page, without_margins
from datapipe_assets.stages.read.documents.pdf.omissions import (
    without_contents,
    without_line_numbers,
    without_stacked_formulas,
)
from datapipe_assets.stages.read.documents.pdf.words import PageWords, Style, words_of
from datapipe_assets.stages.read.documents.pdf.writing import Writer
from datapipe_assets.stages.read.record import BROKEN_FONT, ENCRYPTED, SCANNED, UNREADABLE

_MOST_CHARACTERS_ON_A_SCAN = 100  # such as a scanner's stamp or a page number
_NO_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uefff\uf100-\uf8ff\ufffd]")
_THRICE = re.compile(r"([^\W\d_ixwIXW\u0640\u2e80-\U0003ffff])\1\1")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]+$")  # under one word in ten, even in Welsh or Polish
_COMMON_WORD = re.compile("the|of|and|to|in|is|for|a|that|der|die|und|de|la|les?|et|en|el|y|que|di|il", re.IGNORECASE)
_FILE_NAME = re.compile(r"\.\w{2,4}$|^untitled|^microsoft ", re.IGNORECASE)


def convert_pdf(content: bytes) -> Converted:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED, "it needs a password; save a copy without one") from None
        raise Unreadable(UNREADABLE, "it is damaged or cut off, or is no PDF file; replace it") from None
    with document:
        read = [_page(document, number) for number in range(len(document))]
        title = document.get_metadata_value("Title").strip()
    pages = [page for page in read if isinstance(page, Page) and page.runs]
    lost = Counter(page for page in read if isinstance(page, str))
    problem = _problem(lost, len(read))
    if problem and lost.total() > len(pages):
        raise Unreadable(lost.most_common(1)[0][0], problem)
    if not pages:
        return Converted([])
    lengths = _lengths_by_style([run for page in pages for run in page.runs])
    # In a typed manuscript all is monospaced, and nothing is code.
    has_code = sum(length for style, length in lengths.items() if style.is_monospaced) < 0.9 * lengths.total()
    body = next(style for style, _ in lengths.most_common() if not (has_code and style.is_monospaced))
    regions, formulas = [], 0
    for runs in without_margins(pages, body.size):
        for region in columns_of(runs):
            lines, stacked = without_stacked_formulas(without_contents(region))
            regions.append(lines)
            formulas += stacked
    if formulas:
        problem = "; ".join(filter(None, [problem, f"formulas with stacked parts are left out: {formulas}"]))
    writer = Writer(blocks_of(regions, has_code), body)
    return Converted(
        sections_of(writer.html()), writer.title() if not title or _FILE_NAME.search(title) else title, problem
    )


def _page(document: pypdfium2.PdfDocument, number: int) -> Page | str:
    """The page, or the fate of a document of such pages."""
    try:
        page = document[number]
        found = words_of(page)
    except pypdfium2.PdfiumError:
        return UNREADABLE
    is_scan = sum(len(word.text) for word in found.words) < _MOST_CHARACTERS_ON_A_SCAN and _is_picture(page, found)
    page.close()
    if is_scan:
        return SCANNED
    if _is_garbled(found):
        return BROKEN_FONT
    return Page(runs_of(without_line_numbers(found.words)), found.top, found.bottom)


def _is_picture(page: pypdfium2.PdfPage, found: PageWords) -> bool:
    area = 0.0
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=3):
        left, bottom, right, top = picture.get_bounds()
        area += (right - left) * (top - bottom)
    return area > (0.5 * page.get_width() * page.get_height() if found.words else 0)


def _is_garbled(page: PageWords) -> bool:
    """Whether its fonts map glyphs to no characters, or to the wrong ones."""
    words = [word.text for word in page.words]
    text = "".join(words)
    if len(_NO_CHARACTER.findall(text)) > 0.1 * len(text) + 2:
        return True
    # Without a map PDFium takes a glyph's code for its character, which is right in the fonts of old TeX.
    if sum(map(len, page.unmapped)) > 0.3 * len(text):
        return sum(bool(_COMMON_WORD.fullmatch(word)) for word in page.unmapped) <= 0.03 * len(page.unmapped)
    prose = [word.text for word in page.words if word.text.isalpha() and not word.style.is_monospaced]
    if len(prose) > 40 and sum(bool(_THRICE.search(word)) for word in prose) > 0.1 * len(prose):
        return True
    latin = [word.lower() for word in prose if len(word) > 3 and word.isascii()]
    if len(latin) < max(40, len(prose) / 3):
        return False
    letters = "".join(latin)
    lacks_vowels = sum(map(letters.count, "aeiouy")) < 0.22 * len(letters)
    return lacks_vowels or sum(bool(_UNSPEAKABLE.search(word)) for word in latin) > 0.25 * len(latin)


def _problem(lost: Counter[str], pages: int) -> str | None:
    causes = {
        SCANNED: "are pictures without text, which need OCR",
        BROKEN_FONT: "have fonts that do not say what their glyphs mean, and need OCR",
        UNREADABLE: "are damaged",
    }
    return "; ".join(f"{count} of its {pages} pages {causes[fate]}" for fate, count in lost.items()) or None


def _lengths_by_style(runs: Sequence[Run]) -> Counter[Style]:
    lengths = Counter[Style]()
    for run in runs:
        lengths[run.style] += len(run.text)
    return lengths
