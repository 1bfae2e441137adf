"""A page's words, with their places and fonts, from PDFium."""

import ctypes
import re
from collections import Counter
from itertools import groupby
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from datapipe_assets.stages.read.documents.scripts import LOWERED, LOWERED_END, RAISED, RAISED_END

_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_RIGHT_TO_LEFT}]")
_LINE_END_HYPHEN = "\ufffe"  # PDFium's mark for it
_WORD = re.compile(f"[^ \t\r\n\xa0\u3000{_LINE_END_HYPHEN}]+{_LINE_END_HYPHEN}?")
_WORD_OF_ONE_DIRECTION = re.compile(f"[{_RIGHT_TO_LEFT}\u200c]+|[^\\s{_RIGHT_TO_LEFT}]+")
SOFT_HYPHEN = "\xad"
_HANGUL_GOES_ON = re.compile("\r\n[가-힣]")
_HAS_DIGIT = re.compile(r"\d")
_BOLD = re.compile(r"bold|black|heavy|demi|-medi|cmbx|cmb10|sfbx|[a-z]tb$|simhei", re.IGNORECASE)
_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|typewriter|code|(?:cm|sf|ec|tx|t1x)(?:sl|i)?tt|monl", re.I)
_MATH = re.compile(r"math|cm(?:mi|sy|ex)|msbm|[tp]x(?:mi|sy|ex)|mt(?:mi|sy|ex)", re.IGNORECASE)
_FIXED_PITCH, _FORCE_BOLD = 1, 1 << 18
_UPRIGHT, _UPWARD, _UPSIDE_DOWN, _DOWNWARD = range(4)


class Style(NamedTuple):
    font: str
    size: float
    is_bold: bool
    is_monospaced: bool
    is_math: bool
    direction: int


class Word(NamedTuple):
    """In points, on the page turned so that its text is upright. `baseline` grows downwards."""

    text: str
    left: float
    right: float
    baseline: float
    style: Style


class PageWords(NamedTuple):
    words: list[Word]
    """In the order in which they are drawn."""
    top: float
    bottom: float
    unmapped: list[str]
    """The words whose font does not say what its glyphs mean."""


def words_of(page: pypdfium2.PdfPage) -> PageWords:
    """Text that runs across most of the page's text, such as a stamp in the margin, is left out."""
    glyphs = _Glyphs(page)
    # Korean lines break inside words too, which shows only where other lines end in a space.
    marks_word_ends = " \r\n" in glyphs.text
    is_bidirectional = RIGHT_TO_LEFT.search(glyphs.text)
    words, unmapped, lengths = [], [], Counter[int]()
    for found in (_WORD_OF_ONE_DIRECTION if is_bidirectional else _WORD).finditer(glyphs.text):
        word = glyphs.word(found.start(), found.end())
        if marks_word_ends and "가" <= word.text[-1] <= "힣" and _HANGUL_GOES_ON.match(glyphs.text, found.end()):
            word = word._replace(text=word.text + SOFT_HYPHEN)
        words.append(word)
        lengths[word.style.direction] += len(word.text)
        if raw.FPDFText_HasUnicodeMapError(glyphs.handle, found.start()) == 1:
            unmapped.append(word.text)
    glyphs.close()
    direction = max(lengths, key=lengths.__getitem__, default=_UPRIGHT)
    left, bottom, right, top = page.get_bbox()
    (start, first), (end, last) = _turned(left, top, direction), _turned(right, bottom, direction)
    (start, end), (first, last) = sorted((start, end)), sorted((first, last))
    shown = [
        word
        for word in words
        if word.style.direction == direction and first <= word.baseline <= last and word.right >= start
    ]
    return PageWords(shown, first, last, unmapped)


def _turned(x: float, y: float, direction: int) -> tuple[float, float]:
    """How far along the line, and how far down the page."""
    if direction == _UPRIGHT:
        return x, -y
    return {_UPWARD: (y, x), _UPSIDE_DOWN: (-x, y), _DOWNWARD: (-y, -x)}[direction]


class _Glyphs:
    """A call into PDFium costs a microsecond or more, so most words are asked only for their first and last glyph."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page.get_textpage()
        self.handle = self._page.raw
        self._styles: dict[bytes, Style] = {}
        self._x, self._y, self._box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
        count = self._page.count_chars()
        self.text = self._page.get_text_range() if count else ""
        if len(self.text) != count:  # Then it has left out control codes, or joined surrogates.
            codes = (raw.FPDFText_GetUnicode(self.handle, at) for at in range(count))
            self.text = "".join(
                _LINE_END_HYPHEN if code == 2 else chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes
            )

    def close(self) -> None:
        self._page.close()

    def word(self, start: int, end: int) -> Word:
        text, style, last = self.text[start:end], self._style(start), end - 1
        x, y = self._origin(start)
        if RIGHT_TO_LEFT.match(text):
            return self._right_to_left_word(start, end, style)
        raw.FPDFText_GetLooseCharBox(self.handle, last, self._box)
        box = self._box
        if style.direction == _UPRIGHT and box.top < y and abs(box.left - x) < style.size / 2:
            style = style._replace(direction=_DOWNWARD)  # upright glyphs in a column, as in Japanese books
        left, baseline = _turned(x, y, style.direction)
        right = box.right
        if style.direction != _UPRIGHT:
            right = max(
                _turned(box.left, box.top, style.direction)[0], _turned(box.right, box.bottom, style.direction)[0]
            )
        if last > start and (self._style(last).size != style.size or _HAS_DIGIT.search(text)):
            text, style, baseline = self._with_scripts(start, end, style.direction)
        if text.endswith(_LINE_END_HYPHEN):
            text = f"{text[:-1]}-"
        return Word(text, left, max(right, left), baseline, style)

    def _with_scripts(self, start: int, end: int, direction: int) -> tuple[str, Style, float]:
        """The text with its small glyphs marked, so that 10⁵ does not become 105; and the others' style and line."""
        runs = [list(run) for _, run in groupby(range(start, end), key=lambda at: self._style(at).size)]
        main = max(runs, key=lambda run: self._style(run[0]).size)[0]
        style, baseline = self._style(main)._replace(direction=direction), _turned(*self._origin(main), direction)[1]
        pieces = []
        for run in runs:
            drop = _turned(*self._origin(run[0]), direction)[1] - baseline
            pieces.append(as_script(self.text[run[0] : run[-1] + 1], self._style(run[0]).size, drop, style.size))
        return "".join(pieces), style, baseline

    def _right_to_left_word(self, start: int, end: int, style: Style) -> Word:
        """PDFium turns a whole word round, and with it the letters of a ligature, which share one place."""
        places = [_turned(*self._origin(at), style.direction) for at in range(start, end)]
        letters = groupby(zip(places, self.text[start:end], strict=True), key=lambda pair: pair[0])
        text = "".join("".join(letter for _, letter in ligature)[::-1] for _, ligature in letters)
        raw.FPDFText_GetLooseCharBox(self.handle, start, self._box)
        left, right = min(places)[0], max(places)[0] + self._box.right - self._box.left
        return Word(text, left, right, places[0][1], style)

    def _origin(self, at: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self.handle, at, self._x, self._y)
        return self._x.value, self._y.value

    def _style(self, at: int) -> Style:
        text_object = bytes(raw.FPDFText_GetTextObject(self.handle, at))
        if style := self._styles.get(text_object):
            return style
        name, flags, matrix = ctypes.create_string_buffer(128), ctypes.c_int(), raw.FS_MATRIX()
        raw.FPDFText_GetFontInfo(self.handle, at, name, len(name), flags)
        raw.FPDFText_GetMatrix(self.handle, at, matrix)
        font = name.value.decode(errors="replace").rpartition("+")[2]
        length = (matrix.a**2 + matrix.b**2) ** 0.5 or 1
        scale = abs(matrix.a * matrix.d - matrix.b * matrix.c) / length  # across the line, so that slant adds nothing
        size = round(abs(raw.FPDFText_GetFontSize(self.handle, at)) * scale, 1) or 1.0
        if abs(matrix.b) < abs(matrix.a) / 4:
            direction = _UPRIGHT if matrix.a > 0 else _UPSIDE_DOWN
        else:
            direction = _UPWARD if matrix.b > 0 else _DOWNWARD
        is_bold = bool(flags.value & _FORCE_BOLD or _BOLD.search(font))
        # Chinese fonts call themselves fixed-pitch too.
        is_monospaced = bool(_MONOSPACED.search(font) or (flags.value & _FIXED_PITCH and self.text[at].isascii()))
        style = self._styles[text_object] = Style(
            font, size, is_bold, is_monospaced, bool(_MATH.search(font)), direction
        )
        return style


def as_script(text: str, size: float, drop: float, line_size: float) -> str:
    """Marks text that is smaller than its line, and lies above or below the baseline."""
    if size > 0.9 * line_size or abs(drop) < 0.1 * line_size:
        return text
    return f"{LOWERED}{text}{LOWERED_END}" if drop > 0 else f"{RAISED}{text}{RAISED_END}"
