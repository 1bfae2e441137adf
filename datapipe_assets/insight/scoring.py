"""Every model's score for texts that belong to no crawl. Imports no Dagster, so that it starts quickly."""

import polars as pl

from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.fasttext_model import load_fasttext
from datapipe_assets.resources.linear_model import load_linear
from datapipe_assets.resources.model_file import locate
from datapipe_assets.resources.ngram_model import load_ngrams
from datapipe_assets.resources.transformer_model import load_transformer, locate_transformer
from datapipe_assets.stages.language.detection import detect_languages
from datapipe_assets.stages.quality.decision import combined_quality
from datapipe_assets.stages.quality.scores import QualityModels, check_labels, score_quality
from datapipe_assets.stages.scrub.toxicity import score_toxicity

_LEADING = ("language", "quality", "perplexity", "toxicity")


class Scoring:
    """Loads a recipe's models, even those of stages that it turns off."""

    def __init__(self, recipe: Recipe) -> None:
        self._excerpt_bytes = recipe.language.excerpt_bytes
        self._language = load_fasttext(locate(recipe.language.model))
        self._settings = recipe.quality.model_copy(update={"enabled": True})
        self.quality = QualityModels.load(
            self._settings,
            lambda source: load_fasttext(locate(source)),
            lambda source: load_ngrams(locate(source)),
            lambda source: load_linear(locate(source), "educational"),
            lambda source: load_linear(locate(source), "spam"),
            lambda source: load_transformer(locate_transformer(source)),
        )
        check_labels(self._settings, self.quality)
        self._toxicity = {name: load_linear(locate(path), "toxicity") for name, path in recipe.toxicity.models.items()}

    def score(self, texts: pl.Series) -> pl.DataFrame:
        detected = detect_languages(texts, self._language, self._excerpt_bytes)
        scored_as = self._scored_as(detected.with_columns(text=texts))
        scores = score_quality(texts, scored_as, self._settings, self.quality).with_columns(language=scored_as)
        scores = scores.with_columns(
            quality=combined_quality(self._settings), toxicity=score_toxicity(texts, scored_as, self._toxicity)
        )
        scores = scores.rename({"language": "scored_as"}).hstack(detected)
        return scores.select(*_LEADING, pl.exclude(_LEADING))

    def _scored_as(self, rows: pl.DataFrame) -> pl.Series:
        """A few words can pass for any language. While that is in doubt, the script picks the models."""
        text, has_models = pl.col("text"), pl.col("language").is_in([*self.quality.languages, *self._toxicity])
        # Under 30 bytes no probability is enough; from about 100 on, a half is.
        in_doubt = pl.col("language_score") < (1.2 - text.str.len_bytes() / 150).clip(0.5)
        by_script = (
            pl.when(text.str.contains(r"\p{Hiragana}.*\p{Hiragana}"))
            .then("language")
            .when(text.str.contains(r"\p{Han}"))
            .then(pl.lit("zh"))
            .when(text.str.contains(r"[A-Za-z]") | (pl.col("language_score") == 0))
            .then(pl.lit("en"))
            .otherwise("language")
        )
        is_plausible = has_models & (text.str.contains("[A-Za-z]") | (pl.col("language") != "en"))
        return rows.select(pl.when(in_doubt & ~is_plausible).then(by_script).otherwise("language")).to_series()
