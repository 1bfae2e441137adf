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
    EducationalModel,
    PerplexityModel,
    QualityClassifier,
    SpamModel,
    TransformerModel,
)
from datapipe_assets.stages.quality.decision import count_levels, quality_bounds, with_verdict
from datapipe_assets.stages.quality.scores import QualityModels, check_labels, score_quality
from datapipe_assets.steps.step import step


class QualityCounts(Counts):
    unscored: dict[str, int] = {}
    """Kept documents for whose language there is no model."""
    levels: dict[str, dict[int, int]] = {}
    """With `quality.top_share`, each language's scores in fine steps."""


def _decide(signals: pl.DataFrame, kind: Kind, quality: Quality) -> pl.DataFrame:
    return with_verdict(signals, quality, kind).select("quality", "fate")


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
    needs=["text", "language"],
    section="quality",
    decide=_decide,
    decided_with=["language"],
    bounds=_bounds,
    count=_count,
    crawl_gates=[retention_gate("min_quality_retention")],
    histograms=[
        Histogram("quality", threshold=lambda recipe: None if recipe.quality.top_share else recipe.quality.threshold),
        Histogram("perplexity", 10, 100_000, lambda recipe: recipe.quality.max_perplexity["en"], log=True),
        Histogram("educational", 0, 5),
        Histogram("classifier"),
        Histogram("spam"),
    ],
    columns={
        "quality": Column(pl.Float32, "The combined score, from 0 to 1; null if unscored."),
        "classifier": Column(pl.Float32, "The probability of being reference text, by fastText."),
        "perplexity": Column(pl.Float32, "Per word or Han character, under an n-gram model."),
        "educational": Column(pl.Float32, "Educational value, from 0 to 5."),
        "spam": Column(pl.Float32, "The probability of being filler or keyword stuffing."),
        "rules": Column(pl.Float32, "Length, prose lines, letters and repetition, from 0 to 1."),
    },
)
def quality_scored(
    documents: pl.DataFrame,
    scoring: Quality,
    classifier_models: Annotated[Mapping[str, Any], QualityClassifier],
    perplexity_models: Annotated[Mapping[str, Any], PerplexityModel],
    educational_models: Annotated[Mapping[str, Any], EducationalModel],
    spam_models: Annotated[Mapping[str, Any], SpamModel],
    scorer_models: Annotated[Sequence[Any], TransformerModel],
) -> pl.DataFrame:
    """Each document's quality scores and their combination. A language with no model is passed through, unscored."""
    models = QualityModels({}, {}, {}, {}, [])
    if scoring.enabled:
        models = QualityModels(classifier_models, perplexity_models, educational_models, spam_models, scorer_models)
    check_labels(scoring, models)
    return score_quality(documents["text"], documents["language"], scoring, models)
