"""Takes running heads, footers and page numbers off the pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from datapipe_assets.stages.read.documents.pdf.lines import SENTENCE_END, Line, Run, lines_of

_MARGIN = 0.2  # of the page's height, at either end
_MOST_LINES = 3
_LARGEST_HEAD = 12  # points
_NUMBER = r"(?:(?:[A-Z\d]{1,2}-)?\d{1,4}|(?=[ivxl])l?x{0,3}(?:ix|iv|v?i{0,3}))"
_PAGE_NUMBER = re.compile(
    rf"\W*(?:(?:page|p\.|seite|página|第) ?)?{_NUMBER}(?: ?[页頁])?(?:\W*(?:/|of|von|de|共) ?\d+(?: ?[页頁])?)?\W*",
    re.I,
)


class Page(NamedTuple):
    runs: list[Run]
    top: float
    bottom: float


class _Candidate(NamedTuple):
    page: int
    line: Line
    place: int
    """Its distance from the page's top, or negated from its bottom, in steps of a few points."""
    is_apart: bool


def without_margins(pages: Sequence[Page], body_size: float) -> list[list[Run]]:
    candidates = [each for number, page in enumerate(pages) for each in _candidates(number, page)]
    repeats = Counter((each.place, _without_numbers(each.line.text)) for each in candidates)
    copies = Counter((each.place, each.line.text) for each in candidates)

    def is_furniture(each: _Candidate) -> bool:
        line = each.line
        count = sum(repeats[each.place + step, _without_numbers(line.text)] for step in (-1, 0, 1))
        if (
            line.style.size > max(1.25 * body_size, _LARGEST_HEAD) or not each.is_apart
        ):  # It may be a chapter's title, or text.
            return copies[each.place, line.text] > max(len(pages) / 2, 2)
        return count > 1 or _holds_page_number(line, body_size)

    found = [each for each in candidates if is_furniture(each)]
    # A head that names its section may not repeat, but it lies where the others do.
    at_place, found_at = Counter(each.place for each in candidates), Counter(each.place for each in found)
    usual = {place for place, count in found_at.items() if count > max(at_place[place] / 2, 1)}
    found += [
        each for each in candidates if each.place in usual and each.is_apart and each.line.style.size <= 1.1 * body_size
    ]
    cuts: dict[int, list[Line]] = {}
    for each in found:
        cuts.setdefault(each.page, []).append(each.line)
    return [
        [run for run in page.runs if not any(_is_in(run, line) for line in cuts.get(number, ()))]
        for number, page in enumerate(pages)
    ]


def _candidates(number: int, page: Page) -> Iterator[_Candidate]:
    lines = lines_of(page.runs)
    for inward, edge, sign in ((lines, page.top, 1), (lines[::-1], page.bottom, -1)):
        outer = [
            line for line in inward[:_MOST_LINES] if abs(line.baseline - edge) < _MARGIN * (page.bottom - page.top)
        ]
        gaps = [_is_gap(line, inward[at + 1] if at + 1 < len(inward) else None) for at, line in enumerate(outer)]
        for at, line in enumerate(outer):
            yield _Candidate(number, line, sign * round(abs(line.baseline - edge) / 3), any(gaps[at:]))


def _is_gap(line: Line, inner: Line | None) -> bool:
    return inner is None or abs(inner.baseline - line.baseline) > 1.7 * min(line.style.size, inner.style.size)


def _holds_page_number(line: Line, body_size: float) -> bool:
    if _PAGE_NUMBER.fullmatch(line.text):
        return True
    if SENTENCE_END.search(line.text) or len(line.runs) > 3 or line.style.size > 1.05 * body_size:
        return False
    ends = (line.runs[0], line.runs[-1])
    return len(line.runs) > 1 and any(_PAGE_NUMBER.fullmatch(run.text) for run in ends)


def _without_numbers(text: str) -> str:
    return re.sub(r"[\d\s]+", "", text)


def _is_in(run: Run, line: Line) -> bool:
    return abs(run.baseline - line.baseline) < 0.5 * line.style.size
