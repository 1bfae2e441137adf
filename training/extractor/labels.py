"""Labels each block of a page with the share of its words that are main text, and weighs it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract import parsers
from datapipe_assets.stages.extract.fates import Refused
from datapipe_assets.stages.extract.isolation import isolated
from datapipe_assets.stages.extract.layout.layout import SIZE, Layout
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.markdown.writer import block_texts
from datapipe_assets.stages.extract.scan.parser import parse
from training.extractor.measures import SHINGLE, shingles_of, squeezed, words_of
from training.extractor.pages import SourcePage

_PAGE_WEIGHTS = {"wcxb": 1.0, "scrapinghub": 3.0, "magic_html": 2.0, "harvest": 1.5, "trafilatura": 0.8, "manuals": 0.5}
_WEAK_ARTICLE_WEIGHT, _WEAK_WEIGHT = 0.5, 0.15
_SNIPPET_WEIGHT = 0.3
_MIN_GOLD_FOUND = 0.5


class Example(NamedTuple):
    page: SourcePage
    layout: Layout
    labels: np.ndarray
    weights: np.ndarray
    importance: float
    """How far the page's labels are trusted. The weights include it."""


def examples_from(pages: Iterable[SourcePage]) -> Iterator[Example]:
    """Pages without gold text are labelled by trafilatura, corrected by their snippets, and count for less."""
    for page in pages:
        text = page.gold_text or isolated(parsers.trafilatura_text, [(page.html,)])[0]
        layout = read_layout(parse(page.html))
        if text and not isinstance(text, Refused) and len(layout.blocks):
            yield example_of(page, layout, text)


def example_of(page: SourcePage, layout: Layout, main_text: str) -> Example:
    texts = block_texts(layout)
    labels, found = _align(texts, main_text)
    weights = block_weights(layout, labels)
    if not page.gold_text:  # Trafilatura keeps or drops a title by chance.
        weights[layout.blocks["level"] == 1] = 0
    if not page.gold_text and page.must_have:
        _apply_snippets(page, [squeezed(text) for text in texts], labels, weights)
    weak = _WEAK_ARTICLE_WEIGHT if page.page_type == "article" or page.origin == "htmldate" else _WEAK_WEIGHT
    importance = _PAGE_WEIGHTS.get(page.collection, weak) * (found >= _MIN_GOLD_FOUND)
    return Example(page, compact(layout), labels, weights * importance, importance)


def block_weights(layout: Layout, labels: np.ndarray) -> np.ndarray:
    """About what a mistake on each block takes from the page's F1, and more for short ones, such as "Share this"."""
    sizes = layout.counts[:, SIZE]
    return np.minimum((sizes + 10) / (labels @ (sizes + 2) + 100), 0.2)


def compact(layout: Layout) -> Layout:
    """Its arrays are the used parts of far larger buffers."""
    tree, *arrays = layout
    return Layout(tree._replace(nodes=tree.nodes.copy()), *(array.copy() for array in arrays))


def _align(texts: list[str], main_text: str) -> tuple[np.ndarray, float]:
    """Each block's share of words in a shingle of the main text, and the share of that text that the page holds."""
    blocks = [tuple(words_of(text)) for text in texts]
    wanted = Counter(shingles_of(words_of(main_text)))
    lines = Counter(tuple(words_of(line)) for line in main_text.split("\n"))
    shingles = shingles_of([word for block in blocks for word in block])
    covered = np.convolve([shingle in wanted for shingle in shingles] or [False], np.ones(SHINGLE)) > 0
    lengths = np.array([len(block) for block in blocks])
    sums, ends = np.append(0, np.cumsum(covered)), np.cumsum(lengths)
    labels = (sums[ends] - sums[ends - lengths]) / np.maximum(lengths, 1)

    places = defaultdict(list)
    for number, block in enumerate(blocks):
        places[block].append(number)
    support = np.convolve(labels * lengths, np.ones(7))[3:-3]
    for block, numbers in places.items():
        if not block:  # Punctuation alone goes with its surroundings.
            labels[numbers] = [min(labels[max(n - 1, 0)], labels[min(n + 1, len(labels) - 1)]) for n in numbers]
        elif len(numbers) == 1 and block in lines:
            labels[numbers] = 1
        elif len(numbers) > 1 and len(block) >= SHINGLE:  # Of a repeated text, only the best-placed copies count.
            copies = max(1, int(np.median([wanted[shingle] for shingle in shingles_of(block)])))
            labels[sorted(numbers, key=lambda number: -support[number])[copies:]] = 0
    return labels, len(wanted.keys() & set(shingles)) / max(len(wanted), 1)


def _apply_snippets(page: SourcePage, texts: list[str], labels: np.ndarray, weights: np.ndarray) -> None:
    for label, snippets in ((1, page.must_have), (0, page.must_not_have)):
        for snippet in map(squeezed, snippets or ()):
            holders = [number for number, text in enumerate(texts) if snippet in text]
            if len(holders) == 1 or (holders and not label):
                labels[holders] = label
                weights[holders] += _SNIPPET_WEIGHT / len(holders)
