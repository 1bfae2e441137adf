"""Gathers lines into paragraphs, list items, listings and tables, also across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from datapipe_assets.stages.read.documents.pdf.lines import BULLET, NUMBER, SENTENCE_END, Line
from datapipe_assets.stages.read.documents.pdf.tables import Table, table_at

CAPTION = re.compile(r"(?:fig(?:ure|\.)?|table|listing|algorithm|abbildung|图|圖|表) ?[\dIVX]", re.IGNORECASE)
_INDENT = 0.7  # ems
_FARTHEST_BACK = 40  # blocks between the halves of a paragraph; a figure's labels can be many


@dataclass
class Block:
    kind: Literal["text", "item", "code", "table"]
    lines: list[Line]
    ends_early: list[bool] = field(default_factory=list)
    """For each line, whether the next word would have fitted on it."""
    table: Table | None = None

    @property
    def size(self) -> float:
        return self.lines[0].style.size


def blocks_of(regions: Sequence[list[Line]], has_code: bool) -> list[Block]:
    leading = _usual_leading(regions)
    blocks: list[Block] = []
    for lines in regions:
        for number, block in enumerate(_blocks_in(lines, leading, has_code)):
            if earlier := _continued_by(block, blocks, starts_region=number == 0):
                earlier.lines += block.lines
                earlier.ends_early += block.ends_early
            else:
                blocks.append(block)
    return blocks


def _usual_leading(regions: Sequence[list[Line]]) -> dict[float, float]:
    """By font size, the distance between two lines of a paragraph."""
    gaps: dict[float, Counter[float]] = {}
    for lines in regions:
        for above, line in pairwise(lines):
            gap, size = round(line.baseline - above.baseline), line.style.size
            if above.style.size == size and 0.9 * size < gap < 2.6 * size:
                gaps.setdefault(size, Counter())[gap] += 1 if SENTENCE_END.search(above.text) else 3
    return {size: own.most_common(1)[0][0] for size, own in gaps.items()}


def _blocks_in(lines: list[Line], leading: dict[float, float], has_code: bool) -> Iterator[Block]:
    edge = sorted(line.right for line in lines)[-1 - len(lines) // 10] if lines else 0
    block, at = None, 0
    while at < len(lines):
        line = lines[at]
        is_code = has_code and line.style.is_monospaced
        if not is_code and (table := table_at(lines, at)):
            yield from filter(None, [block, Block("table", lines[at : at + table.line_count], table=table)])
            block, at = None, at + table.line_count
            continue
        ends_early = _ends_early(lines, at, edge)
        if block and _belongs(line, block, is_code, leading.get(line.style.size, 1.3 * line.style.size)):
            block.lines.append(line)
            block.ends_early.append(ends_early)
        else:
            if block:
                yield block
            is_item = BULLET.match(line.text) or NUMBER.match(line.text)
            block = Block("code" if is_code else "item" if is_item else "text", [line], [ends_early])
        at += 1
    if block:
        yield block


def _ends_early(lines: list[Line], at: int, edge: float) -> bool:
    line, size = lines[at], lines[at].style.size
    neighbours = [each for each in lines[max(at - 1, 0) : at + 2] if each is not line]
    is_justified = any(abs(each.right - line.right) < 0.05 * size for each in neighbours)
    if is_justified and line.right - line.left > 15 * size:  # in a narrower measure, such as an abstract's
        return False
    word = 4 * size
    if at + 1 < len(lines):
        following = lines[at + 1].runs[0]
        letters = len(following.text.partition(" ")[0]) if following.text[0] < "\u2e80" else 1
        word = (following.right - following.left) * (letters + 1) / len(following.text)
    return line.right + word + size < edge


def _belongs(line: Line, block: Block, is_code: bool, leading: float) -> bool:
    last, size = block.lines[-1], line.style.size
    gap, shift = line.baseline - last.baseline, (line.left - last.left) / size
    if block.kind == "code":
        return is_code and gap < 3.5 * size
    has_ended, ends_early = bool(SENTENCE_END.search(last.text)), block.ends_early[-1]
    if gap > 1.2 * leading + 0.5 or abs(size - last.style.size) > 0.08 * size:
        return False
    if is_code and (has_ended or ends_early):
        return False
    if BULLET.match(line.text) and (has_ended or ends_early or block.kind == "item" or line.text[0] not in "-–*o"):
        return False
    if NUMBER.match(line.text) and (has_ended or ends_early or (block.kind == "item" and shift < _INDENT)):
        return False
    if line.text[0].islower() and not has_ended and not (ends_early and line.style.font != last.style.font):
        return True
    if line.style.is_bold != last.style.is_bold and (ends_early or has_ended or len(last.text) < 60):
        return False
    if ends_early and line.style.font != last.style.font:
        return False
    is_verse = any(block.ends_early[:-1]) and all(block.ends_early)
    if is_verse and block.kind == "text":
        return True
    if has_ended and ends_early:
        return False
    if shift > _INDENT:  # A first line is indented, unless the block's other lines are, as in a bibliography.
        return not has_ended or len(block.lines) == 1
    return shift > -_INDENT or (len(block.lines) == 1 and block.kind == "text") or not (has_ended or ends_early)


def _continued_by(block: Block, before: list[Block], starts_region: bool) -> Block | None:
    """The block that a column's end, a page's end, a figure or a footnote has cut off, if this is its rest."""
    if block.kind == "code":
        return before[-1] if starts_region and before and before[-1].kind == "code" else None
    first = block.lines[0]
    if block.kind != "text" or CAPTION.match(first.text):
        return None
    for distance, earlier in enumerate(reversed(before[-_FARTHEST_BACK:])):
        last = earlier.lines[-1]
        if earlier.kind == "code" or earlier.size > 1.1 * block.size:
            return None
        is_aside = earlier.kind == "table" or CAPTION.match(earlier.lines[0].text) or earlier.size < 0.95 * block.size
        if is_aside:
            continue
        if SENTENCE_END.search(last.text) or earlier.ends_early[-1] or last.style.is_bold != first.style.is_bold:
            return None
        is_indented = len(block.lines) > 1 and first.left - block.lines[1].left > _INDENT * block.size
        is_long = last.right - last.left > 9 * block.size
        may_go_on = (starts_region or distance > 0) and not is_indented and last.style.font == first.style.font
        return earlier if is_long and (first.text[0].islower() or may_go_on) else None
    return None
