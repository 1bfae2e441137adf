from collections.abc import Mapping
from typing import Any

from pydantic import AfterValidator

from datapipe_assets.recipe.language_codes import language_code


def added_to(defaults: Mapping[str, Any]) -> AfterValidator:
    """For a table by language: a recipe that names one language leaves the others as they are."""
    return AfterValidator(lambda given: {**defaults, **{language_code(name): value for name, value in given.items()}})
