from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import polars as pl

from datapipe_assets.commit.gates import retention_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column
from datapipe_assets.commit.summary import Counts, count_values
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.quality import Quality
from datapipe_assets.resources.quality import (
    ContentScorer,
    EducationalModel,
    Labeller,
    PerplexityModel,
    PerplexityTokenizer,
    QualityClassifier,
    SpamModel,
    TransformerModel,
)
from datapipe_assets.stages.quality.content import RULE_SIGNALS
from datapipe_assets.stages.quality.decision import DECIDED_WITH, count_levels, quality_bounds, with_verdict
from datapipe_assets.stages.quality.scores import QualityModels, check_models, score_quality
from datapipe_assets.steps.step import step


class QualityCounts(Counts):
    unscored: dict[str, int] = {}
    """Kept documents for whose language there is no model."""
    levels: dict[str, dict[int, int]] = {}
    """With `quality.top_share`, each language's scores in fine steps."""


def _decide(signals: pl.DataFrame, kind: Kind, quality: Quality) -> pl.DataFrame:
    return with_verdict(signals, quality, kind).select("quality", "vouching", "fate")


def _bounds(language: str | None, kind: Kind, quality: Quality) -> dict[str, float | None]:
    return quality_bounds(quality, kind, language)


def _count(table: pl.DataFrame, kind: Kind, quality: Quality) -> QualityCounts:
    kept = table.filter(fate=KEPT)
    is_expected = quality.enabled and kind != "code"
    return QualityCounts(
        unscored=count_values(kept.filter(pl.col("quality").is_null())["language"]) if is_expected else {},
        levels=count_levels(kept) if quality.top_share and kind in quality.kinds else {},
    )


@step(
    needs=["text", "language", *RULE_SIGNALS],
    section="quality",
    decide=_decide,
    decided_with=DECIDED_WITH,
    bounds=_bounds,
    count=_count,
    crawl_gates=[retention_gate("min_quality_retention")],
    histograms=[
        Histogram("quality", threshold=lambda recipe: None if recipe.quality.top_share else recipe.quality.threshold),
        Histogram("substance"),
        Histogram("perplexity", 10, 100_000, lambda recipe: recipe.quality.max_perplexity.get("en"), log=True),
        Histogram("educational", 0, 5),
        Histogram("classifier"),
        Histogram("spam"),
        Histogram("adult", threshold=lambda recipe: recipe.quality.max_adult),
    ],
    columns={
        "quality": Column(pl.Float32, "The combined score, from 0 to 1; null if unscored."),
        "substance": Column(pl.Float32, "The probability of being worth reading: no listing, stub, notice or spam."),
        "vouching": Column(pl.Float32, "`substance` again if an advisory rule doubts the document, and else null."),
        "classifier": Column(pl.Float32, "The probability of being reference text."),
        "perplexity": Column(pl.Float32, "Per word or Han character of prose, under an n-gram model."),
        "educational": Column(pl.Float32, "Educational value, from 0 to 5."),
        "spam": Column(pl.Float32, "The probability of being filler or keyword stuffing."),
        "adult": Column(pl.Float32, "The probability of being pornography, or an advertisement for sex."),
        "rules": Column(pl.Float32, "Length, full lines, letters and repetition, from 0 to 1."),
        "topic": Column(pl.String, "One of WebOrganizer's 24 topics, such as `health`."),
        "format": Column(pl.String, "One of WebOrganizer's 24 formats, such as `tutorial`."),
    },
)
def quality_scored(
    documents: pl.DataFrame,
    scoring: Quality,
    content_models: Annotated[Mapping[str, Any], ContentScorer],
    topic_models: Annotated[Mapping[str, Any], Labeller],
    format_models: Annotated[Mapping[str, Any], Labeller],
    classifier_models: Annotated[Mapping[str, Any], QualityClassifier],
    perplexity_models: Annotated[Mapping[str, Any], PerplexityModel],
    sentencepiece_models: Annotated[Mapping[str, Any], PerplexityTokenizer],
    educational_models: Annotated[Mapping[str, Any], EducationalModel],
    spam_models: Annotated[Mapping[str, Any], SpamModel],
    scorer_models: Annotated[Sequence[Any], TransformerModel],
) -> pl.DataFrame:
    """Each document's topic, format and quality scores. Junk, spam and adult pages are dropped."""
    models = QualityModels(content=content_models, topic=topic_models, format=format_models)
    if scoring.enabled:
        models = models._replace(
            classifier=classifier_models,
            perplexity=perplexity_models,
            sentencepiece=sentencepiece_models,
            educational=educational_models,
            spam=spam_models,
            scorers=scorer_models,
        )
    check_models(scoring, models)
    return score_quality(documents, scoring, models)
