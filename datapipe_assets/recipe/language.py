from typing import Annotated

from pydantic import Field, field_validator

from datapipe_assets.recipe.section import Section, Share


class Language(Section):
    """Names each document's language, and keeps the languages that you want."""

    enabled: bool = True
    """False keeps every language. Documents are still tagged."""
    thresholds: Annotated[dict[str, Share], Field(min_length=1)] = Field(default={"en": 0.8, "zh": 0.7})
    """The languages to keep, each with the probability that a web page must exceed. `"*"` stands for all others."""
    model: str = "embedded:language.bin"
    """A fastText language classifier, such as lid.176 or one from `datapipe train language`."""
    excerpt_bytes: Annotated[int, Field(ge=100)] = 1200
    """How much of a long document the model reads, from evenly spread places."""

    @field_validator("thresholds")
    @classmethod
    def _lower_case(cls, thresholds: dict[str, float]) -> dict[str, float]:
        return {language.lower(): threshold for language, threshold in thresholds.items()}


class LanguageRecipe(Section):
    language: Language = Language()


class LanguageGates(Section):
    min_language_retention: Share = 0.02
    """The least share of a shard's documents that must be in a wanted language."""
