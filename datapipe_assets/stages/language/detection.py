"""Names each document's language, and decides which to keep."""

from functools import cache
from typing import NamedTuple

import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.language import Language
from datapipe_assets.recipe.language_codes import language_code, script_code
from datapipe_assets.resources.fasttext_model import FastText
from datapipe_assets.resources.language_weights import LanguageWeights
from datapipe_assets.stages.language.excerpt import prose_excerpts
from datapipe_assets.stages.language.scripts import HAN, scripts_of
from datapipe_assets.stages.language.shares import language_shares
from datapipe_assets.text.utf8 import Utf8, as_series

CODE = "code"
"""The language of source code, which has no natural one."""
UNDETERMINED = "und"
_ANY = "*"
_USUAL_SCRIPTS = {"zh": HAN, "ja": "Jpan"}
"""Their commonest letters may be Latin terms, or the Han characters of Japanese."""
_LEAST_SHARE = 0.02
"""A further language with a lower score is not worth storing."""
_LEAST_PROBABILITY = 0.005
"""fastText leaves out less likely labels, which saves time with a model that has thousands."""


class LanguageColumn(NamedTuple):
    dtype: pl.DataType
    description: str


LANGUAGE_COLUMNS = {
    "language": LanguageColumn(pl.String(), "Its prose's main language; `code` for source code, `und` if unknown."),
    "language_score": LanguageColumn(pl.Float32(), "How much of its prose is expected to be in that language, 0 to 1."),
    "script": LanguageColumn(pl.String(), "That language's script, by ISO 15924, such as `Latn`, `Hans` or `Hant`."),
    "other_languages": LanguageColumn(
        pl.List(pl.Struct({"language": pl.String, "score": pl.Float32})),
        "Further languages in its prose, each with its score.",
    ),
}


def detect_languages(texts: pl.Series, model: LanguageWeights | FastText, excerpt_bytes: int) -> pl.DataFrame:
    """The `LANGUAGE_COLUMNS` of each text. One without letters is `und`, with the score 0."""
    excerpts = prose_excerpts(texts, excerpt_bytes)
    found = _by_fasttext(excerpts, model) if isinstance(model, FastText) else _by_shares(excerpts, model)
    found = found.with_columns(script=scripts_of(excerpts, found["script"]))
    return found.select(pl.col(name).cast(column.dtype) for name, column in LANGUAGE_COLUMNS.items())


def _by_shares(excerpts: Utf8, model: LanguageWeights) -> pl.DataFrame:
    names = _label_names(tuple(model.labels))
    labels, scores = language_shares(excerpts, model)
    rest = pl.DataFrame({"language": names["language"].gather(labels[:, 1:].ravel()), "score": scores[:, 1:].ravel()})
    others = rest.to_struct().reshape((len(labels), labels.shape[1] - 1)).arr.to_list()
    others = others.list.filter(pl.element().struct.field("score") >= _LEAST_SHARE)
    return names[labels[:, 0]].with_columns(language_score=scores[:, 0], other_languages=others)


def _by_fasttext(excerpts: Utf8, model: FastText) -> pl.DataFrame:
    """Labels of one language add up. fastText's further guesses are doubts and not shares, so none is listed."""
    texts = as_series(excerpts)
    rows = texts.to_frame("text").with_row_index("row")
    guesses = model.likely(texts, _LEAST_PROBABILITY).join(
        _label_names(tuple(model.labels)), on="label", maintain_order="left"
    )
    languages = guesses.group_by("row", "language", maintain_order=True).agg(
        pl.col("script").first(), language_score=pl.col("probability").sum().clip(0, 1)
    )
    best = languages.sort("language_score", descending=True, maintain_order=True).unique("row", keep="first")
    has_letters = pl.col("text").str.contains(r"\p{L}")
    return rows.join(best, on="row", how="left", maintain_order="left").select(
        language=pl.when(has_letters).then("language").fill_null(UNDETERMINED),
        language_score=pl.when(has_letters).then("language_score").fill_null(0),
        script=pl.when(has_letters).then("script"),
        other_languages=pl.lit([]),
    )


@cache
def _label_names(labels: tuple[str, ...]) -> pl.DataFrame:
    """Each `label`, its `language`, and its `script` where that follows from the label."""
    codes = [language_code(label) for label in labels]
    scripts = [script_code(label) or _USUAL_SCRIPTS.get(code) for label, code in zip(labels, codes, strict=True)]
    columns = {"label": labels, "language": codes, "script": scripts}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def language_fate(settings: Language, kind: Kind) -> pl.Expr:
    """A text's main language must be wanted, and the scores of all its wanted languages must add up to enough."""
    if not settings.enabled or kind == "code":
        return pl.lit(KEPT)
    wanted = _wanted(settings)
    threshold = pl.min_horizontal(
        pl.when(each.fits()).then(pl.lit(each.threshold, pl.Float32)) for each in wanted
    ).fill_null(pl.lit(settings.thresholds.get(_ANY), pl.Float32))
    other = pl.element().struct
    is_wanted = other.field("language").is_in([each.language for each in wanted]) | (_ANY in settings.thresholds)
    # Named by a pattern, because a table of an older home has no such column.
    further = pl.col("^other_languages$").list.eval(other.field("score").filter(is_wanted)).list.sum()
    # Names and citations lower the score, and a curated source is not doubted for them.
    is_uncertain = (pl.sum_horizontal("language_score", further) <= threshold) & (kind == "web")
    fate = pl.when(threshold.is_null()).then(pl.lit("other_language"))
    return fate.when(is_uncertain).then(pl.lit("uncertain_language")).otherwise(pl.lit(KEPT))


def least_score(settings: Language, kind: Kind, language: str | None) -> float | None:
    if not settings.enabled or kind != "web":
        return None
    own = [each.threshold for each in _wanted(settings) if each.language == language]
    return min(own, default=settings.thresholds.get(_ANY))


def check_languages(settings: Language, model: LanguageWeights | FastText) -> None:
    """A language that the model never names would silently keep nothing."""
    names = _label_names(tuple(model.labels))
    known = sorted(set(names["language"]))
    unknown = [each.name for each in _wanted(settings) if each.name != _ANY and not each.is_among(names)]
    if settings.enabled and unknown:
        raise DatapipeError(
            f"`language.thresholds` names {', '.join(unknown)}, which the model {settings.model} does not know. "
            f"It knows: {' '.join(known[:200])}."
        )


class _Wanted(NamedTuple):
    """An entry of `language.thresholds`."""

    name: str
    language: str
    script: str | None
    threshold: float

    def fits(self) -> pl.Expr:
        is_language = pl.col("language") == self.language
        return is_language if self.script is None else is_language & (pl.col("script") == self.script)

    def is_among(self, label_names: pl.DataFrame) -> bool:
        scripts = set(label_names.filter(language=self.language)["script"])
        if HAN in scripts:
            scripts |= {"Hans", "Hant"}
        return bool(scripts) and (self.script is None or self.script in scripts or None in scripts)


def _wanted(settings: Language) -> list[_Wanted]:
    wanted = []
    for name, threshold in settings.thresholds.items():
        script = script_code(name)
        wanted.append(_Wanted(name, language_code(name), None if script == HAN else script, threshold))
    return wanted
