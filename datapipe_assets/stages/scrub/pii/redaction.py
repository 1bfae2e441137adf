"""Replaces the personal details in a batch of texts."""

from collections.abc import Collection, Iterable
from itertools import count

import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.safety import PII_KINDS, Pii, PiiKind
from datapipe_assets.stages.scrub.pii.detector import Span, merged, placeholder
from datapipe_assets.stages.scrub.pii.edits import rows_at_risk
from datapipe_assets.stages.scrub.pii.parts import parts_of, rows_of
from datapipe_assets.stages.scrub.pii.passage import Source
from datapipe_assets.stages.scrub.pii.search import find_pii
from datapipe_assets.stages.scrub.pii.traces import find_traces

__all__ = ["find_pii", "redact", "redact_and_count"]

_EXACT_READINGS = 6


def redact(texts: pl.Series, source_kind: Kind = "web") -> pl.Series:
    """The texts as the default recipe redacts them. Redacting them again changes nothing."""
    return redact_and_count(texts, Pii().kinds_for(source_kind), source_kind)["text"].alias(texts.name)


def redact_and_count(
    texts: pl.Series,
    kinds: Collection[PiiKind] = PII_KINDS,
    source: Source = "web",
    originals: pl.Series | None = None,
) -> pl.DataFrame:
    """`text`, and `redacted_KIND` with the number of replacements for every kind.

    `originals` are the texts before any edit. What is left of a detail that they hold goes too.
    """
    texts = texts.cast(pl.String).clone()
    counts = {kind: np.zeros(len(texts), np.uint32) for kind in PII_KINDS}
    found = find_pii(texts, kinds, source)
    if originals is not None and kinds:
        originals = originals.cast(pl.String)
        at_risk = rows_at_risk(originals, texts)
        for index, details in find_pii(rows_of(originals, at_risk), kinds, source).items():
            row = at_risk[index]
            if traces := find_traces(originals.slice(row, 1), details, texts.slice(row, 1), found.get(row, [])):
                found[row] = merged([*found.get(row, []), *traces])
    # A placeholder changes its neighbours' context, so changed texts are read again until nothing more is found.
    for reading in count(1):
        if not found:
            break
        rows = sorted(found)
        changed = pl.Series([_replace(parts_of(texts, row), found[row]) for row in rows]).cast(pl.String)
        texts = texts.scatter(rows, changed)
        for row in rows:
            for span in found[row]:
                counts[span.kind][row] += 1
        found = {rows[index]: _widened(spans, reading) for index, spans in find_pii(changed, kinds, source).items()}
    return pl.DataFrame({"text": texts} | {f"redacted_{kind}": values for kind, values in counts.items()})


def _widened(spans: list[Span], reading: int) -> list[Span]:
    """In a chain where each replacement lays bare the next, ever more goes at once, so that few readings end it."""
    if reading < _EXACT_READINGS:
        return spans
    reach = 16 ** (reading - _EXACT_READINGS + 1)
    return merged(Span(max(0, start - reach), end + reach, kind) for start, end, kind in spans)


def _replace(parts: Iterable[str], spans: list[Span]) -> bytes:
    pieces: list[bytes] = []
    pending = spans[::-1]
    part_start = position = 0
    for part in parts:
        while pending and pending[-1].start < part_start + len(part):
            start, end, kind = pending.pop()
            pieces.append((part[position - part_start : start - part_start] + placeholder(kind)).encode())
            position = end
        pieces.append(part[position - part_start :].encode())
        part_start += len(part)
        position = max(position, part_start)
    return b"".join(pieces)
