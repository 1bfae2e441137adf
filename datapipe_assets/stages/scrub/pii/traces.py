"""Finds what an edit left of a personal detail, after it took away the words that gave the detail away.

Texts are compared by runs of letters and digits alone, so a change of case, spacing or punctuation hides nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from numba import njit

from datapipe_assets.stages.scrub.pii.detector import Span
from datapipe_assets.stages.scrub.pii.parts import parts_of
from datapipe_assets.text.characters import TABLE_SIZE, word_characters
from datapipe_assets.text.hashing import mix
from datapipe_assets.text.utf8 import as_utf8, decode

_RUN = 6
"""How many letters and digits in a row are compared."""
_TELLING_LETTERS = 10
"""Fewer letters than this, with no digit, are a word or a town's name."""
_RUN_FOUND = np.dtype([(name, np.int64) for name in ("hash", "number", "start", "end")])
_ARMOUR = re.compile(r"(?:BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?")
_GAP = re.compile(r"[\W_]+")


def find_traces(original: pl.Series, details: list[Span], edited: pl.Series, found: list[Span]) -> list[Span]:
    """Each series holds one text. `details` are the original's spans, and `found` those of the edited text."""
    values = _values(original, details)
    missing = Counter(values) - Counter(_values(edited, found))
    kinds = {value: span.kind for value, span in zip(values, details, strict=True) if value in missing}
    if not kinds:
        return []
    kind_of_run = {
        run: kind for value, kind in kinds.items() for run in _runs(_ARMOUR.sub("", value).encode())["hash"].tolist()
    }
    wanted = np.sort(np.array(list(kind_of_run), np.int64))
    runs = _runs(as_utf8(edited).data, wanted)
    if not len(runs):
        return []
    shown = _runs_outside(_runs(as_utf8(original).data, wanted), details)
    # A word of an address, or a weak password, may also stand in the text in its own right.
    stretches = np.split(runs, np.flatnonzero(np.diff(runs["number"]) > 1) + 1)
    spans = [Span(int(run["start"][0]), int(run["end"][-1]), kind_of_run[run["hash"][0]]) for run in stretches]
    wholes = {_letters(value) for value in kinds}
    traces = []
    for span, stretch, (head, value, tail) in zip(spans, stretches, _in_context(edited, spans), strict=True):
        letters, is_private = _letters(value), not shown.issuperset(stretch["hash"].tolist())
        has_digit = any(map(str.isdigit, letters))
        if letters in wholes:
            is_trace = is_private or (has_digit and len(letters) > _RUN)
        else:
            is_trace = is_private and (has_digit or span.kind == "secret" or len(letters) >= _TELLING_LETTERS)
        if is_trace:
            traces.append(_tidied(span, head, value, tail))
    return traces


def _letters(value: str) -> str:
    return _GAP.sub("", value).lower()


def _tidied(span: Span, head: str, value: str, tail: str) -> Span:
    """Less the letter or two of a neighbouring word that happen to match, and with the detail's own signs."""
    start, end = span.start, span.end
    if head[-1:].isalpha() and (stray := re.match(r"[A-Za-z]{1,2}[\W_]+", value)):
        start += stray.end()
    elif span.kind == "phone":
        start -= head.endswith("+") or (head.endswith("(") and ")" in value)
    if tail[:1].isalpha() and (stray := re.match(r"[A-Za-z]{1,2}[\W_]+", value[::-1])):
        end -= stray.end()
    elif span.kind == "secret":
        end += len(tail) - len(tail.lstrip("="))
    return Span(start, end, span.kind) if start < end else span


def _runs_outside(runs: np.ndarray, spans: list[Span]) -> set[int]:
    """The hashes of the runs that no span holds."""
    starts, ends = np.array([span[:2] for span in spans]).T
    nearest = np.searchsorted(starts, runs["start"], "right") - 1
    return set(runs["hash"][(nearest < 0) | (runs["end"] > ends[nearest])].tolist())


def _values(text: pl.Series, spans: list[Span]) -> list[str]:
    return [value for _, value, _ in _in_context(text, spans)]


def _in_context(text: pl.Series, spans: list[Span]) -> Iterator[tuple[str, str, str]]:
    """The text of each span, with the two characters on either side. The spans' starts must rise."""
    parts, held, held_start = parts_of(text, 0), "", 0
    for start, end, _ in spans:
        while end + 2 > held_start + len(held) and (part := next(parts, "")):
            unneeded = min(len(held), max(0, start - 2 - held_start))
            held, held_start = held[unneeded:] + part, held_start + unneeded
        first, last = start - held_start, end - held_start
        yield held[max(0, first - 2) : first], held[first:last], held[last : last + 2]


def _runs(data: np.ndarray | bytes, wanted: np.ndarray | None = None) -> np.ndarray:
    """Every run of a UTF-8 text, or those whose hash is among the sorted `wanted`."""
    arguments = np.zeros(0, np.int64) if wanted is None else wanted, wanted is None, word_characters()
    return _find_runs(np.frombuffer(data, np.uint8), *arguments).view(_RUN_FOUND)


@njit(cache=True)
def _find_runs(data: np.ndarray, wanted: np.ndarray, take_all: bool, table: np.ndarray) -> np.ndarray:
    """The fields of _RUN_FOUND, one run after another."""
    fields = []
    starts = np.zeros(_RUN, np.int64)
    last_letters = np.uint64(0)  # ten bits of each
    at = position = number = 0
    while at < len(data):
        point, width = decode(data, at)
        if point < TABLE_SIZE and table[point]:
            bits = np.uint64(table[point]) if table[point] < 128 else mix(np.uint64(table[point])) >> np.uint64(54)
            last_letters = (last_letters << np.uint64(10) | bits) & np.uint64((1 << 10 * _RUN) - 1)
            starts[number % _RUN] = position
            number += 1
            run = np.int64(last_letters)
            place = np.searchsorted(wanted, run)
            if number >= _RUN and (take_all or (place < len(wanted) and wanted[place] == run)):
                for field in (run, number, starts[number % _RUN], position + 1):
                    fields.append(field)
        at, position = at + width, position + 1
    return np.array(fields, np.int64)
