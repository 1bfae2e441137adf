"""What the second forest knows besides: how the first one judged the blocks before, after, around and like each one."""

import numpy as np

from datapipe_assets.resources.extractor_model import FEATURES
from datapipe_assets.stages.extract.cursor import helper, kernel
from datapipe_assets.stages.extract.layout.layout import SIZE, Layout
from datapipe_assets.stages.extract.model.features import (
    FIRST_FEATURES,
    GROUPS,
    Features,
    common_container,
    container_of,
    distance_from,
    put,
)

_MAIN, _ALL, _VOTES = range(3)
_HOPELESS = 0.04


def add_context(page: Layout, features: Features, chances: np.ndarray) -> np.ndarray:
    """Fills the remaining columns for the blocks that deserve a second look, and returns their numbers."""
    sums, groups, chosen = np.zeros((len(chances) + 1, 3)), np.zeros((2, GROUPS, 2)), np.empty(len(chances), np.int64)
    return chosen[: _add(page.elements, page.blocks, page.counts, *features, chances, sums, groups, chosen)]


@kernel
def _add(
    elements: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    notes: np.ndarray,
    chances: np.ndarray,
    sums: np.ndarray,
    groups: np.ndarray,
    chosen: np.ndarray,
) -> int:
    total, surest, heart, heart_score = len(blocks), 1e-6, 0, 0.0
    for number in range(total):
        size, chance, note = counts[number, SIZE], chances[number], notes[blocks[number].element]
        sums[number + 1, _MAIN] = sums[number, _MAIN] + chance * size
        sums[number + 1, _ALL] = sums[number, _ALL] + size
        sums[number + 1, _VOTES] = sums[number, _VOTES] + chance
        for group in (groups[0, note.style], groups[1, note.shape % GROUPS]):
            group[_MAIN] += chance * size
            group[_ALL] += size
        surest = max(surest, chance)
        score = chance * chance * chance * min(size, 40.0)
        if score > heart_score:  # The paragraph that is most plainly main text.
            heart, heart_score = number, score

    main, best, best_fit = sums[total, _MAIN] + 0.01, 0, 0.0
    for number in range(len(elements)):
        after, before = sums[elements[number].end_block], sums[elements[number].first_block]
        fit = 2 * (after[_MAIN] - before[_MAIN]) / (after[_ALL] - before[_ALL] + main)
        if fit >= best_fit:
            best, best_fit = number, fit

    count = 0
    for number in range(total):
        row, note, chance = rows[number], notes[blocks[number].element], chances[number]
        before, after = _mean(sums, number - 3, number), _mean(sums, number + 1, number + 4)
        outside = distance_from(elements[best], number)
        if outside and max(chance, min(before, after)) < _HOPELESS * surest:
            continue
        chosen[count] = number
        count += 1
        previous, following = _mean(sums, number - 1, number), _mean(sums, number + 1, number + 2)
        at = put(row, FIRST_FEATURES, chance, previous, following, before, after)
        before, after = _mean(sums, number - 12, number), _mean(sums, number + 1, number + 13)
        at = put(
            row, at, before, after, sums[number, _MAIN] / main, 1 - sums[number + 1, _MAIN] / main, chance / surest
        )
        style, shape = groups[0, note.style], groups[1, note.shape % GROUPS]
        style_mean, shape_mean = style[_MAIN] / (style[_ALL] + 0.01), shape[_MAIN] / (shape[_ALL] + 0.01)
        at = put(row, at, style_mean, style[_MAIN] / main, shape_mean, shape[_MAIN] / main, outside)
        holder = container_of(elements, notes, blocks[number].element)
        for _ in range(2):
            first, end = elements[holder].first_block, elements[holder].end_block
            earlier, later = _mean(sums, first, number), _mean(sums, number + 1, end)
            share, votes = sums[end, _MAIN] - sums[first, _MAIN], sums[end, _VOTES] - sums[first, _VOTES]
            at = put(row, at, _mean(sums, first, end), share / main, votes / (end - first), earlier, later)
            holder = notes[holder].outer
        shared, steps = common_container(elements, notes, blocks[number].element, heart)
        first, end = elements[shared].first_block, elements[shared].end_block
        between = _mean(sums, min(number, heart), max(number, heart) + 1)
        at = put(row, at, _mean(sums, first, end), steps, between, best_fit, main)
        assert at == FEATURES
    return count


@helper
def _mean(sums: np.ndarray, first: int, end: int) -> float:
    """The expected share of main text in a range of blocks, which may reach past the page."""
    after, before = sums[min(end, len(sums) - 1)], sums[max(first, 0)]
    return (after[_MAIN] - before[_MAIN]) / (after[_ALL] - before[_ALL] + 0.01)
