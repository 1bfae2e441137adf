"""Makes short articles of long ones. Few labelled pages are briefs, whose teasers and comments outweigh their text."""

import numpy as np

from datapipe_assets.stages.extract.layout.layout import SIZE, Layout
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.scan import flags
from training.extractor.labels import Example, block_weights, compact

_WORDS = (25, 150)
_IMPORTANCE = 0.25


def shortened(example: Example, random: np.random.Generator) -> Example | None:
    """The same page with only the opening of its main text. None if it is no article, or short already."""
    page, main_words = example.layout, np.cumsum(example.labels * example.layout.counts[:, SIZE])
    wanted, main_blocks = random.uniform(*_WORDS), np.flatnonzero(example.labels > 0.5)
    if example.page.page_type != "article" or main_words[-1] < 2 * wanted or not len(main_blocks):
        return None
    first, end = np.searchsorted(main_words, wanted) + 1, main_blocks[-1] + 1
    cut = page.elements[(page.elements["first_block"] >= first) & (page.elements["end_block"] <= end)]
    nodes = page.tree.nodes.copy()
    nodes["flags"][cut["node"]] |= flags.ORNAMENT
    short = read_layout(page.tree._replace(nodes=nodes))

    labels_by_key = dict(zip(_keys(page), example.labels, strict=True))
    keys = _keys(short)
    if not 0 < len(keys) < len(example.labels) or not labels_by_key.keys() >= set(keys):
        return None
    labels, importance = np.array([labels_by_key[key] for key in keys]), example.importance * _IMPORTANCE
    return Example(example.page, compact(short), labels, block_weights(short, labels) * importance, importance)


def _keys(page: Layout) -> list[tuple[int, int]]:
    """By which a block is known again in another layout of the same page."""
    return list(zip(page.elements["node"][page.blocks["element"]].tolist(), page.blocks["hash"].tolist(), strict=True))
