"""The one reading of a text's structure that all stages share: what each line is, and which part is prose.

It reads Markdown, LaTeX and plain text alike, so a text need not say which it is.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.text.kernels import (
    NEWLINE,
    SPACE,
    count_characters,
    find,
    has,
    helper,
    is_letter,
    kernel,
    peek,
    put,
)
from datapipe_assets.text.markup.blocks import mark_blocks
from datapipe_assets.text.markup.code import mark_code
from datapipe_assets.text.markup.inline import put_words
from datapipe_assets.text.markup.line import (
    BLANK,
    CODE,
    FORMULA,
    HAS_MARKUP,
    LINE,
    TABLE_ROW,
    LineKind,
    body_of,
)
from datapipe_assets.text.markup.markers import mark_underlined_headings, mark_unmarked_items, read_line
from datapipe_assets.text.markup.tables import mark_tables
from datapipe_assets.text.markup.verse import mark_verse
from datapipe_assets.text.utf8 import Utf8, as_series, as_utf8

__all__ = ["LineKind", "Prose", "Structure", "prose_of", "read_prose", "read_structure", "structure_shares"]

_SIZES = np.dtype([(name, np.int64) for name in ("characters", "code", "math", "table")])


class Structure(NamedTuple):
    """The lines of text `i`, as `text.split("\\n")` numbers them, are `lines[offsets[i]:offsets[i + 1]]`."""

    texts: Utf8
    lines: np.ndarray  # of LINE
    offsets: np.ndarray  # int64

    @property
    def kinds(self) -> np.ndarray:
        """Each line's LineKind."""
        return self.lines["kind"]

    def bodies(self, numbers: np.ndarray) -> pl.Series:
        """These lines, counted over all texts, without their indentation and markers."""
        joined = np.empty(len(self.texts.data) + len(self.offsets), np.uint8)
        size = _join_bodies(self.texts.data, self.lines, numbers, joined)
        return pl.Series([joined[:size].tobytes()]).cast(pl.String).str.split("\n").explode()[:-1]


class Prose(NamedTuple):
    texts: Utf8
    sizes: np.ndarray
    """For each text, the `characters` in its lines, and how many of them are `code`, `math` and `table`."""

    @property
    def shares(self) -> pl.DataFrame:
        whole = self.sizes["characters"].clip(1)
        return pl.DataFrame({f"{name}_share": self.sizes[name] / whole for name in ("code", "math", "table")})


def prose_of(texts: pl.Series) -> pl.Series:
    """The natural language alone: no code, formulas or markup. It is empty for a text that has none, or a null.

    The words of headings, lists, quotes, verse and table cells stay, a line for a line.
    """
    return as_series(read_prose(read_structure(as_utf8(texts))).texts).alias(texts.name)


def structure_shares(texts: pl.Series) -> pl.DataFrame:
    """`code_share`, `math_share` and `table_share` of each text's characters. Inline code and formulas count."""
    return read_prose(read_structure(as_utf8(texts))).shares


def read_structure(texts: Utf8) -> Structure:
    offsets = np.empty_like(texts.offsets)
    _count_lines(texts.data, texts.offsets, offsets)
    lines = np.empty(offsets[-1], LINE)
    _read_lines(texts.data, texts.offsets, lines, offsets)
    return Structure(texts, lines, offsets)


def read_prose(structure: Structure, with_tables: bool = True) -> Prose:
    out, offsets = np.empty(len(structure.texts.data), np.uint8), np.zeros_like(structure.offsets)
    sizes = np.zeros(len(offsets) - 1, _SIZES)
    _write_prose(structure.texts.data, structure.lines, structure.offsets, with_tables, out, offsets, sizes)
    out.flags.writeable = False
    return Prose(Utf8(out[: offsets[-1]], offsets), sizes)


@kernel
def _count_lines(data: np.ndarray, text_offsets: np.ndarray, offsets: np.ndarray) -> None:
    offsets[0] = 0
    for text in range(len(offsets) - 1):
        own, breaks = data[text_offsets[text] : text_offsets[text + 1]], np.int32(0)
        for at in range(len(own)):
            breaks = np.int32(breaks + (own[at] == NEWLINE))
        offsets[text + 1] = offsets[text] + breaks + 1


@kernel
def _read_lines(data: np.ndarray, text_offsets: np.ndarray, all_lines: np.ndarray, offsets: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        lines, start = all_lines[offsets[text] : offsets[text + 1]], text_offsets[text]
        for number in range(len(lines)):
            end = find(data, start, text_offsets[text + 1], "\n")
            read_line(data, start, end, lines[number])
            start = end + 1
        # From the surest signs to the least sure: no pass overrules an earlier one's code or formulas.
        mark_blocks(data, lines)
        mark_code(data, lines)
        mark_tables(data, lines)
        mark_underlined_headings(data, lines)
        mark_unmarked_items(data, lines)
        mark_verse(data, lines)


@kernel
def _join_bodies(data: np.ndarray, lines: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for number in numbers:
        size = put(out, size, body_of(data, lines[number])) + 1
        out[size - 1] = NEWLINE
    return size


@kernel
def _write_prose(
    data: np.ndarray,
    lines: np.ndarray,
    line_offsets: np.ndarray,
    with_tables: bool,
    out: np.ndarray,
    offsets: np.ndarray,
    all_sizes: np.ndarray,
) -> None:
    size = 0
    for text in range(len(all_sizes)):
        sizes, breaks = all_sizes[text], 0
        for line in lines[line_offsets[text] : line_offsets[text + 1]]:
            if line.kind == BLANK:
                breaks = 2 * (breaks > 0)
                continue
            characters = count_characters(data[line.start : line.start + line.length])
            sizes.characters += characters
            if line.kind == CODE or line.kind == FORMULA:
                sizes.code += characters * (line.kind == CODE)
                sizes.math += characters * (line.kind == FORMULA)
                continue
            start, code, math = size + breaks, 0, 0
            if line.marks & HAS_MARKUP:
                end, code, math = put_words(out, start, body_of(data, line))
            else:
                end = put(out, start, body_of(data, line))
            sizes.code += code
            sizes.math += math
            if line.kind == TABLE_ROW:
                sizes.table += characters - code - math
                end = start + _keep_worded_cells(out[start:end]) * with_tables
            if end > start:
                out[size:start] = NEWLINE
                size, breaks = end, 1
        offsets[text + 1] = size


@helper
def _keep_worded_cells(row: np.ndarray) -> int:
    """Moves the cells that hold a letter to the front, a space apart, and gives their size."""
    size = cell_start = 0
    has_letter = False
    for at in range(len(row) + 1):
        byte = peek(row, at)
        if at == len(row) or has(row, at, "|") or has(row, at, "\t") or has(row, at, "  "):
            size = size if has_letter else cell_start
            cell_start, has_letter, byte = size, False, SPACE
        has_letter |= is_letter(byte) or (byte >= 0xC3 and byte != 0xE2)
        if at < len(row) and (byte != SPACE or (size and row[size - 1] != SPACE)):
            row[size], size = byte, size + 1
    return size - (size > 0 and row[size - 1] == SPACE)
