from dataclasses import dataclass
from typing import Any, NamedTuple

Rows = list[dict[str, Any]]


class Distribution(NamedTuple):
    title: str
    edges: list[float]
    counts: list[int]
    threshold: float | None


@dataclass(frozen=True)
class Facts:
    """All that the report and the card say. Any string in it may come from a crawl or a user."""

    description: dict[str, Any]
    """The dataset's `dataset.json`."""
    folder: str
    recipe_toml: str
    funnel: Rows
    reasons: Rows
    languages: Rows
    domains: Rows
    distributions: list[Distribution]
    drift: Rows
    gates: Rows
    samples: dict[str, Rows]
    """By fate."""
    sources: Rows
    excluded: Rows
    models: Rows
    files: Rows

    @property
    def tokens(self) -> int:
        return sum(shard["tokens"] for shard in self.description["shards"])

    @property
    def mixture(self) -> Rows:
        return self.description["groups"]
