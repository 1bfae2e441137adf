"""Scores a page's hashed words with the linear models, and notes how its elements nest and resemble each other."""

import numpy as np

from datapipe_assets.stages.extract.cursor import extend_hash
from datapipe_assets.text.kernels import small_helper

PURITY, CONTAINER, PATH, WORDING, FORUM, STORY = range(6)
"""The linear models. From an element's words: how much of its text is main text, and whether it is the main text's
container. From the words of all the elements around a block, or from its own first words: whether it is main text.
From the words of all elements: whether the page is a forum's thread, and whether it is an article or a manual's."""

NOTE = np.dtype(
    [(name, np.float64) for name in ("purity", "container", "path", "worst", "best", "own_prose")]
    + [(name, np.int64) for name in ("outer", "style", "shape", "rank")]
)
"""About an element. `outer` is the nearest ancestor that holds more blocks; wrappers that hold no more lend it their
`purity` and `container` scores. `worst` and `best` are those scores' extremes over all ancestors. Elements with the
same tags above them share a `shape`, and a `style` if their own and their parent's first class words agree too.
`rank` counts the elements of its style so far."""

GROUPS = 1 << 10
GROUP = np.dtype([(name, np.float32) for name in ("elements", "blocks", "prose", "twins", "twins_so_far")])
"""By style: its elements, blocks and prose. By the hash of a block's text: how often it occurs."""
SEEN_SLOTS = 1 << 13


@small_helper
def score_elements(
    elements: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    notes: np.ndarray,
    groups: np.ndarray,
    seen: np.ndarray,
) -> tuple[float, float]:
    """Fills the notes, and returns the page's FORUM and STORY scores."""
    forum = story = 0.0
    for number in range(len(elements)):
        element = elements[number]
        if not element.end_block:
            continue
        note, above, parent = notes[number], notes[element.parent], elements[element.parent]
        purity, container, path = 0.0, 0.0, above.path
        for at in range(element.first_word, element.end_word):
            word = np.uintp(words[np.uintp(at)])
            purity += weights[word, PURITY]
            container += weights[word, CONTAINER]
            path += weights[word, PATH]
            if not seen[word % np.uintp(SEEN_SLOTS)]:
                seen[word % np.uintp(SEEN_SLOTS)] = True
                forum, story = forum + weights[word, FORUM], story + weights[word, STORY]
        is_wrapped = parent.end_block - parent.first_block == element.end_block - element.first_block
        note.outer = above.outer if is_wrapped else element.parent
        note.purity = min(purity, above.purity) if is_wrapped and number else purity
        note.container = max(container, above.container) if is_wrapped and number else container
        note.worst = min(purity, above.worst) if element.parent else purity
        note.best = max(container, above.best) if number else container
        note.path = path
        note.shape = extend_hash(above.shape, element.tag << 6) % 1_000_000_007
        own = words[min(element.first_word + 1, element.end_word - 1)]
        parents = words[min(parent.first_word + 1, parent.end_word - 1)]
        note.style = (note.shape + 31 * own + parents) % (GROUPS - 3)
        groups[note.style].elements += 1
        note.rank = groups[note.style].elements
    return forum, story


@small_helper
def score_wording(block: np.void, words: np.ndarray, weights: np.ndarray) -> float:
    score = 0.0
    for at in range(block["first_word"], block["end_word"]):
        score += weights[np.uintp(words[np.uintp(at)]), WORDING]
    return score
