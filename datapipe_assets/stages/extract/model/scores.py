"""Each block's chance of being main text, and the choice of blocks that follows."""

import numpy as np

from datapipe_assets.resources.extractor_model import DEPTH, LEAVES, Extractor, Forest
from datapipe_assets.stages.extract.cursor import kernel
from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.model.context import add_context
from datapipe_assets.stages.extract.model.features import describe

# As a share of the best chance on the page. A block raises the expected F1 if its chance is over half of that F1.
_BAR = 0.45


def score_blocks(page: Layout, model: Extractor) -> np.ndarray:
    features = describe(page, model.word_weights)
    chances = predict(model.first, features.rows, np.arange(len(page.blocks)))
    chosen = add_context(page, features, chances)
    chances[chosen] = predict(model.second, features.rows, chosen)
    return chances


def predict(forest: Forest, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    chances = np.zeros(len(chosen))
    _predict(*forest, rows, chosen, np.empty(len(forest.leaves), np.uint32), chances)
    return chances


@kernel
def _predict(
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    for at in range(len(chosen)):
        row, score = rows[chosen[at]], 0.0
        for tree in range(len(leaves)):
            nodes[tree] = 2 + (row[features[tree, 1]] > thresholds[tree, 1])
        for _ in range(DEPTH - 1):  # Level by level, so that the processor need not wait for one tree's next node.
            for tree in range(len(leaves)):
                node = nodes[tree]
                nodes[tree] = 2 * node + (row[features[tree, node]] > thresholds[tree, node])
        for tree in range(len(leaves)):
            score += leaves[tree, nodes[tree] & np.uint8(LEAVES - 1)]
        out[at] = 1 / (1 + np.exp(-score))


def choose_blocks(page: Layout, chances: np.ndarray) -> np.ndarray:
    return chances > _BAR * chances.max(initial=0)
