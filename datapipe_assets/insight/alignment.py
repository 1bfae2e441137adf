"""Where two versions of a text differ, given how one was made from the other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from datapipe_assets.insight.shown import PLACEHOLDER
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.scrub.pii.redaction import find_pii

SPACING = "spacing"
"""The cause for a blank line or a space that went along with a removal."""
REPEATED_SENTENCE, REWRITTEN, REDACTED = "repeated_sentence", "rewritten", "redacted"
_TELLING_CHARACTERS = 20
_MOST_LINES_COMPARED = 2_000
"""Comparing takes quadratic time, so a longer changed stretch counts as one change."""


class Change(NamedTuple):
    """Characters `start` to `end` gave way to `added`."""

    start: int
    end: int
    cause: str
    added: str = ""


def removals(before: str, after: str, causes: Mapping[int, str], spans: Sequence[int]) -> Iterator[Change]:
    """`causes` are by the number of each removed line. `spans` are starts and ends in bytes."""
    kept, cuts = (after.split("\n") if after else [])[::-1], _spans_in_characters(before, spans)[::-1]
    start = 0
    for number, line in enumerate(before.split("\n")):
        end, own = start + len(line), []
        while cuts and cuts[-1][0] < end:
            own.append(cuts.pop())
        bounds = [start, *(bound for cut in own for bound in cut), end]
        stretches = list(zip(bounds[::2], bounds[1::2], strict=True))
        left = "".join(before[a:b] for a, b in stretches)
        if number in causes or not kept or kept[-1] not in (left, left.rstrip() if own else left):
            cause = causes.get(number, REPEATED_SENTENCE if own else SPACING)
            yield Change(start, min(end + 1, len(before)), cause)
        else:
            yield from (Change(a, b, REPEATED_SENTENCE) for a, b in own)
            spaces = len(left) - len(kept.pop())
            for a, b in reversed(stretches):
                if trimmed := min(spaces, b - a):
                    spaces -= trimmed
                    yield Change(b - trimmed, b, SPACING)
            if not kept and end < len(before):
                yield Change(end, end + 1, SPACING)
        start = end + 1


def _spans_in_characters(text: str, spans: Sequence[int]) -> list[tuple[int, int]]:
    data = text.encode()
    bounds = list(accumulate(len(data[a:b].decode()) for a, b in zip([0, *spans], spans, strict=False)))
    return list(zip(bounds[::2], bounds[1::2], strict=True))


def rewrites(before: str, after: str) -> Iterator[Change]:
    """By whole lines."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, old))]
    head = _same_lines(old, new)
    tail = _same_lines(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        yield Change(starts[head], starts[head + len(old)], REWRITTEN, "".join(new))
        return
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield Change(starts[head + a], starts[head + b], REWRITTEN, "".join(new[c:d]))


def _same_lines(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def redactions(before: str, after: str, kind: Kind = "web") -> list[Change]:
    """From the text between the placeholders, so that it holds for whichever release put them in."""
    first, *rest = re.split(f"({PLACEHOLDER})", after)
    changes, at, ends = [], len(first), {}
    # A space between two details could be one within the first, so the detectors have to say where that ends.
    if any(len(between) < _TELLING_CHARACTERS for between in rest[1:-1:2]):
        ends = {span.start: span.end for span in find_pii(pl.Series([before]), source=kind).get(0, [])}
    for number in range(0, len(rest), 2):
        placeholder, following = rest[number : number + 2]
        if number == len(rest) - 2:
            end = len(before) - len(following)
        elif before.startswith(placeholder + following, at):
            end = at + len(placeholder)
        elif at in ends and before.startswith(following, ends[at]):
            end = ends[at]
        else:
            end = before.find(following, at + 1)
        if end <= at or not before.startswith(following, end):
            break
        if before[at:end] != placeholder:
            changes.append(Change(at, end, REDACTED, placeholder))
        at = end + len(following)
    else:
        if before.startswith(first) and at == len(before):
            return changes
    return [Change(0, len(before), REDACTED, after)]
