"""Counts over a text's lines and paragraphs, and C4's line filter."""

import numpy as np
import polars as pl

_NOTICES = [
    *("javascript", "terms of use", "privacy policy", "cookie policy"),
    *("uses cookies", "use of cookies", "use cookies"),
]
_THREE_WORDS = r"\S\s+\S+\s+\S|\p{Han}{3}"
_LINE, _LENGTH, _LEFT = pl.col("line"), pl.col("length"), ~pl.col("removed")


def count_lines(texts: pl.Series, filters_lines: pl.Series, tokens_by_line: np.ndarray) -> pl.DataFrame:
    """Names that end in `_left` are of the lines that the filter leaves, as are the counts for C4 and FineWeb."""
    # A short line inside indented code is no fragment, and the code would be wrong without it.
    is_fragment = ~_LINE.str.contains(_THREE_WORDS) & ~_LINE.str.contains(r"^[ \t]")
    has_long_word = pl.when(_LENGTH > 1000).then(_LINE).str.contains(r"(?-u)[!-~]{1001}").fill_null(False)
    is_noise = is_fragment | has_long_word | _LINE.str.contains_any(_NOTICES, ascii_case_insensitive=True)
    ending = _LINE.str.strip_chars_end().str.tail(3)
    lines = (
        _split(texts, "\n", filters_lines=filters_lines)
        .with_columns(tokens=pl.Series(tokens_by_line))
        .filter(_LINE.str.strip_chars_start() != "")
        .with_columns(removed=pl.col("filters_lines") & is_noise, is_repeat=_is_repeat())
        .with_columns(
            bullet=_LINE.str.contains(r"^\s*[•-]"),
            ellipsis=ending.str.ends_with("...") | ending.str.ends_with("…"),
            curly=_LEFT & _LINE.str.contains("{", literal=True),
            sentences=_LEFT * (_LINE.str.count_matches(r"""(?-u)[.!?]["')]? """) + 1),
            punctuated=_LEFT & ending.str.contains(r"""[.!?。！？]["”’」]?$"""),
            short=_LEFT & (_LENGTH <= 30),
            left=_LEFT,
            repeat_length=_LENGTH * pl.col("is_repeat"),
        )
        .group_by("text")
        .agg(
            lines=pl.len(),
            duplicate_lines=pl.sum("is_repeat"),
            duplicate_line_length=pl.sum("repeat_length"),
            bullet_lines=pl.sum("bullet"),
            ellipsis_lines=pl.sum("ellipsis"),
            curly_bracket_lines=pl.sum("curly"),
            sentences=pl.sum("sentences"),
            punctuated_lines=pl.sum("punctuated"),
            short_lines=pl.sum("short"),
            lines_left=pl.sum("left"),
            tokens_left=(pl.col("tokens") * pl.col("left")).sum(),
            length_left=(_LENGTH * pl.col("left")).sum(),
            duplicate_length_left=(pl.col("repeat_length") * pl.col("left")).sum(),
            removed_lines=pl.col("number").filter("removed"),
        )
    )
    paragraphs = (
        _split(texts, "\n\n")
        .filter(_LENGTH > 0)
        .with_columns(is_repeat=_is_repeat())
        .group_by("text")
        .agg(
            paragraphs=pl.len(),
            duplicate_paragraphs=pl.sum("is_repeat"),
            duplicate_paragraph_length=(_LENGTH * pl.col("is_repeat")).sum(),
        )
    )
    every = pl.LazyFrame({"text": np.arange(len(texts), dtype=np.uint32)})
    counts = every.join(lines, "text", "left", maintain_order="left").join(
        paragraphs, "text", "left", maintain_order="left"
    )
    return counts.drop("text").fill_null(0).with_columns(pl.col("removed_lines").fill_null([])).collect()


def _split(texts: pl.Series, separator: str, **columns: pl.Series) -> pl.LazyFrame:
    pieces = pl.LazyFrame({"line": texts.str.split(separator), **columns}).with_row_index("text")
    numbered = pieces.with_columns(number=pl.int_ranges(_LINE.list.len(), dtype=pl.UInt32))
    return numbered.explode("line", "number").with_columns(length=_LINE.str.len_chars())


def _is_repeat() -> pl.Expr:
    return ~(_LINE.hash() ^ pl.col("text").hash()).is_first_distinct()
