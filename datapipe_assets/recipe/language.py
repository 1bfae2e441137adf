from typing import Annotated

from pydantic import Field, field_validator

from datapipe_assets.recipe.section import Section, Share


class Language(Section):
    """Names each document's language, and keeps the languages that you want."""

    enabled: bool = True
    """False keeps every language. Documents are still tagged."""
    thresholds: Annotated[dict[str, Share], Field(min_length=1)] = Field(default={"en": 0.65, "zh": 0.65})
    """The languages to keep, each with the score that a web page must exceed. `"*"` stands for all others."""
    model: str = "embedded:language.bin"
    """The embedded model, or a fastText classifier: lid.176, GlotLID or one from `datapipe train language`."""
    excerpt_bytes: Annotated[int, Field(ge=100)] = 1200
    """How much of a long document's prose the model reads, from evenly spread places."""

    @field_validator("thresholds")
    @classmethod
    def _lower_case(cls, thresholds: dict[str, float]) -> dict[str, float]:
        return {language.lower(): threshold for language, threshold in thresholds.items()}


class LanguageRecipe(Section):
    language: Language = Language()


class LanguageGates(Section):
    min_language_retention: Share = 0.02
    """The least share of a crawl's documents that must be in a wanted language."""
