"""A text as the published pipelines see it, and C4's line filter."""

import numpy as np
import polars as pl

from datapipe_assets.text.kernels import NEWLINE, SPACE, find, has, helper, is_any, kernel, peek, put
from datapipe_assets.text.markup.line import BLANK, CODE, HEADING, PROSE, QUOTE, TABLE_ROW, body_of, text_of
from datapipe_assets.text.structure import Structure
from datapipe_assets.text.utf8 import Utf8

_POLICIES = ["terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies"]


def without_markdown(structure: Structure) -> tuple[Structure, np.ndarray]:
    """Every line as plain prose, without the marks that their extractors do not write, and the lines to pass over."""
    lines, is_hidden = structure.lines.copy(), np.zeros(len(structure.lines), np.bool_)
    _strip_markdown(structure.texts.data, lines, structure.offsets, is_hidden)
    return structure._replace(lines=lines), is_hidden


def joined_lines(structure: Structure, is_hidden: np.ndarray) -> Utf8:
    """Each text's lines that are not hidden, without backticks."""
    out, offsets = np.empty(len(structure.texts.data) + 1, np.uint8), np.zeros_like(structure.offsets)
    _join(structure.texts.data, structure.lines, structure.offsets, is_hidden, out, offsets)
    return Utf8(out[: offsets[-1]], offsets)


def find_c4_lines(structure: Structure, is_hidden: np.ndarray) -> pl.DataFrame:
    """The `line`, counted over all texts, and the `cause` of each line that C4 removes."""
    numbers = np.flatnonzero((structure.kinds != BLANK) & ~is_hidden)
    text = pl.col("text")
    cause = (
        pl.when(pl.when(text.str.len_bytes() > 1000).then(text).str.contains(r"(?-u)[!-~]{1001}"))
        .then(pl.lit("long_word"))
        .when(~text.str.contains(r"\S\s+\S+\s+\S|\p{Han}{3}"))
        .then(pl.lit("short_line"))
        .when(text.str.contains_any(["javascript"], ascii_case_insensitive=True))
        .then(pl.lit("javascript_notice"))
        .when(text.str.contains_any(_POLICIES, ascii_case_insensitive=True))
        .then(pl.lit("policy_notice"))
    )
    return pl.DataFrame({"line": numbers, "text": structure.bodies(numbers)}).select("line", cause=cause).drop_nulls()


@kernel
def _strip_markdown(data: np.ndarray, lines: np.ndarray, offsets: np.ndarray, is_hidden: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        is_markdown = False
        for number in range(offsets[text], offsets[text + 1]):
            line = lines[number]
            words = text_of(data, line)
            is_fence = line.kind == CODE and has(words, 0, "```")
            is_hidden[number] = is_fence or (line.kind in (TABLE_ROW, QUOTE) and line.body == line.length)
            is_markdown |= is_hidden[number] or (line.kind == HEADING and has(words, 0, "#"))
            _strip_line(words, line)
        # Markdown puts a blank line between any two blocks, where their extractors put none.
        for number in range(offsets[text], offsets[text + 1]):
            is_hidden[number] |= is_markdown and lines[number].kind == BLANK


@helper
def _strip_line(words: np.ndarray, line: np.void) -> None:
    if line["kind"] == TABLE_ROW and len(words) > 4 and has(words, 0, "| ") and has(words, len(words) - 2, " |"):
        line["body"], line["length"] = line["indent"] + 2, line["length"] - 2
    elif line["kind"] == CODE or not is_any(peek(words, 0), "#>"):
        line["body"] = line["indent"]
    line["kind"] = PROSE if len(words) else BLANK


@kernel
def _join(
    data: np.ndarray,
    lines: np.ndarray,
    line_offsets: np.ndarray,
    is_hidden: np.ndarray,
    out: np.ndarray,
    offsets: np.ndarray,
) -> None:
    size = 0
    for text in range(len(offsets) - 1):
        for number in range(line_offsets[text], line_offsets[text + 1]):
            if not is_hidden[number]:
                words, at = body_of(data, lines[number]), 0
                while at < len(words):
                    end = find(words, at, len(words), "`")
                    size, at = put(out, size, words[at:end]), end + 1
                out[size], size = NEWLINE, size + 1
        while size > offsets[text] and out[size - 1] <= SPACE:
            size -= 1
        offsets[text + 1] = size
