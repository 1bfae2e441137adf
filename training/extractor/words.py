"""Fits the linear models on hashed words: those of classes and ids, and the first of each block."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from datapipe_assets.resources.extractor_model import WORD_BITS, WORD_MODELS
from datapipe_assets.stages.extract.layout.layout import SIZE
from datapipe_assets.stages.extract.model.words import CONTAINER, FORUM, PATH, PURITY, STORY, WORDING
from training.extractor.labels import Example

_MIN_HOSTS = 4
_EPOCHS = 3
_RATES = {PURITY: 0.25, CONTAINER: 0.25, PATH: 0.15, WORDING: 0.25, FORUM: 0.12, STORY: 0.12}
_DAMPING = 0.02
_PAGE_WEIGHT = 0.1


def fit_words(examples: Sequence[Example]) -> np.ndarray:
    """Words that few hosts use get no weight, so that the model learns conventions and not sites."""
    hosts, last_host = np.zeros((2, 1 << WORD_BITS), np.int32), np.full((2, 1 << WORD_BITS), -1, np.int32)
    numbers: dict[str, int] = {}
    for example in sorted(examples, key=lambda example: example.page.host):
        page, host = example.layout, numbers.setdefault(example.page.host, len(numbers))
        element_words = page.element_words[: page.elements["end_word"][-1]]
        for kind, words in enumerate((element_words, page.block_words[: page.blocks["end_word"][-1]])):
            hosts[kind, words] += last_host[kind, words] != host
            last_host[kind, words] = host
    rates = {model: rate * (hosts[int(model == WORDING)] >= _MIN_HOSTS) for model, rate in _RATES.items()}

    weights, squares = np.zeros((WORD_MODELS, 1 << WORD_BITS)), np.full((WORD_MODELS, 1 << WORD_BITS), _DAMPING)
    lessons, random = [_lessons(example) for example in examples], np.random.default_rng(0)
    for _ in range(_EPOCHS):
        for number in random.permutation(len(lessons)):
            for model, lesson in lessons[number].items():
                _learn(lesson, rates[model], weights[model], squares[model])
    return np.ascontiguousarray(weights.T.astype(np.float16), np.float32)


def _lessons(example: Example) -> dict[int, tuple]:
    elements, blocks, labels, weights = example.layout.elements, example.layout.blocks, example.labels, example.weights
    first, end = elements["first_block"], elements["end_block"]

    def within(values: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(values))
        return sums[end] - sums[first]

    def held(values: np.ndarray) -> np.ndarray:
        return np.bincount(blocks["element"], values, len(elements))

    def spans(items: np.ndarray) -> np.ndarray:
        return np.column_stack([items["first_word"], items["end_word"]])

    sizes, mass = example.layout.counts[:, SIZE].astype(float), within(weights)
    main = within(labels * sizes)
    fit = 2 * main / (within(sizes) + main[0] + 1)
    element_weights = np.minimum(np.sqrt(np.maximum(mass, 0) * weights.mean()), 0.1)
    of_elements, alone = (example.layout.element_words, spans(elements)), np.full(len(elements), -1)
    parents = np.append(-1, elements["parent"][1:])
    lessons = {
        PURITY: (*of_elements, alone, within(labels * weights) / (mass + 1e-9), element_weights),
        CONTAINER: (*of_elements, alone, fit**8, np.minimum(mass, 1) * 0.1),
        PATH: (*of_elements, parents, held(labels * weights) / (held(weights) + 1e-9), held(weights)),
        WORDING: (
            example.layout.block_words,
            spans(blocks),
            np.full(len(blocks), -1),
            labels,
            np.clip(weights, 0.006 * example.importance * (weights > 0), 0.02),
        ),
    }
    if example.page.page_type:
        distinct = np.unique(example.layout.element_words[: elements["end_word"][-1]])
        whole_page = distinct, np.array([[0, len(distinct)]], np.int32), np.array([-1])
        for model, types in ((FORUM, ["forum"]), (STORY, ["article", "documentation"])):
            lessons[model] = (*whole_page, np.array([float(example.page.page_type in types)]), np.array([_PAGE_WEIGHT]))
    return lessons


@njit(cache=True)
def _learn(lesson: tuple, rates: np.ndarray, weights: np.ndarray, squares: np.ndarray) -> None:
    """One AdaGrad step of logistic regression on a page. An item's score is its parent's plus its words' weights."""
    words, spans, parents, targets, importance = lesson
    scores, errors = np.zeros(len(spans) + 1), np.zeros(len(spans) + 1)
    for item in range(len(spans)):
        scores[item] = scores[parents[item]]
        for word in words[spans[item, 0] : spans[item, 1]]:
            scores[item] += weights[word]
    gradients: dict[int, float] = {}
    for item in range(len(spans) - 1, -1, -1):
        errors[item] += importance[item] * (1 / (1 + np.exp(-scores[item])) - targets[item])
        errors[parents[item]] += errors[item]
        for word in words[spans[item, 0] : spans[item, 1]]:
            if errors[item] and rates[word]:
                gradients[word] = (gradients[word] if word in gradients else 0.0) + errors[item]  # noqa: SIM401
    for word, gradient in gradients.items():
        squares[word] += gradient**2
        weights[word] -= rates[word] * gradient / np.sqrt(squares[word])
