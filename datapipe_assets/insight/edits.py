"""A document's text with all that each stage took out of it or put into it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.insight.alignment import REDACTED, SPACING, Change, redactions, removals, rewrites
from datapipe_assets.insight.records import Place
from datapipe_assets.insight.shown import last_texts, redacted_texts
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.text.edits import edited

LONGEST_MARKED = 4_000_000
"""Of a longer text there is only the start, as the last stage left it."""
_CHARACTER = np.dtype([("code", "<u4"), ("added", "<u4"), ("removed", "<u4"), ("hidden", "<u4")])
"""A code point, the numbers of the marks that put it in and took it out, and that of what is shown in its place."""


class Mark(NamedTuple):
    """One edit."""

    number: int
    stage: str
    cause: str


class Piece(NamedTuple):
    text: str
    added: Mark | None = None
    removed: Mark | None = None
    is_masked: bool = False
    """It stands for a detail that the pipeline did not replace, but that is not to be shown."""


@dataclass(frozen=True)
class Edit:
    stage: str
    cause: str
    removed: str
    added: str = ""


class History:
    """Every character that a text ever had, in order."""

    def __init__(self, original: str, kind: Kind, is_whole: bool = True) -> None:
        self._original, self._kind, self.is_whole = original, kind, is_whole
        self._characters = _characters_of(original)
        self._marks: list[Mark | None] = [None]
        self._masks = [""]
        self.text = original
        self._mask_details()

    def apply(self, stage: str, changes: Iterable[Change]) -> None:
        alive = np.append(np.flatnonzero(self._characters["removed"] == 0), len(self._characters))
        places, insertions = [], [_characters_of("")]
        for start, end, cause, added in sorted(changes):
            number = len(self._marks)
            self._marks.append(Mark(number, stage, cause))
            self._characters["removed"][alive[start:end]] = number
            if added:
                places += [alive[end - 1] + 1 if end > start else alive[end]] * len(added)
                insertions.append(_characters_of(added, number))
        if len(alive) > 1 + np.count_nonzero(self._characters["removed"] == 0) or places:
            self._characters = np.insert(self._characters, np.array(places, int), np.concatenate(insertions))
            self.text = _text_of(self._characters[self._characters["removed"] == 0])
            self._mask_details()

    def pieces(self) -> list[Piece]:
        """Not redacted. Those that were not added make the extracted text, and those not removed the last one."""
        return [
            Piece(_text_of(run), self._marks[run["added"][0]], self._marks[run["removed"][0]])
            for run in self._runs("added", "removed")
        ]

    def shown(self) -> list[Piece]:
        """Without anything that was a personal detail in any version of the text."""
        pieces = []
        for run in self._runs("added", "removed", "hidden"):
            _, added, removed, hidden = run[0].item()
            piece = Piece(self._masks[hidden] or _text_of(run), self._marks[added], self._marks[removed], hidden > 0)
            if not (piece.removed and piece.removed.cause == REDACTED):
                pieces.append(piece)
        return pieces

    def _mask_details(self) -> None:
        """Each version is searched whole, since an edit can cut a detail from its label, or join the two."""
        (safe,) = redacted_texts(pl.Series([self.text]), self._kind, pl.Series([self._original]))
        alive = np.flatnonzero(self._characters["removed"] == 0)
        for start, end, _, mask in redactions(self.text, safe, self._kind):
            self._characters["hidden"][alive[start:end]] = len(self._masks)
            self._masks.append(mask)

    def _runs(self, *fields: str) -> list[np.ndarray]:
        differs = np.logical_or.reduce([np.diff(self._characters[name]) != 0 for name in fields])
        bounds = [0, *(np.flatnonzero(differs) + 1), len(self._characters)]
        return [self._characters[start:end] for start, end in pairwise(bounds) if end > start]


def history_of(place: Place, kind: Kind) -> History:
    chunk, row = place
    original = chunk.table(extracted, ["text"])["text"][row] or ""
    if len(original) > LONGEST_MARKED:
        (safe,) = redacted_texts(last_texts(chunk, pl.Series([row], dtype=pl.UInt32)), kind)
        return History(safe[: LONGEST_MARKED // 4], kind, is_whole=False)
    history = History(original, kind)
    for stage in chunk.tables:
        names = [name for name in chunk.schema(stage) if name == "text" or name.startswith("remov")]
        if stage is extracted or not {"text", "removed_lines"} & {*names}:
            continue
        if (own := chunk.table(stage, ["row", *names]).filter(row=row)).is_empty():
            break
        name, stored = stage.name, own.row(0, named=True)
        if "text" in stored:
            texts = history.text, stored["text"] or ""
            history.apply(name, redactions(*texts, kind) if stage is scrubbed else rewrites(*texts))
            continue
        lines, causes = stored["removed_lines"] or [], stored.get("removal_causes")
        if causes is None and lines:  # Format 1 stored no causes, and each stage repeated the lines of the last.
            history, name, causes = History(original, kind), f"{name} or earlier", ["removed_line"] * len(lines)
        if lines or stored.get("removed_spans"):
            (after,), by_line = edited(pl.Series([history.text]), own), dict(zip(lines, causes or [], strict=True))
            history.apply(name, removals(history.text, after, by_line, stored.get("removed_spans") or []))
    return history


def edits_in(pieces: list[Piece]) -> list[Edit]:
    """In the order in which they were made, without redactions, which are only counted."""
    sides = [(each.removed, 0, each.text) for each in pieces if each.removed]
    sides += [(each.added, 1, each.text) for each in pieces if each.added]
    edits = []
    for mark, own in groupby(sorted(sides, key=lambda side: side[0]), lambda side: side[0]):
        texts = ["", ""]
        for _, side, text in own:
            texts[side] += text
        if mark.cause not in (SPACING, REDACTED):
            edits.append(Edit(mark.stage, mark.cause, *(text.strip("\n") for text in texts)))
    return edits


def _characters_of(text: str, added: int = 0) -> np.ndarray:
    characters = np.zeros(len(text), _CHARACTER)
    characters["code"], characters["added"] = np.frombuffer(text.encode("utf-32-le"), "<u4"), added
    return characters


def _text_of(characters: np.ndarray) -> str:
    return characters["code"].tobytes().decode("utf-32-le")
