"""Runs the detectors over a batch of texts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import chain, pairwise

import numpy as np
import polars as pl

from datapipe_assets.recipe.safety import PII_KINDS, PiiKind
from datapipe_assets.stages.scrub.pii import addresses, addresses_zh, emails, ibans, ips, keys, numbers, secrets, urls
from datapipe_assets.stages.scrub.pii.detector import Detector, Span, merged
from datapipe_assets.stages.scrub.pii.parts import is_long, parts_of
from datapipe_assets.stages.scrub.pii.passage import Passage, Source
from datapipe_assets.text.structure import read_structure
from datapipe_assets.text.utf8 import as_utf8

# Of two spans with the same extent, the earlier detector's wins.
_DETECTORS = [
    detector
    for module in (keys, secrets, emails, urls, ibans, ips, numbers, addresses, addresses_zh)
    for detector in module.DETECTORS
]
_OVERLAP = 1 << 15
"""How many characters of its neighbours a part of a long text is read with: more than the longest key."""
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F) if re.match(r"[\w@.\-+()/#]", chr(code))}
MOST_DECODINGS = 3
"""A URL in a URL in a URL is encoded this often."""
_Matches = dict[int, list[str]]


def find_pii(texts: pl.Series, kinds: Collection[PiiKind] = PII_KINDS, source: Source = "web") -> dict[int, list[Span]]:
    """For each text that holds personal details, by rising index, their spans: in order and not overlapping."""
    if not kinds or texts.is_empty():
        return {}
    texts = texts.cast(pl.String)
    long_rows = is_long(texts).arg_true()
    found = _search(texts.clone().scatter(long_rows, None) if len(long_rows) else texts, source)
    for row in long_rows:
        found[row] = list(_search_long_text(texts, row, source))
    wanted = {row: merged(span for span in spans if span.kind in kinds) for row, spans in sorted(found.items())}
    return {row: spans for row, spans in wanted.items() if spans}


def fold(texts: pl.Series) -> pl.Series:
    """With ASCII's spaces, dashes, digits and signs. One character for one, so positions hold for the original."""
    # Polars finds a class of up to ten characters at speed, and few texts need a copy.
    texts = texts.clone()
    for pattern, plain in (
        ("[\u00a0\u2007\u2009\u202f\u3000]", " "),
        ("[\u2010-\u2014\u2212]( ?[0-9０-９(（])", "-$1"),
    ):
        if len(rows := texts.str.contains(pattern).arg_true()):
            texts = texts.scatter(rows, texts.gather(rows).str.replace_all(pattern, plain))
    rows = (texts.str.contains("[０-９]") | texts.str.contains("[＠．－＋（）／＃]")).arg_true()
    return texts.scatter(rows, texts.gather(rows).str.replace_many(_FULL_WIDTH)) if len(rows) else texts


def rows_with_candidates(texts: pl.Series) -> set[int]:
    _, candidates, encoded = _find_candidates(texts, "web")
    return {*chain(*candidates), *encoded}


def _find_candidates(texts: pl.Series, source: Source) -> tuple[pl.Series, list[_Matches], _Matches]:
    """The folded texts, each detector's candidates in them, and their percent-encoded URLs."""
    # The added newline lets a pattern ask for the character after the last word.
    folded = fold(texts) + "\n"
    matches_of = cache(partial(_matches, folded))  # Detectors may share a pattern.
    candidates = [matches_of(detector.candidate, detector.hint) for detector in _DETECTORS]
    return folded, candidates, matches_of(urls.ENCODED_TEXT if source == "url" else urls.ENCODED_URL, urls.ESCAPE_HINT)


def _search(
    texts: pl.Series, source: Source, line_kinds: np.ndarray | None = None, decodings: int = 0
) -> dict[int, list[Span]]:
    folded, candidates, encoded = _find_candidates(texts, source)
    rows = sorted({*chain(*candidates), *encoded})
    found: dict[int, list[Span]] = defaultdict(list)
    decoded: list[tuple[int, urls.Decoded]] = []
    for row, text in zip(rows, folded.gather(rows), strict=True):
        passage = Passage(text, source, line_kinds)
        for detector, matches in zip(_DETECTORS, candidates, strict=True):
            if row in matches:
                found[row].extend(_confirmed(detector, passage, matches[row]))
        if row in encoded and decodings < MOST_DECODINGS:
            decoded += [(row, urls.decode(passage.text, *span)) for span in _positions(passage.text, encoded[row])]
    if decoded:
        for index, spans in _search(pl.Series([url.text for _, url in decoded]), "url", None, decodings + 1).items():
            row, url = decoded[index]
            found[row].extend(Span(url.positions[start], url.positions[end], kind) for start, end, kind in spans)
    return found


def _confirmed(detector: Detector, passage: Passage, matches: list[str]) -> Iterator[Span]:
    reached = 0
    for start, end in _positions(passage.text, matches):
        # A candidate inside the last detail would only find it again.
        if end > reached:
            for span in detector.confirm(passage, start, end):
                reached = span.end
                yield span


def _search_long_text(texts: pl.Series, row: int, source: Source) -> Iterator[Span]:
    line_kinds = read_structure(as_utf8(texts.slice(row, 1))).kinds.copy()
    head, start, line = "", 0, 0
    for part, following in pairwise(chain(parts_of(texts, row), [""])):
        window = pl.Series([head + part + following[:_OVERLAP]])
        for span in _search(window, source, line_kinds[line - head.count("\n") :])[0]:
            if len(head) <= span.start < len(head) + len(part):
                yield Span(span.start + start - len(head), span.end + start - len(head), span.kind)
        head, start, line = part[-_OVERLAP:], start + len(part), line + part.count("\n")


def _matches(texts: pl.Series, pattern: str, hint: str) -> _Matches:
    rows = texts.str.contains(hint or pattern).arg_true()
    if rows.is_empty():
        return {}
    pairs = zip(rows.to_list(), texts.gather(rows).str.extract_all(pattern).to_list(), strict=True)
    return {row: matches for row, matches in pairs if matches}


def _positions(text: str, matches: list[str]) -> Iterator[tuple[int, int]]:
    end = 0
    for match in matches:
        start = text.index(match, end)
        end = start + len(match)
        yield start, end
