import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.text.excerpts import excerpts

CODE = "code"
"""The language of source code, which has no natural one."""
UNDETERMINED = "und"
_ANY = "*"


def detect_languages(texts: pl.Series, model: FastText, excerpt_bytes: int) -> pl.DataFrame:
    """`language`, in lower case, and `language_score`. A text without letters is `und`."""
    found = model.top(excerpts(texts, excerpt_bytes, pieces=8))
    has_letters = texts.fill_null("").str.contains(r"\p{L}")
    return found.select(
        language=pl.when(has_letters).then(pl.col("label").str.to_lowercase()).fill_null(UNDETERMINED),
        language_score=pl.when(has_letters).then("probability").fill_null(0),
    )


def language_fate(settings: Language, kind: Kind) -> pl.Expr:
    if not settings.enabled or kind == "code":
        return pl.lit(KEPT)
    threshold = pl.col("language").replace_strict(
        settings.thresholds, default=settings.thresholds.get(_ANY), return_dtype=pl.Float32
    )
    # Formulas, names and citations lower the probability, and a curated source is not doubted for them.
    is_uncertain = (pl.col("language_score") <= threshold) & (kind == "web")
    fate = pl.when(threshold.is_null()).then(pl.lit("other_language"))
    return fate.when(is_uncertain).then(pl.lit("uncertain_language")).otherwise(pl.lit(KEPT))


def least_score(settings: Language, kind: Kind, language: str | None) -> float | None:
    is_judged = settings.enabled and kind == "web"
    return settings.thresholds.get(language or _ANY, settings.thresholds.get(_ANY)) if is_judged else None


def check_languages(settings: Language, model: FastText) -> None:
    """A language that the model never names would silently keep nothing."""
    known = {label.lower() for label in model.labels}
    if settings.enabled and (unknown := sorted(set(settings.thresholds) - known - {_ANY})):
        raise DatapipeError(
            f"`language.thresholds` names {', '.join(unknown)}, which the model {settings.model} does not know. "
            f"It knows: {' '.join(sorted(known)[:200])}."
        )
