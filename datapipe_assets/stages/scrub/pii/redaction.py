"""Finds personal details in a batch of texts and replaces them."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.safety import PII_KINDS, Pii, PiiKind
from datapipe_assets.stages.scrub.pii import addresses, addresses_zh, emails, ibans, ips, numbers, secrets
from datapipe_assets.stages.scrub.pii.detector import Span

# Of two spans with the same extent, the earlier detector's wins.
_DETECTORS = [
    detector
    for module in (secrets, emails, ibans, ips, numbers, addresses, addresses_zh)
    for detector in module.DETECTORS
]

# One character for one, so that a position in the folded text is a position in the original.
_FOLDED = (
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F) if chr(code).isalnum() or chr(code) in "@.-+()/_#"}
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)


def redact(texts: pl.Series, source_kind: Kind = "web") -> pl.Series:
    """The texts as the default recipe redacts them. Redacting them again changes nothing."""
    return redact_and_count(texts, Pii().kinds_for(source_kind))["text"].alias(texts.name)


def redact_and_count(texts: pl.Series, kinds: Collection[PiiKind] = PII_KINDS) -> pl.DataFrame:
    """`text`, and `redacted_KIND` with the number of replacements for every kind."""
    texts = texts.cast(pl.String).clone()
    counts = {kind: [0] * len(texts) for kind in PII_KINDS}
    rows, pending = list(range(len(texts))), texts
    # A placeholder changes its neighbours' context, so changed texts are read again until nothing more is found.
    while found := find_pii(pending, kinds):
        pending = pl.Series([_replace(pending[index], spans) for index, spans in found.items()])
        rows = [rows[index] for index in found]
        texts = texts.scatter(rows, pending)
        for row, spans in zip(rows, found.values(), strict=True):
            for span in spans:
                counts[span.kind][row] += 1
    columns = {f"redacted_{kind}": pl.Series(values, dtype=pl.UInt32) for kind, values in counts.items()}
    return pl.DataFrame({"text": texts} | columns)


def find_pii(texts: pl.Series, kinds: Collection[PiiKind] = PII_KINDS) -> dict[int, list[Span]]:
    """For each text that holds personal details, by rising index, their spans: in order and not overlapping."""
    if not kinds:
        return {}
    # The added newline lets a candidate pattern ask for the character after the last word.
    folded = texts.str.replace_many(_FOLDED) + "\n"
    strings: dict[int, str] = {}
    found: dict[int, list[Span]] = defaultdict(list)
    for detector in _DETECTORS:
        candidates = folded.str.extract_all(detector.candidate)
        rows = (candidates.list.len() > 0).arg_true()
        for row, matches in zip(rows.to_list(), candidates.gather(rows).to_list(), strict=True):
            if row not in strings:
                strings[row] = folded[row]
            text, end = strings[row], 0
            for match in matches:
                start = text.index(match, end)
                end = start + len(match)
                found[row].extend(span for span in detector.confirm(text, start, end) if span.kind in kinds)
    return {row: _merge(spans) for row, spans in sorted(found.items()) if spans}


def _merge(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            same_kind = span.kind == merged[-1].kind
            merged.append(span._replace(start=merged.pop().start if same_kind else merged[-1].end))
    return merged


def _replace(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for start, end, kind in spans:
        pieces += [text[position:start], f"[{kind.upper()}]"]
        position = end
    return "".join([*pieces, text[position:]])
