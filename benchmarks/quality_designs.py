"""Designs of the content model, cross-validated by host: python -m benchmarks.quality_designs DATA_FOLDER

The held-out hosts have no part in it. Linear models leave out one host at a time, and those over them a quarter.
"""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from datapipe_assets.stages.quality.content import LABELS, MAX_DEVIATIONS, RULE_SIGNALS, form_inputs, run_network
from datapipe_assets.stages.quality.evidence import count_terms
from datapipe_assets.stages.quality.sample import Sample
from datapipe_assets.stages.quality.terms import find_terms
from training.content.bilingual import bilingual_vocabulary, regressions
from training.content.examples import bilingual_examples
from training.content.network import fit_network
from training.content.ridge import Blend, Regression, fit_evidence
from training.data import data_folder

_FOLDS = 4
_LINEAR = {
    "Words": Blend(words=1, pairs=0, shapes=0, layout=0, vectors=0),
    "Words, pairs, shapes and layout": Blend(words=0.6, pairs=0.6, shapes=0.15, layout=0.3, vectors=0),
    "Word vectors": Blend(words=0, pairs=0, shapes=0, layout=0, vectors=1),
    "All of those": Blend(words=0.4, pairs=0.5, shapes=0.15, layout=0.3, vectors=0.6),
}
_SCORES = ("substance", "spam", "adult")


def print_row(name: str, examples: pl.DataFrame, outputs: np.ndarray) -> None:
    """AUC of each score, and accuracy of each label, in English and Chinese.

    `outputs` has a column for each of the scores, and may then have one for each class.
    """
    found = pl.DataFrame(outputs[:, : len(_SCORES)], list(_SCORES), orient="row")
    if (by_class := outputs[:, len(_SCORES) :]).size:
        for label, own in zip(LABELS, np.hsplit(by_class, len(LABELS)), strict=True):
            found = found.with_columns(_classes(examples, label).gather(own.argmax(axis=1)))
    figures: dict[str, list[str]] = {target: [] for target in (*_SCORES, *LABELS)}
    for language in ("en", "zh"):
        rows = examples["topic"].is_not_null() & (examples["language"] == language)
        for column in found.filter(rows):
            wanted = examples[column.name].filter(rows)
            figure = (
                (column == wanted).sum() / len(wanted) if column.name in LABELS else roc_auc_score(wanted > 0.5, column)
            )
            figures[column.name].append(f"{figure:.3f}")
    print(f"| {name} | {' | '.join(map(' / '.join, figures.values()))} |", flush=True)


def _classes(examples: pl.DataFrame, label: str) -> pl.Series:
    return examples[label].drop_nulls().unique().sort()


def _by_folds(examples: pl.DataFrame, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`predict` learns from the rows of a mask, and gives the others' outputs."""
    folds = np.array([zlib.adler32(group.encode()) % _FOLDS for group in examples["group"]])
    outputs = np.concatenate([predict(folds != fold) for fold in range(_FOLDS)])
    return outputs[np.argsort(np.argsort(folds, kind="stable"))]


def report(data: Path) -> None:
    import lightgbm

    examples = bilingual_examples(data)
    vocabulary, sample = bilingual_vocabulary(data, examples), Sample(examples["text"])
    counts = count_terms(find_terms(sample), vocabulary.terms)
    print(f"| Design | {' | '.join([*_SCORES, *LABELS])} |\n{'|---' * 6}|")
    targets: list[pl.Expr] = [pl.when(pl.col("topic").is_not_null()).then(score) for score in _SCORES]
    targets += [pl.col(label) == name for label in LABELS for name in _classes(examples, label)]
    means = examples.drop_nulls("topic").select(target.mean().alias(str(n)) for n, target in enumerate(targets))
    linear = fit_evidence(examples, counts, vocabulary, [Regression(targets, blend) for blend in _LINEAR.values()])
    for name, evidence in zip(_LINEAR, np.hsplit(linear.unseen, len(_LINEAR)), strict=True):
        print_row(name, examples, evidence + means.to_numpy())

    evidence = fit_evidence(examples, counts, vocabulary, regressions(examples)).unseen
    inputs = np.hstack([evidence, form_inputs(sample, counts, vocabulary.rarities, examples.select(RULE_SIGNALS))])
    inputs = ((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-3)).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    def trees(seen: np.ndarray) -> np.ndarray:
        settings: dict[str, object] = {
            "learning_rate": 0.04,
            "num_leaves": 12,
            "feature_fraction": 0.2,
            "extra_trees": True,
        }
        settings |= {"objective": "cross_entropy", "num_threads": 1, "verbose": -1}
        outputs = []
        for score in _SCORES:
            rows = seen & examples[score].is_not_null().to_numpy()
            known = lightgbm.Dataset(inputs[rows], examples[score].to_numpy()[rows])
            outputs.append(lightgbm.train(settings, known, 400).predict(inputs[~seen]))
        return np.column_stack(outputs)

    def network(seen: np.ndarray) -> np.ndarray:
        fitted = fit_network(inputs[seen], examples.filter(seen), LABELS)
        outputs = run_network(inputs[~seen], fitted.hidden_weights, fitted.output_weights)
        order = [np.flatnonzero(np.strings.startswith(fitted.outputs, name)) for name in (*_SCORES, *LABELS)]
        return outputs[:, np.concatenate(order)]

    print_row("Boosted trees over the linear models and the signals", examples, _by_folds(examples, trees))
    print_row("One network over the same, as embedded", examples, _by_folds(examples, network))


if __name__ == "__main__":
    report(data_folder(__doc__))
