"""Combines stored scores into one, and decides on it. A new weight or threshold needs only this."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.quality import Quality
from datapipe_assets.stages.quality.content import TOP_GRADE

DECIDED_WITH = ("language", "doubt")
"""The earlier stages' columns that the verdict reads."""
_SURELY_JUNK, _SURELY_WANTED = 0.3, 0.75
"""Between these, `substance` decides what is kept. Beyond them, the other scores do the ranking."""
_GARBLED = {"*": 20_000.0, "zh": 5_000.0}
"""The perplexity at which fluency is 0, unless the recipe has a bound. It is 1 at a twentieth of that."""
_FLUENT_RATIO = 20
_LEVELS = 100_000
"""A crawl's scores are counted in this many steps, so that finding its cutoff takes no more memory as it grows."""


def combined_quality(settings: Quality) -> pl.Expr:
    """The weighted mean of the scores that a document has, each from 0 to 1, lowered if it is likely to be spam."""
    weights = settings.weights
    fluency = (_by_language(_GARBLED | settings.max_perplexity) / _score("perplexity")).log(_FLUENT_RATIO).clip(0, 1)
    parts = [
        (((_score("substance") - _SURELY_JUNK) / (_SURELY_WANTED - _SURELY_JUNK)).clip(0, 1), weights.substance),
        (_score("classifier"), weights.classifier),
        (fluency, weights.perplexity),
        ((_score("educational") / TOP_GRADE).sqrt(), weights.educational),
        (_score("rules"), weights.rules),
        *((_score(s.column) if s.higher_is_better else 1 - _score(s.column), s.weight) for s in settings.scorers),
    ]
    total = pl.sum_horizontal((score.is_not_null() * weight).alias(str(n)) for n, (score, weight) in enumerate(parts))
    mean = pl.sum_horizontal((score * weight).alias(str(n)) for n, (score, weight) in enumerate(parts)) / total
    return (pl.when(total > 0).then(mean) * (1 - weights.spam * _score("spam").fill_null(0) ** 2)).cast(pl.Float32)


def quality_fate(settings: Quality, kind: Kind) -> pl.Expr:
    """A null compares as neither above nor below, so only a rule's `doubt` can drop an unscored document."""
    is_vouched_for = (pl.col("vouching") >= settings.vouch_threshold).fill_null(False)
    doubt = pl.when(~is_vouched_for).then("doubt")
    if kind not in settings.kinds:
        return doubt.fill_null(KEPT)
    is_low = (pl.col("quality") < settings.threshold) & (settings.top_share is None)
    return pl.coalesce(
        pl.when(pl.col("adult") > settings.max_adult).then(pl.lit("adult")),
        pl.when(is_low & (pl.col("spam") > 0.5) & (settings.weights.spam > 0)).then(pl.lit("spam")),
        doubt,
        pl.when(pl.col("perplexity") > _by_language(settings.max_perplexity)).then(pl.lit("high_perplexity")),
        pl.when(is_low | (_score("classifier") < _by_language(settings.min_classifier))).then(pl.lit("low_quality")),
        pl.lit(KEPT),
    )


def with_verdict(scores: pl.DataFrame, settings: Quality, kind: Kind) -> pl.DataFrame:
    """Adds `quality`, `vouching` and `fate` to the scores and the columns of DECIDED_WITH."""
    vouching = pl.when(pl.col("doubt").is_not_null()).then("substance")
    scores = scores.with_columns(quality=combined_quality(settings), vouching=vouching)
    return scores.with_columns(fate=quality_fate(settings, kind))


def quality_bounds(settings: Quality, kind: Kind, language: str | None) -> dict[str, float | None]:
    if kind not in settings.kinds:
        return {"min_vouching": settings.vouch_threshold}
    return {
        "min_vouching": settings.vouch_threshold,
        "min_quality": None if settings.top_share else settings.threshold,
        "max_adult": settings.max_adult,
        "min_classifier": _bound_for(language, settings.min_classifier),
        "max_perplexity": _bound_for(language, settings.max_perplexity),
    }


def count_levels(table: pl.DataFrame) -> dict[str, dict[int, int]]:
    """For each `language`, how many documents have each level of `quality`."""
    levels: dict[str, dict[int, int]] = {}
    for language, level, count in sorted(table.group_by("language", _level()).len().drop_nulls().rows()):
        levels.setdefault(language, {})[level] = count
    return levels


def find_cutoffs(levels: Mapping[str, Mapping[int, int]], top_share: float) -> dict[str, float]:
    """For each language, the least `quality` of its best `top_share`. Ties are all kept."""
    cutoffs = {}
    for language, counts in sorted(levels.items()):
        best_first = sorted(counts, reverse=True)
        above = np.cumsum([counts[level] for level in best_first])
        cutoffs[language] = best_first[np.searchsorted(above, max(round(top_share * above[-1]), 1))] / _LEVELS
    return cutoffs


def is_below_cutoff(cutoffs: Mapping[str, float]) -> pl.Expr:
    levels = {language: round(cutoff * _LEVELS) for language, cutoff in cutoffs.items()}
    return _level() < pl.col("language").replace_strict(levels, default=0, return_dtype=pl.Int64)


def _score(name: str) -> pl.Expr:
    """In double precision, since the last bit of a single depends on how polars batches the rows."""
    return pl.col(name).cast(pl.Float64)


def _level() -> pl.Expr:
    return (_score("quality") * _LEVELS).cast(pl.Int64)


def _bound_for(language: str | None, bounds: Mapping[str, float]) -> float | None:
    return bounds.get(language or "*", bounds.get("*"))


def _by_language(bounds: Mapping[str, float]) -> pl.Expr:
    """Null for a language that has none."""
    return pl.col("language").replace_strict(bounds, default=bounds.get("*"), return_dtype=pl.Float64)
