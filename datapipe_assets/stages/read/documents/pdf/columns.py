"""Reading order: finds the gutters between columns, and reads each column from the top down."""

from collections import Counter
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from datapipe_assets.stages.read.documents.pdf.lines import SENTENCE_END, Line, Run, lines_of

_NARROWEST_COLUMN = 9  # ems
_MOST_GUTTERS_TRIED = 12


class _Columns(NamedTuple):
    left: list[Run]
    right: list[Run]


def columns_of(runs: list[Run]) -> list[list[Line]]:
    """The page's regions in reading order. Each is one column wide."""
    if not runs:
        return []
    columns = max(_possible_columns(runs), key=lambda each: len(each.left) + len(each.right), default=None)
    if columns is None:
        return [lines_of(runs)]
    inside = {run.drawn for run in (*columns.left, *columns.right)}
    top = min(run.baseline for run in (*columns.left, *columns.right))
    above = [run for run in runs if run.drawn not in inside and run.baseline < top]
    below = [run for run in runs if run.drawn not in inside and run.baseline >= top]
    return [region for part in (above, columns.left, columns.right, below) for region in columns_of(part)]


def _possible_columns(runs: list[Run]) -> list[_Columns]:
    """For each place at which many runs start, the stretches of the page in which no run crosses it."""
    margin = min(run.left for run in runs)
    starts = Counter(round(run.left) for run in runs if run.left - margin > 3 * run.style.size)
    downward = sorted(runs, key=attrgetter("baseline"))
    found = []
    for start, count in starts.most_common(_MOST_GUTTERS_TRIED):
        if count < 2 and len(starts) > 2:
            break
        crossed = {
            round(run.baseline) for run in runs if run.left < start - 3 and run.right > start - 0.4 * run.style.size
        }
        for is_crossed, stretch in groupby(downward, key=lambda run: round(run.baseline) in crossed):
            own = [] if is_crossed else list(stretch)
            left, right = [run for run in own if run.left < start - 3], [run for run in own if run.left >= start - 3]
            if left and right and _are_columns(columns := _trimmed(left, right)):
                found.append(columns)
    return found


def _trimmed(left: list[Run], right: list[Run]) -> _Columns:
    """Without a short line below both columns that is drawn after both, such as the next heading."""
    bottom, last_drawn = right[-1].baseline + right[-1].style.size, max(run.drawn for run in right)
    if left[0].drawn < right[0].drawn:
        left = [run for run in left if run.baseline < bottom or run.drawn < last_drawn]
    return _Columns(left, right)


def _are_columns(columns: _Columns) -> bool:
    """The cells of a table leave gutters too, but they are drawn row by row, and hold no running text."""
    left, right = columns
    if len(left) < 3 or right[0].baseline > left[-1].baseline + 1 or left[0].baseline > right[-1].baseline + 1:
        return False
    sides = [side for _, side in sorted([(run.drawn, 0) for run in left] + [(run.drawn, 1) for run in right])]
    if sum(one != other for one, other in pairwise(sides)) <= 2 and (_has_long_lines(left) or _has_long_lines(right)):
        return True
    return _is_running_text(left) and _is_running_text(right)


def _has_long_lines(runs: list[Run]) -> bool:
    long = [run for run in runs if run.right - run.left > _NARROWEST_COLUMN * run.style.size]
    return len(long) >= 2 and 2 * sum(len(run.text) for run in long) > sum(len(run.text) for run in runs)


def _is_running_text(runs: list[Run]) -> bool:
    """Most of it is in lines that fill their column and end inside a sentence."""
    width = sorted(run.right - run.left for run in runs)[-1 - len(runs) // 10]
    full = [run for run in runs if run.right - run.left > max(0.75 * width, _NARROWEST_COLUMN * run.style.size)]
    flowing = [run for run in full if not SENTENCE_END.search(run.text) and not run.text[:1].isupper()]
    return len(flowing) >= 2 and 3 * sum(len(run.text) for run in flowing) > sum(len(run.text) for run in runs)
