from collections.abc import Callable, Iterable
from typing import NamedTuple

from datapipe_assets.recipe.safety import PiiKind


class Span(NamedTuple):
    """Characters `start` to `end` of a text hold a personal detail."""

    start: int
    end: int
    kind: PiiKind


class Detector(NamedTuple):
    """A quick pattern that finds candidates in a whole batch, and a careful look at each candidate."""

    candidate: str
    """Run by polars, in linear time. It has no anchors or `\\b`, so a plain search finds where a match stood."""
    confirm: Callable[[str, int, int], Iterable[Span]]
    """Takes the text and a candidate's start and end. It reads only a bounded stretch on either side."""


def before(text: str, position: int, length: int) -> str:
    return text[max(0, position - length) : position]
