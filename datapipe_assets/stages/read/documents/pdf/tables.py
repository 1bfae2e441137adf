"""Finds tables by the gaps that their rows share."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from datapipe_assets.stages.read.documents.pdf.lines import Line, Run

_WIDEST_ROW_GAP = 3.2  # ems
_Column = tuple[float, float]


class Table(NamedTuple):
    rows: list[list[list[str]]]
    """Each cell is a list of lines."""
    line_count: int


def table_at(lines: Sequence[Line], start: int) -> Table | None:
    if len(lines[start].runs) < 2:
        return None
    own = _lines_of_table(lines, start)
    counts = Counter(len(line.runs) for line in own if len(line.runs) > 1)
    usual = max(counts, key=lambda count: (counts[count] * count, count))
    columns = _merged([run for line in own if len(line.runs) >= usual for run in line.runs])
    if len(columns) < max(usual, 2) or counts.total() < (3 if len(columns) == 2 else 2) or counts[usual] < 2:
        return None
    rows: list[list[list[str]]] = []
    for line in own:
        cells: list[list[str]] = [[] for _ in columns]
        for run in line.runs:
            cells[_column_of(run, columns)].append(run.text)
        is_wrapped = len(line.runs) == 1 or (not cells[0] and not any(run.text[0].isdigit() for run in line.runs))
        if rows and (is_wrapped or (len(line.runs) < usual and line.text[0].islower())):
            for cell, more in zip(rows[-1], cells, strict=True):
                cell += more
        else:
            rows.append(cells)
    return Table(rows, len(own)) if len(rows) > 1 else None


def _lines_of_table(lines: Sequence[Line], start: int) -> list[Line]:
    """Lines with gaps, and between them lines without that stay within one cell."""
    own, end = [lines[start]], 1
    last_row = lines[start]
    for line in lines[start + 1 :]:
        gap = (line.baseline - own[-1].baseline) / line.style.size
        if gap > _WIDEST_ROW_GAP:
            break
        if len(line.runs) > 1:
            last_row, end = line, len(own) + 1
        else:
            under = [run for run in last_row.runs if run.left < line.right and line.left < run.right]
            if len(under) > 1 or len(own) - end > 8:
                break
            if under and under[0] is not last_row.runs[0] and end == len(own) and gap < 1.5:
                end += 1
        own.append(line)
    return own[:end]


def _merged(runs: list[Run]) -> list[_Column]:
    columns: list[_Column] = []
    for left, right in sorted((run.left, run.right) for run in runs):
        if columns and left < columns[-1][1]:
            columns[-1] = (columns[-1][0], max(right, columns[-1][1]))
        else:
            columns.append((left, right))
    return columns


def _column_of(run: Run, columns: list[_Column]) -> int:
    overlaps = [min(run.right, right) - max(run.left, left) for left, right in columns]
    return overlaps.index(max(overlaps))
