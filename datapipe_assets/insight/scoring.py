"""Every model's score for texts that belong to no home, by the pipeline's own steps."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.arguments import Arguments
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.quality.decision import combined_quality
from datapipe_assets.stages.scrub.toxicity import score_toxicity
from datapipe_assets.steps.running import call
from datapipe_assets.steps.step import Step
from datapipe_assets.text.edits import edited

_LEADING = ("language", "quality", "perplexity", "toxicity", "topic", "format")
_SHARES = ("code_share", "math_share")


class Scoring:
    """Uses a recipe's models, even those of stages that it turns off."""

    def __init__(self, recipe: Recipe, resources: Mapping[str, Any] | None = None) -> None:
        turned_on = recipe.model_copy(update={"quality": recipe.quality.model_copy(update={"enabled": True})})
        self._arguments = Arguments(turned_on, resources or {})
        self._toxicity = self._arguments.of(scrubbed, scrubbed.measure)["models"].load()
        self._quality = turned_on.quality
        self._languages = [*self._quality.content_models, *self._quality.perplexity_models, *self._toxicity]
        self._languages += [*self._quality.classifier_models]

    def score(self, texts: pl.Series) -> pl.DataFrame:
        """Each text is cleaned, and loses its leftover lines, as a web page's text does in a run."""
        rows = pl.DataFrame({"text": [clean_text(text or "") for text in texts]}, {"text": pl.String})
        detected = self._measure(language_tagged, rows)
        rows = rows.with_columns(language=self._scored_as(detected.hstack(rows)), url=pl.lit(None, pl.String))
        signals = self._measure(rule_filtered, rows)
        rows = rows.with_columns(text=edited(rows["text"], signals)).hstack(signals)
        scores = self._measure(quality_scored, rows).with_columns(rows["language"])
        scores = scores.with_columns(
            *detected,
            *rows.select(_SHARES),
            quality=combined_quality(self._quality),
            toxicity=score_toxicity(rows["text"], rows["language"], self._toxicity),
            scored_as=rows["language"],
        )
        return scores.select(*_LEADING, pl.exclude(_LEADING))

    def _measure(self, step: Step, rows: pl.DataFrame) -> pl.DataFrame:
        return call(step, step.measure, rows, self._arguments.values(step, step.measure), {"kind": "web"})

    def _scored_as(self, rows: pl.DataFrame) -> pl.Series:
        """A few words can pass for any language. While that is in doubt, the script picks the models."""
        text, has_models = pl.col("text"), pl.col("language").is_in(self._languages)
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
