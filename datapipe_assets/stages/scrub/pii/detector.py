from collections.abc import Callable, Iterable
from typing import NamedTuple

from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii.passage import Passage

LONG_NUMBER = r"[0-9](?:[ ./()+\-]{0,3}[0-9]){6,}[Xx]?"
"""Seven digits or more, however they are grouped."""


class Span(NamedTuple):
    """Characters `start` to `end` of a text hold a personal detail."""

    start: int
    end: int
    kind: PiiKind


class Detector(NamedTuple):
    """A quick pattern that finds candidates in a whole batch, and a careful look at each candidate."""

    candidate: str
    """Run by polars, in linear time. It has no anchors or `\\b`, so a plain search finds where a match stood.

    It should begin with a digit or with one of a few rare strings: polars then skips to those, at ten times the speed.
    """
    confirm: Callable[[Passage, int, int], Iterable[Span]]
    """Takes a candidate's start and end. It reads only a bounded stretch on either side."""
    hint: str = ""
    """A still quicker pattern, without which a text holds no candidate."""


def placeholder(kind: PiiKind) -> str:
    return f"[{kind.upper()}]"


def before(text: str, position: int, length: int) -> str:
    return text[max(0, position - length) : position]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order and not overlapping. Of two spans with the same extent, the earlier wins."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not result or span.start >= result[-1].end:
            result.append(span)
        elif span.end > result[-1].end:
            same_kind = span.kind == result[-1].kind
            result.append(span._replace(start=result.pop().start if same_kind else result[-1].end))
    return result
