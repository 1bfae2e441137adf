"""Each language's own advisory bounds and stop words. `training/rule_profiles.py` writes the file."""

import csv
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from datapipe_assets.resources.model_file import EMBEDDED

PROFILES = EMBEDDED / "rule_profiles.csv"


class Profile(NamedTuple):
    stop_words: str
    """Parted by spaces."""
    bounds: Mapping[str, float]
    """By the rule's key."""


@cache
def profile_of(language: str) -> Profile:
    """The row `*` serves a language that has none."""
    row = _rows().get(language) or _rows()["*"]
    bounds = {key: float(value) for key, value in row.items() if key.startswith(("min_", "max_")) and value}
    return Profile(row["stop_words"], bounds)


@cache
def _rows() -> dict[str, dict[str, str]]:
    with PROFILES.open(encoding="utf-8", newline="") as file:
        return {row["language"]: row for row in csv.DictReader(file)}
