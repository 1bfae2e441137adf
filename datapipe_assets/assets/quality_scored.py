from collections.abc import Callable

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import retention_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, Thresholds, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.quality import (
    EducationalModel,
    PerplexityModel,
    QualityClassifier,
    SpamModel,
    TransformerModel,
)
from datapipe_assets.stages.quality.decision import decided_by, quality_bounds, with_verdict
from datapipe_assets.stages.quality.scores import QualityModels, check_labels, score_quality
from datapipe_assets.text.lines import without_lines

_FROM_TEXT = {"extracted": ["text"], "language_tagged": ["language"], "rule_filtered": ["removed_lines"]}


def _sources(key: str) -> Callable[[Recipe], list[str]]:
    return lambda recipe: list(getattr(recipe.quality, key).values()) if recipe.quality.enabled else []


@stage(
    group="filter",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted, language_tagged, rule_filtered],
    settings=lambda recipe: (recipe.quality.measured_by, decided_by(recipe.quality)),
    models={
        QualityClassifier: _sources("classifier_models"),
        PerplexityModel: _sources("perplexity_models"),
        EducationalModel: _sources("educational_models"),
        SpamModel: _sources("spam_models"),
        TransformerModel: lambda recipe: [scorer.model for scorer in recipe.quality.scorers if recipe.quality.enabled],
    },
    gates=[retention_gate("min_quality_retention")],
    thresholds=Thresholds(
        r"quality\.(threshold|max_perplexity|kinds|weights)",
        lambda recipe, kind, language: quality_bounds(recipe.quality, kind, language),
        lambda signals, recipe, kind: with_verdict(signals, recipe.quality, kind)["fate"],
    ),
    histograms=[
        Histogram("quality", threshold=lambda recipe: None if recipe.quality.top_share else recipe.quality.threshold),
        Histogram("perplexity", 10, 100_000, lambda recipe: recipe.quality.max_perplexity["en"], log=True),
        Histogram("educational", 0, 5),
        Histogram("classifier"),
        Histogram("spam"),
    ],
    columns={
        "quality": Column(pl.Float32, "The combined score, from 0 to 1; null if unscored.", _FROM_TEXT),
        "classifier": Column(pl.Float32, "The probability of being reference text, by fastText.", _FROM_TEXT),
        "perplexity": Column(pl.Float32, "Per word or Han character, under an n-gram model.", _FROM_TEXT),
        "educational": Column(pl.Float32, "Educational value, from 0 to 5.", _FROM_TEXT),
        "spam": Column(pl.Float32, "The probability of being filler or keyword stuffing.", _FROM_TEXT),
        "rules": Column(pl.Float32, "Length, prose lines, letters and repetition, from 0 to 1.", _FROM_TEXT),
    },
)
def quality_scored(work: Work) -> Tally:
    """Each document's quality scores and their combination. A language with no model is passed through, unscored."""
    settings = work.recipe.quality
    models = QualityModels.load(
        settings,
        work.model(QualityClassifier).load,
        work.model(PerplexityModel).load,
        work.model(EducationalModel).load,
        work.model(SpamModel).load,
        work.model(TransformerModel).load,
    )
    check_labels(settings, models)

    def measure(rows: pl.DataFrame) -> pl.DataFrame:
        return score_quality(without_lines(rows["text"], rows["removed_lines"]), rows["language"], settings, models)

    def decide(chunk: Chunk) -> pl.DataFrame:
        rows = chunk.rows({extracted: ["text"], language_tagged: ["language"], rule_filtered: ["removed_lines"]})
        scores = chunk.measure(rows, measure).with_columns(rows["language"])
        return with_verdict(scores, settings, chunk.kind).drop("language")

    return work.map_chunks(decide, measured_by=settings.measured_by, tally=_count_scored)


def _count_scored(table: pl.DataFrame) -> Tally:
    return {"scoring": {"scored": table["quality"].count(), "unscored": table["quality"].null_count()}}
