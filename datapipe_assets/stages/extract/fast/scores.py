"""Each block's chance of being main text, and the choice of blocks that follows."""

import numpy as np

from datapipe_assets.stages.extract.fast.context import add_context
from datapipe_assets.stages.extract.fast.cursor import kernel
from datapipe_assets.stages.extract.fast.features import describe
from datapipe_assets.stages.extract.fast.layout import SIZE, Layout
from resources.extractor_model import DEPTH, LEAVES, Extractor, Forest


def score_blocks(page: Layout, model: Extractor) -> np.ndarray:
    features = describe(page, model.word_weights)
    chances = predict(model.first, features.rows, np.arange(len(page.blocks)))
    chosen = add_context(page, features, chances)
    chances[chosen] = predict(model.second, features.rows, chosen)
    return chances


def predict(forest: Forest, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    chances = np.zeros(len(chosen))
    _predict(*forest, rows, chosen, chances)
    return chances


@kernel
def _predict(
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
) -> None:
    for at in range(len(chosen)):
        row, score = rows[chosen[at]], 0.0
        for tree in range(len(leaves)):
            node = np.uintp(1)
            for _ in range(DEPTH):  # No branch depends on the data, so the processor walks several trees at once.
                node += node + np.uintp(row[features[tree, node]] > thresholds[tree, node])
            score += leaves[tree, node - np.uintp(LEAVES)]
        out[at] = 1 / (1 + np.exp(-score))


def choose_blocks(page: Layout, chances: np.ndarray) -> tuple[np.ndarray, float]:
    """The blocks that give the highest expected F1, and that F1."""
    sizes = page.counts[:, SIZE]
    main = chances * sizes
    total, expected = main.sum() + 1e-9, 0.0
    for _ in range(3):  # A block raises F1 if its chance is over half of F1.
        keep = chances > expected / 2
        expected = 2 * (main @ keep) / (sizes @ keep + total)
    return keep, float(expected)
