"""From words to runs, which no wide gap breaks, and from runs to lines."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from datapipe_assets.stages.read.documents.pdf.words import RIGHT_TO_LEFT, Style, Word, as_script
from datapipe_assets.stages.read.documents.scripts import LOWERED_END, RAISED, RAISED_END

BULLET = re.compile(r"[•●○◦▪■□◆◇►▶➢➤✓‣⁃·∙\uf06c-\uf0fc]\s*|[-–*∗o] +")
NUMBER = re.compile(r"(\d{1,3})(?:[.)] +|[、．）] *)|\(?[a-z]\) +|[(（\[]\d{1,3}[)）\]] *")
_LABEL = re.compile(r"\d{1,2}(?:\.\d{1,2}){0,3}\.?|[A-Za-z]\.|[IVX]+\.")
SENTENCE_END = re.compile(rf"[.!?:。！？：؟।…][\"'”’»)\]）」』]*(?:{RAISED}[^{RAISED_END}]*{RAISED_END})?$")
# In ems. A gutter or the space between two cells is wider than the first, and a word space than the second.
_WIDE_GAP, _SPACE = 0.9, 0.12
_MOST_SPACES_IN_CODE = 8


class Run(NamedTuple):
    """On a page that reads from right to left, places are mirrored, so that `left` is where a line starts."""

    text: str
    left: float
    right: float
    baseline: float
    style: Style
    """That of most of its text. It is bold if all is, math if any is, and monospaced only if it also starts so."""
    drawn: int
    """Its place in the order of drawing."""


class Line(NamedTuple):
    runs: list[Run]
    text: str
    left: float
    right: float
    baseline: float
    style: Style


def runs_of(words: Sequence[Word]) -> list[Run]:
    backward = sum(len(word.text) for word in words if RIGHT_TO_LEFT.match(word.text))
    is_mirrored = backward > sum(len(word.text) for word in words) / 2
    if backward:  # The order of drawing says little about such a line.
        words = [word for row in _on_one_baseline(words) for word in sorted(row, key=attrgetter("left"))]
    groups: list[list[Word]] = []
    for word in words:
        if groups and _continues(groups[-1][-1], word):
            groups[-1].append(word)
        else:
            groups.append([word])
    runs = {}
    for number, group in enumerate(groups):
        run = _run(group, number, is_mirrored)
        runs[run.text, round(run.left / 2), round(run.baseline / 2)] = run  # Bold is often faked by drawing twice.
    return list(runs.values())


def lines_of(runs: Iterable[Run]) -> list[Line]:
    """From the top down."""
    rows: list[list[Run]] = []
    for run in sorted(runs, key=attrgetter("baseline")):
        first = rows[-1][0] if rows else None
        if first and run.baseline - first.baseline < 0.5 * min(max(run.style.size, first.style.size), 14):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [_line(sorted(row, key=attrgetter("left"))) for row in rows]


def _on_one_baseline(words: Sequence[Word]) -> list[list[Word]]:
    rows: list[list[Word]] = []
    for word in words:
        if rows and abs(word.baseline - rows[-1][0].baseline) < word.style.size / 2:
            rows[-1].append(word)
        else:
            rows.append([word])
    return rows


def _continues(before: Word, word: Word) -> bool:
    size = max(before.style.size, word.style.size)
    widest = _MOST_SPACES_IN_CODE * 0.6 if before.style.is_monospaced and word.style.is_monospaced else _WIDE_GAP
    is_beside = abs(word.baseline - before.baseline) < 0.55 * size and word.left >= before.left - size / 2
    return is_beside and word.left - before.right < widest * size


def _run(words: list[Word], number: int, is_mirrored: bool) -> Run:
    style = _style_of(words)
    baseline = next(word.baseline for word in words if word.style.size == style.size)
    left, right = min(word.left for word in words), max(word.right for word in words)
    is_bidirectional = is_mirrored or bool(RIGHT_TO_LEFT.search("".join(word.text for word in words)))
    if is_bidirectional:
        words = _in_reading_order(words, is_mirrored)
    pieces = []
    for before, word in pairwise([words[0], *words]):
        if word is not before:
            pieces.append(_space_between(before, word, is_bidirectional))
        pieces.append(as_script(word.text, word.style.size, word.baseline - baseline, style.size))
    if is_mirrored:
        left, right = -right, -left
    return Run("".join(pieces), left, right, baseline, style, number)


def _space_between(before: Word, word: Word, is_bidirectional: bool) -> str:
    gap = max(word.left - before.right, before.left - word.right)
    if word.style.is_monospaced and before.style.is_monospaced:
        pitch = max((word.right - word.left) / len(word.text), 1)
        return " " * int(gap / pitch + 0.6)
    # PDFium parts words at spaces, but also where the baseline moves; and we part them where the direction turns.
    may_touch = (
        is_bidirectional
        or abs(word.baseline - before.baseline) > 0.5
        or before.text.endswith((RAISED_END, LOWERED_END))
    )
    return "" if may_touch and gap < _SPACE * min(word.style.size, before.style.size) else " "


def _in_reading_order(words: list[Word], is_mirrored: bool) -> list[Word]:
    """From the order on the page: stretches in the other direction than the page's are turned round."""

    def is_against(word: Word) -> bool:
        is_backward = bool(RIGHT_TO_LEFT.match(word.text))
        return not is_backward and any(map(str.isalnum, word.text)) if is_mirrored else is_backward

    stretches = groupby(reversed(words) if is_mirrored else words, key=is_against)
    return [word for against, stretch in stretches for word in list(stretch)[:: -1 if against else 1]]


def _line(runs: list[Run]) -> Line:
    style = _style_of(runs)
    baseline = next(run.baseline for run in runs if run.style.size == style.size)
    joined: list[Run] = []
    for run in runs:
        before = joined[-1] if joined else None
        is_label = len(runs) == 2 and before and _is_label(before.text) and any(map(str.isalpha, run.text))
        if before and (is_label or run.left - before.right < 0.5 * style.size):
            space = " " * (run.left - before.right > _SPACE * style.size)
            text = run.text if space else as_script(run.text, run.style.size, run.baseline - baseline, style.size)
            joined[-1] = before._replace(text=before.text + space + text, right=max(run.right, before.right))
        else:
            joined.append(run)
    text = " ".join(run.text for run in joined)
    return Line(joined, text, runs[0].left, max(run.right for run in runs), baseline, style)


def _is_label(text: str) -> bool:
    return bool(BULLET.fullmatch(f"{text} ") or NUMBER.fullmatch(f"{text} ") or _LABEL.fullmatch(text))


def _style_of(pieces: Sequence[Word] | Sequence[Run]) -> Style:
    lengths = Counter[Style]()
    for piece in pieces:
        lengths[piece.style] += len(piece.text)
    if len(lengths) == 1:
        return pieces[0].style
    total = lengths.total()
    bold = sum(length for style, length in lengths.items() if style.is_bold)
    # Comments in code are often set in another font.
    is_commented = any(piece.text.startswith(("#", "//", "/*")) for piece in pieces)
    monospaced = sum(length for style, length in lengths.items() if style.is_monospaced)
    is_monospaced = pieces[0].style.is_monospaced and (monospaced > 0.6 * total or is_commented)
    is_math = any(style.is_math for style in lengths)
    main = lengths.most_common(1)[0][0]
    return main._replace(is_bold=bold > 0.9 * total, is_monospaced=is_monospaced, is_math=is_math)
