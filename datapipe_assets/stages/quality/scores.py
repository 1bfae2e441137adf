"""Every quality score of a batch of documents, each from the models of its language."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.recipe.quality import Quality, Scorer
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.ngram_model import KenLm, NgramTable
from datapipe_assets.resources.transformer_model import Transformer
from datapipe_assets.stages.linear import probability
from datapipe_assets.stages.quality.classifier import POSITIVE, classify
from datapipe_assets.stages.quality.graders import educational_value, spam_probability
from datapipe_assets.stages.quality.perplexity import perplexity_of
from datapipe_assets.stages.quality.sample import Sample

SCORES = ("classifier", "perplexity", "educational", "spam", "rules")


class QualityModels(NamedTuple):
    """By language, and then one for each of the recipe's scorers."""

    classifier: Mapping[str, FastText]
    perplexity: Mapping[str, NgramTable | KenLm]
    educational: Mapping[str, LinearModel]
    spam: Mapping[str, LinearModel]
    scorers: Sequence[Transformer]

    @property
    def languages(self) -> set[str]:
        return {*self.classifier, *self.perplexity, *self.educational, *self.spam}


def score_quality(texts: pl.Series, languages: pl.Series, settings: Quality, models: QualityModels) -> pl.DataFrame:
    """A column for each of SCORES and each scorer. A score is null where the language has no model for it."""
    names = [*SCORES, *(scorer.column for scorer in settings.scorers)]
    scores = {name: np.full(len(texts), np.nan, np.float32) for name in names}
    for language in models.languages:
        if len(rows := (languages == language).arg_true().to_numpy()):
            sample = Sample(texts.gather(rows))
            for name, score in _ways_to_score(language, settings, models).items():
                scores[name][rows] = score(sample)
    for scorer, model in zip(settings.scorers, models.scorers, strict=settings.enabled):
        rows = languages.is_in(scorer.languages).arg_true().to_numpy()
        scores[scorer.column][rows] = _transformer_scores(texts.gather(rows), scorer, model)
    return pl.DataFrame(scores, nan_to_null=True)


def check_labels(settings: Quality, models: QualityModels) -> None:
    """Fails before any work if a model lacks the label that the recipe asks of it."""
    for language, classifier in models.classifier.items():
        classifier.require(_positive_label(language, settings))
    for scorer, model in zip(settings.scorers, models.scorers, strict=settings.enabled):
        model.index_of(scorer.label)


def _ways_to_score(
    language: str, settings: Quality, models: QualityModels
) -> dict[str, Callable[[Sample], np.ndarray]]:
    ways: dict[str, Callable[[Sample], np.ndarray]] = {"rules": lambda sample: sample.rule_score}
    if language in models.classifier:
        label = _positive_label(language, settings)
        ways["classifier"] = lambda sample: classify(sample.texts, models.classifier[language], label)
    if language in models.perplexity:
        ways["perplexity"] = lambda sample: perplexity_of(sample, models.perplexity[language])
    if language in models.educational:
        ways["educational"] = lambda sample: educational_value(sample, models.educational[language])
    if language in models.spam:
        ways["spam"] = lambda sample: spam_probability(sample, models.spam[language])
    return ways


def _positive_label(language: str, settings: Quality) -> str:
    return POSITIVE if settings.classifier_models[language].startswith("embedded:") else settings.positive_label


def _transformer_scores(texts: pl.Series, scorer: Scorer, model: Transformer) -> np.ndarray:
    logits = model.logits(texts.to_list(), scorer.batch_size, scorer.max_tokens)
    chosen = logits[:, model.index_of(scorer.label)]
    if scorer.output_range:
        return np.interp(chosen, scorer.output_range, [0, 1])
    if model.has_exclusive_labels:
        return np.exp(chosen - np.logaddexp.reduce(logits, axis=1))
    return probability(chosen)
