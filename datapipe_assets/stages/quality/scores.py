"""Every quality score and label of a batch of documents, each from the models of its language."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.recipe.quality import Quality, Scorer
from datapipe_assets.resources.content_model import ContentModel
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.ngram_model import KenLm, NgramTable
from datapipe_assets.resources.transformer_model import Transformer
from datapipe_assets.stages.language.detection import CODE
from datapipe_assets.stages.linear import probability
from datapipe_assets.stages.quality.classifier import as_fasttext_input
from datapipe_assets.stages.quality.content import LABELS, judge_content
from datapipe_assets.stages.quality.graders import educational_value, spam_probability
from datapipe_assets.stages.quality.kenlm import is_over_pieces, piece_perplexity, word_perplexity
from datapipe_assets.stages.quality.perplexity import perplexity_of
from datapipe_assets.stages.quality.sample import Sample

SCORES = ("substance", "classifier", "perplexity", "educational", "spam", "adult", "rules")
_OTHERS = "*"


class QualityModels(NamedTuple):
    """By language, and then one for each of the recipe's scorers."""

    content: Mapping[str, ContentModel] = {}
    topic: Mapping[str, FastText] = {}
    format: Mapping[str, FastText] = {}
    classifier: Mapping[str, FastText] = {}
    perplexity: Mapping[str, NgramTable | KenLm] = {}
    sentencepiece: Mapping[str, Any] = {}
    educational: Mapping[str, LinearModel] = {}
    spam: Mapping[str, LinearModel] = {}
    scorers: Sequence[Transformer] = ()

    @property
    def languages(self) -> list[str]:
        """Those that some model is named for."""
        return sorted({language for table in self if isinstance(table, Mapping) for language in table})


def score_quality(documents: pl.DataFrame, settings: Quality, models: QualityModels) -> pl.DataFrame:
    """From `text`, `language` and the rule signals: a column for each of SCORES, LABELS and the scorers.

    It is null where the language has no model for it.
    """
    schema: dict[str, Any] = dict.fromkeys([*SCORES, *(scorer.column for scorer in settings.scorers)], pl.Float32)
    scores = pl.DataFrame(schema=schema | dict.fromkeys(LABELS, pl.String)).clear(documents.height).to_dict()
    language = pl.col("language")
    scored_as = pl.when(language.is_in([*models.languages, CODE])).then(language).otherwise(pl.lit(_OTHERS))
    for (name,), own in documents.with_row_index().with_columns(scored_as).group_by("language"):
        if name in models.languages:
            for column in _scores_in(name, own, settings, models):
                if settings.enabled or column.name in LABELS:
                    scores[column.name].scatter(own["index"], column)
    for scorer, model in zip(settings.scorers, models.scorers, strict=settings.enabled):
        if len(rows := documents["language"].is_in([*map(language_code, scorer.languages)]).arg_true()):
            scores[scorer.column].scatter(rows, _transformer_scores(documents["text"].gather(rows), scorer, model))
    return pl.DataFrame(scores)


def check_models(settings: Quality, models: QualityModels) -> None:
    """Fails if a model cannot do what the recipe asks of it."""
    for classifier in models.classifier.values():
        classifier.require(settings.positive_label)
    for scorer, model in zip(settings.scorers, models.scorers, strict=settings.enabled):
        model.index_of(scorer.label)
    for language in sorted({*models.perplexity, *models.sentencepiece}):
        ngrams, key = models.perplexity.get(language), f"quality.sentencepiece_models.{language}"
        needs_pieces = ngrams is not None and not isinstance(ngrams, NgramTable) and is_over_pieces(ngrams)
        if needs_pieces and language not in models.sentencepiece:
            raise DatapipeError(
                f"Model {settings.perplexity_models[language]} counts SentencePiece pieces, and would know no word. "
                f"Name the `.sp.model` file that came with it as `{key}`."
            )
        if language in models.sentencepiece and not needs_pieces:
            raise DatapipeError(
                f"`{key}` needs a KenLM model over its pieces as `quality.perplexity_models.{language}`."
            )


def _scores_in(language: str, documents: pl.DataFrame, settings: Quality, models: QualityModels) -> pl.DataFrame:
    """A user's own model takes the place of the content model's score."""
    texts, sample = documents["text"], Sample(documents["text"])
    found: dict[str, Any] = {"rules": _rule_score(documents)}
    if content := models.content.get(language) or models.content.get(_OTHERS):
        found |= judge_content(sample, documents, content).to_dict()
    if language in models.perplexity:
        found["perplexity"] = _perplexity(sample, models.perplexity[language], models.sentencepiece.get(language))
    if classifier := models.classifier.get(language):
        found["classifier"] = classifier.probability(as_fasttext_input(texts, language), settings.positive_label)
    if language in models.educational:
        found["educational"] = educational_value(sample, models.educational[language])
    if language in models.spam:
        found["spam"] = spam_probability(sample, models.spam[language])
    for label, labellers in {"topic": models.topic, "format": models.format}.items():
        if language in labellers:
            found[label] = labellers[language].top(as_fasttext_input(texts, language))["label"]
    return pl.DataFrame(found).cast({pl.Float64: pl.Float32})


def _rule_score(signals: pl.DataFrame) -> np.ndarray:
    """From 0 to 1: long enough, in full lines, made of letters, and not repeating itself."""
    marks = [
        np.interp(np.log1p(signals["words"].to_numpy()), np.log([20, 800]), [0, 1]),
        np.interp(signals["short_line_share"], [0.2, 0.9], [1, 0]),
        np.interp(signals["letter_share"], [0.5, 0.72], [0, 1]),
        np.interp(signals["repeated_5gram_share"], [0.1, 0.5], [1, 0]),
    ]
    return np.mean(marks, axis=0)


def _perplexity(sample: Sample, model: NgramTable | KenLm, tokenizer: Any) -> np.ndarray:
    if isinstance(model, NgramTable):
        return perplexity_of(sample, model)
    if tokenizer is None:
        return word_perplexity(sample.texts, model)
    return piece_perplexity(sample.texts, model, tokenizer)


def _transformer_scores(texts: pl.Series, scorer: Scorer, model: Transformer) -> np.ndarray:
    logits = model.logits(texts.to_list(), scorer.batch_size, scorer.max_tokens)
    chosen = logits[:, model.index_of(scorer.label)]
    if scorer.output_range:
        return np.interp(chosen, scorer.output_range, [0, 1])
    if model.has_exclusive_labels:
        return np.exp(chosen - np.logaddexp.reduce(logits, axis=1))
    return probability(chosen)
