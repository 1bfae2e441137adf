"""Fits the whole model. The network learns from what the word models say about hosts that they have not seen."""

import zlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from datapipe_assets.resources.extractor_model import Extractor
from datapipe_assets.stages.extract.layout.layout import SIZE
from datapipe_assets.stages.extract.model.features import describe
from training.extractor.labels import Example, examples_from
from training.extractor.manuals import MANUALS, PAGES_FOR_TRAINING, read_manual
from training.extractor.network import Lesson, fit_network
from training.extractor.pages import read_pages
from training.extractor.shorten import shortened
from training.extractor.words import fit_words

_PARTS = 5


def training_examples(data_folder: Path) -> list[Example]:
    manuals = (read_manual(name, PAGES_FOR_TRAINING) for name, manual in MANUALS.items() if manual.is_for_training)
    return list(examples_from(chain(read_pages(data_folder), (each.page for each in chain(*manuals)))))


def fit_extractor(examples: Sequence[Example]) -> Extractor:
    examples = [example for example in examples if example.weights.any()]
    return Extractor(fit_words(examples), fit_network(lessons_from(examples)).export())


def lessons_from(examples: Sequence[Example]) -> list[Lesson]:
    parts = [zlib.adler32(example.page.host.encode()) % _PARTS for example in examples]
    lessons, random = [], np.random.default_rng(0)
    for part in range(_PARTS):
        words = fit_words([example for example, own in zip(examples, parts, strict=True) if own != part])
        unseen = [example for example, own in zip(examples, parts, strict=True) if own == part]
        for example in [*unseen, *filter(None, (shortened(example, random) for example in unseen))]:
            features, sizes = describe(example.layout, words), example.layout.counts[:, SIZE] + 1
            lessons.append(Lesson(features, example.labels, example.weights, sizes, example.importance))
    return lessons
