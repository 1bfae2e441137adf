"""Fits the whole model. Each step learns from what the step before says about hosts that it has not seen."""

import zlib
from collections.abc import Sequence

import lightgbm
import numpy as np

from datapipe_assets.resources.extractor_model import DEPTH, LEAVES, Extractor, Forest
from datapipe_assets.stages.extract.model.context import add_context
from datapipe_assets.stages.extract.model.features import FIRST_FEATURES, describe
from datapipe_assets.stages.extract.model.scores import predict
from training.extractor.labels import Example
from training.extractor.words import fit_words

_PARTS = 3
_FIRST_TREES, _FIRST_RATE = 32, 0.25
_SECOND_TREES, _SECOND_RATE = 100, 0.08
_SAMPLED_BELOW = 0.02
_BOOSTING = {
    "objective": "cross_entropy",
    "max_depth": DEPTH,
    "num_leaves": 48,
    "max_bin": 63,
    "feature_fraction": 0.35,
    "min_sum_hessian_in_leaf": 1.0,
    "lambda_l2": 5.0,
    "boost_from_average": False,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbose": -1,
}

Sample = tuple[np.ndarray, np.ndarray, np.ndarray]


def fit_extractor(examples: Sequence[Example]) -> Extractor:
    examples = [example for example in examples if example.weights.any()]
    parts = [zlib.adler32(example.page.host.encode()) % _PARTS for example in examples]

    def outside(part: int, items: Sequence) -> list:
        return [item for item, own in zip(items, parts, strict=True) if own != part]

    random = np.random.default_rng(0)
    words = [fit_words(outside(part, examples)) for part in range(_PARTS)]
    samples = [
        _sample(example, describe(example.layout, words[part]).rows[:, :FIRST_FEATURES], None, random)
        for example, part in zip(examples, parts, strict=True)
    ]
    firsts = [_fit_forest(outside(part, samples), _FIRST_TREES, _FIRST_RATE) for part in range(_PARTS)]
    first = _fit_forest(samples, _FIRST_TREES, _FIRST_RATE)

    samples = []
    for example, part in zip(examples, parts, strict=True):
        features = describe(example.layout, words[part])
        chances = predict(firsts[part], features.rows, np.arange(len(features.rows)))
        samples.append(_sample(example, features.rows, add_context(example.layout, features, chances), random))
    return Extractor(fit_words(examples), first, _fit_forest(samples, _SECOND_TREES, _SECOND_RATE))


def _sample(example: Example, rows: np.ndarray, among: np.ndarray | None, random: np.random.Generator) -> Sample:
    """Most blocks are light. A few of them, made heavier, stand in for the rest."""
    among = np.arange(len(rows)) if among is None else among
    chosen = among[random.random(len(among)) * _SAMPLED_BELOW < example.weights[among]]
    return rows[chosen], example.labels[chosen], np.maximum(example.weights[chosen], _SAMPLED_BELOW)


def _fit_forest(samples: Sequence[Sample], trees: int, rate: float) -> Forest:
    rows, labels, weights = map(np.concatenate, zip(*samples, strict=True))
    booster = lightgbm.train(_BOOSTING | {"learning_rate": rate}, lightgbm.Dataset(rows, labels, weight=weights), trees)
    return as_forest(booster)


def as_forest(booster: lightgbm.Booster) -> Forest:
    trees = booster.dump_model()["tree_info"]
    forest = Forest(*(np.zeros((len(trees), LEAVES), dtype) for dtype in (np.uint8, np.float32, np.float32)))

    def copy(tree: int, node: dict, number: int) -> None:
        if number >= LEAVES:
            forest.leaves[tree, number - LEAVES] = node["leaf_value"]
            return
        if "threshold" in node:
            forest.features[tree, number], forest.thresholds[tree, number] = node["split_feature"], node["threshold"]
        # An early leaf fills every place below it.
        copy(tree, node.get("left_child", node), 2 * number)
        copy(tree, node.get("right_child", node), 2 * number + 1)

    for tree, info in enumerate(trees):
        copy(tree, info["tree_structure"], 1)
    return forest
