from typing import Annotated

import polars as pl

from datapipe_assets.commit.gates import rate_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.language import LanguageIdentifier, LanguageModel
from datapipe_assets.stages.language.detection import (
    CODE,
    LANGUAGE_COLUMNS,
    check_languages,
    detect_languages,
    language_fate,
    least_score,
)
from datapipe_assets.steps.step import step

_RETENTION = rate_gate(
    "retention",
    "A plausible share of the documents is in a wanted language.",
    bound="min_language_retention",
    rates=lambda counts: {"the share kept": (counts.kept, counts.received)},
    causes=lambda counts: {name: sum(own.values()) - own.get(KEPT, 0) for name, own in counts.by_language.items()},
    advice="To keep a language, add it to `language.thresholds`.",
)


def _decide(
    signals: pl.DataFrame, kind: Kind, language: Language, model: Annotated[LanguageIdentifier, LanguageModel]
) -> pl.DataFrame:
    check_languages(language, model)
    return signals.with_columns(fate=language_fate(language, kind)).select("fate")


def _bounds(code: str | None, kind: Kind, language: Language) -> dict[str, float | None]:
    return {"min_language_score": least_score(language, kind, code)}


@step(
    needs=["text"],
    section="language",
    decide=_decide,
    bounds=_bounds,
    crawl_gates=[_RETENTION],
    histograms=[Histogram("language_score")],
    columns={name: Column(*column) for name, column in LANGUAGE_COLUMNS.items()},
)
def language_tagged(
    documents: pl.DataFrame, kind: Kind, model: Annotated[LanguageIdentifier, LanguageModel], excerpt_bytes: int
) -> pl.DataFrame:
    """Each document's language. Those in unwanted or uncertain languages are dropped."""
    if kind == "code":
        tagged = documents.with_columns(language=pl.lit(CODE), language_score=1.0, script=None, other_languages=[])
        return tagged.drop("text")
    return detect_languages(documents["text"], model, excerpt_bytes)
