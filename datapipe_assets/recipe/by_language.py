from collections.abc import Mapping
from typing import Any

from pydantic import AfterValidator


def added_to(defaults: Mapping[str, Any]) -> AfterValidator:
    """For a table by language: a recipe that names one language leaves the others as they are."""
    return AfterValidator(lambda given: {**defaults, **{name.lower(): value for name, value in given.items()}})


def without_paths(models: Mapping[str, str]) -> list[tuple[str, int]]:
    """Which language has which model, for a fingerprint. The files count by their checksums, not by where they lie."""
    return [(language, list(models.values()).index(source)) for language, source in models.items()]
