"""Writes blocks as HTML: headings by their size, lists by their indents, and words joined over line ends."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from datapipe_assets.stages.read.documents.markup import element, listing
from datapipe_assets.stages.read.documents.pdf.blocks import CAPTION, Block
from datapipe_assets.stages.read.documents.pdf.lines import BULLET, NUMBER, Line
from datapipe_assets.stages.read.documents.pdf.words import SOFT_HYPHEN, Style
from datapipe_assets.stages.read.documents.scripts import RAISED, RAISED_END, WITHOUT_SCRIPTS, with_scripts

_SECTION_NUMBER = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +[^\W\da-z]")
_SECTION_LETTER = re.compile(r"(?:[IVX]+|[A-Z])\. +[A-Z]")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_LAST_WORD = re.compile(r"([^\W\d_]+)[-‐]$")
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
_OPEN_ADDRESS = re.compile(r"(?:https?|www)\S*[/_=:.-]$")
_ALWAYS_HYPHENATED = {"self", "well", "half", "cross", "so", "ill"}
_LIGATURES = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFDCF), *range(0xFE70, 0xFEFD))
}
_AS_PLAIN = WITHOUT_SCRIPTS | _LIGATURES
_AS_CODE = _AS_PLAIN | str.maketrans("‘’", "`'")
# TeX draws an accent, and then the letter under it.
_ACCENTS = dict(zip("¨´ˆ˜ˇ˚¸", "\u0308\u0301\u0302\u0303\u030c\u030a\u0327", strict=True))
_LOOSE_ACCENT = re.compile(f"(?<!/)([{''.join(_ACCENTS)}])([aeiouyıcnszrAEIOUCNSZ])(?<![nt]´s)")
_FOOTNOTE_MARK = re.compile(f"(?<=[a-z]{{3}}[.,;:”)])({RAISED}[\\d,*†‡)]{{1,5}}{RAISED_END})")


class Writer:
    def __init__(self, blocks: Sequence[Block], body: Style) -> None:
        self._blocks, self._body = blocks, body
        self._words = Counter(_WORD.findall(" ".join(_inner_words(line) for block in blocks for line in block.lines)))
        self._heading_sizes = sorted({round(block.size) for block in blocks if self._is_heading(block)}, reverse=True)

    def title(self) -> str | None:
        """The largest heading, if it is among the first few blocks."""
        headings = (block for block in self._blocks[:5] if self._is_heading(block))
        largest = next((block for block in headings if round(block.size) == self._heading_sizes[0]), None)
        return self._joined([line.text for line in largest.lines]).translate(_AS_PLAIN) if largest else None

    def html(self) -> Iterator[str]:
        for is_list, blocks in groupby(self._blocks, key=self._is_item):
            if is_list:
                yield self._list(list(blocks))
            else:
                yield from map(self._block, blocks)

    def _block(self, block: Block) -> str:
        if block.table:
            rows = (
                "".join(element("td" if number else "th", _as_html(self._joined(cell))) for cell in row)
                for number, row in enumerate(block.table.rows)
            )
            return element("table", "".join(element("tr", row) for row in rows))
        if block.kind == "code":
            return listing(_code(block.lines))
        if self._is_heading(block):
            return element(f"h{self._level(block)}", _as_html(self._joined([line.text for line in block.lines])))
        return element("p", self._text(block))

    def _is_item(self, block: Block) -> bool:
        """Labels that Markdown's lists cannot show, such as `(a)`, stay at the start of a paragraph."""
        text = block.lines[0].text
        number = NUMBER.match(text)
        return (
            block.kind == "item" and bool(BULLET.match(text) or (number and number[1])) and not self._is_heading(block)
        )

    def _list(self, items: list[Block]) -> str:
        html: list[str] = []
        levels: list[tuple[float, str]] = []
        for item in items:
            first = item.lines[0]
            label = BULLET.match(first.text) or NUMBER.match(first.text)
            assert label
            tag, start = ("ol", f' start="{label[1]}"') if label.lastindex else ("ul", "")
            shift = first.left - levels[-1][0] if levels else 0
            if abs(shift) > 8 * item.size:  # The list goes on in the next column.
                levels = [(left + shift, own) for left, own in levels]
            while levels and (
                first.left < levels[-1][0] - item.size / 2
                or (tag != levels[-1][1] and first.left < levels[-1][0] + item.size / 2)
            ):
                html.append(f"</li></{levels.pop()[1]}>")
            if not levels or first.left > levels[-1][0] + item.size / 2:
                levels.append((first.left, tag))
                html.append(f"<{tag}{start}>")
            else:
                html.append("</li>")
            html.append(f"<li>{self._text(item, skip=label.end())}")
        return "".join([*html, *(f"</li></{tag}>" for _, tag in reversed(levels))])

    def _text(self, block: Block, skip: int = 0) -> str:
        """Lines that end early stay lines, as in verse or an address."""
        groups = [[block.lines[0].text[skip:]]]
        is_verse = len(block.lines) > 2 and all(block.ends_early)
        for line, follows_early_end in zip(block.lines[1:], block.ends_early, strict=False):
            if follows_early_end and (is_verse or not line.text[0].islower()) and not groups[-1][-1].endswith("-"):
                groups.append([])
            groups[-1].append(line.text)
        return "<br>".join(_as_html(self._joined(group)) for group in groups)

    def _joined(self, lines: Sequence[str]) -> str:
        pieces = list(lines[:1])
        for before, line in pairwise(lines):
            if before.endswith(SOFT_HYPHEN) or self._is_split_word(before, line):
                pieces[-1] = before[:-1]
            elif not _joins_without_space(before, line):
                pieces.append(" ")
            pieces.append(line)
        return "".join(pieces)

    def _is_split_word(self, before: str, line: str) -> bool:
        """Whether the hyphen is only there for the line's end. How the document spells the word elsewhere decides."""
        start, rest = _LAST_WORD.search(before[-40:]), _WORD.match(line)
        if not start or not rest or _OPEN_ADDRESS.search(before[-200:]):
            return False
        first, second = start[1].lower(), rest[0].lower().partition("-")[0]
        joined, hyphenated = self._words[first + second], self._words[f"{first}-{rest[0].lower()}"]
        if joined or hyphenated:
            return joined >= hyphenated
        if line[0].isupper() != start[1][-1].isupper() or first in _ALWAYS_HYPHENATED:
            return False
        return not (min(len(first), len(second)) > 3 and self._words[first] and self._words[second])

    def _is_heading(self, block: Block) -> bool:
        style, text = block.lines[0].style, " ".join(line.text for line in block.lines)
        if (
            block.kind in ("code", "table")
            or len(block.lines) > 3
            or len(text) > 200
            or sum(map(str.isalpha, text)) < 2
        ):
            return False
        if CAPTION.match(text) or BULLET.match(text) or text[-1] in ".,;。，；":
            return False
        if style.size < 0.95 * self._body.size:
            return style.is_bold and bool(_SECTION_LETTER.match(text) or _SECTION_NUMBER.match(text))
        if style.size > 1.15 * self._body.size:
            return True
        is_numbered = _SECTION_NUMBER.match(text) and style.font != self._body.font
        return len(text) < 100 and bool(is_numbered or (style.is_bold and not self._body.is_bold))

    def _level(self, heading: Block) -> int:
        level = self._heading_sizes.index(round(heading.size)) + 1
        numbered = _SECTION_NUMBER.match(heading.lines[0].text)
        return min(numbered[1].count(".") + 2 if numbered else level, 4 + bool(numbered))


def _inner_words(line: Line) -> str:
    """Without the first and the last, which may be halves of words."""
    return line.text.lower().partition(" ")[2].rpartition(" ")[0]


def _joins_without_space(before: str, line: str) -> bool:
    if _UNSPACED.match(before[-1:]) or _UNSPACED.match(line):
        return True
    if before.endswith("-") and line.startswith(("and ", "or ", "und ", "oder ")):  # as in "pre- and post-war"
        return False
    if _OPEN_ADDRESS.search(before[-200:]):
        return not (before.endswith(".") and line[:1].isupper())
    return before[-1:] in "-‐–—/" and before[-2:-1] != " "


def _as_html(text: str) -> str:
    text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
    # A character beyond the first 65,536 may come as two halves.
    text = _FOOTNOTE_MARK.sub("", text).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return with_scripts(text.translate(_LIGATURES))


def _code(lines: list[Line]) -> str:
    """Indents and blank lines follow from where the lines lie."""
    pitches = sorted((run.right - run.left) / len(run.text) for line in lines for run in line.runs)
    pitch, margin = max(pitches[len(pitches) // 2], 1), min(line.left for line in lines)
    written = []
    for above, line in pairwise([lines[0], *lines]):
        if line.baseline < above.baseline and abs(line.left - above.left) > 25 * pitch:  # in the next column
            margin = line.left
        if line.baseline - above.baseline > 1.8 * line.style.size:
            written.append("")
        text = ""
        for run in line.runs:
            column = min(round((run.left - margin) / pitch), 200)
            text += " " * max(column - len(text), bool(text)) + run.text.translate(_AS_CODE)
        written.append(text)
    return "\n".join(written)
