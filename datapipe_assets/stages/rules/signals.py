"""Measures all that the rules judge. No bound bears on it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import SIGNALS, Method
from datapipe_assets.stages.rules.leftovers import find_leftovers
from datapipe_assets.stages.rules.line_counts import count_lines
from datapipe_assets.stages.rules.published import find_c4_lines, joined_lines, without_markdown
from datapipe_assets.stages.rules.token_counts import count_tokens
from datapipe_assets.text.structure import LineKind, Structure, read_prose, read_structure
from datapipe_assets.text.utf8 import as_series, as_utf8

_CHARACTERS_PER_WORD, _FEWEST_LINES = 6, 4
_NO_REMOVALS = pl.DataFrame(schema={"line": pl.Int64, "cause": pl.String})


class _Measured(NamedTuple):
    counts: pl.DataFrame
    """The columns that the rule table reads. `text` is what the rules judge; `_left` means after the line filter."""
    removals: pl.DataFrame
    """The `line`, counted over all texts, and the `cause` of each line that the filter takes out."""


def measure_signals(documents: pl.DataFrame, kind: Kind, remove_lines: bool, method: Method = "prose") -> pl.DataFrame:
    """`removed_lines`, `removal_causes` and every signal, from `text`, `url` and `language`.

    The signals for source code are null for other kinds.
    """
    if len(documents) == 1:  # Polars copies a lone row at every step, and it may be a whole book.
        return measure_signals(pl.concat([documents, documents.clear(1)]), kind, remove_lines, method).head(1)
    texts, languages = (documents[name].cast(pl.String).fill_null("") for name in ("text", "language"))
    structure, remove_lines = read_structure(as_utf8(texts)), remove_lines and kind == "web"
    if kind == "code":
        counts, removals = _measure_whole(structure, languages, remove_lines=False, with_jieba=False)
        counts = counts.with_columns(text=texts, characters=texts.str.len_chars(), code_share=1.0)
    elif method == "published":
        counts, removals = _measure_whole(structure, languages, remove_lines, with_jieba=True)
    else:
        counts, removals = _measure_prose(structure, texts.str.len_chars(), languages, remove_lines)
    signals = {
        name: (rule.signal if kind == "code" or not rule.is_for_code else pl.lit(None)).cast(pl.Float64)
        for name, rule in SIGNALS.items()
    }
    measured = counts.with_columns(documents["url"]).with_columns(**signals)
    return _by_text(removals, structure).hstack(measured.select(*signals))


def _measure_prose(structure: Structure, lengths: pl.Series, languages: pl.Series, remove_lines: bool) -> _Measured:
    removals = find_leftovers(structure) if remove_lines else _NO_REMOVALS
    numbers = removals["line"].to_numpy()
    is_removed = _as_mask(numbers, structure)
    line_counts, is_refrain = count_lines(structure, is_hidden=is_removed, is_cut=is_removed)
    removed_lengths = structure.bodies(numbers).str.len_chars().to_numpy() + 1
    removed = np.bincount(_owners(numbers, structure), removed_lengths, len(lengths)).clip(max=lengths.to_numpy())
    structure.kinds[is_removed | is_refrain] = LineKind.BLANK
    prose = read_prose(structure, with_tables=False)
    counts = line_counts.hstack(count_tokens(prose.texts, languages, np.zeros(len(lengths), np.bool_)))
    other_words = (prose.sizes["code"] + prose.sizes["math"] + prose.sizes["table"]) // _CHARACTERS_PER_WORD
    counts = counts.hstack(prose.shares).with_columns(
        text=as_series(prose.texts),
        characters=lengths - pl.Series(removed),
        leftover_length=pl.Series(removed),
        other_words=pl.Series(other_words),
        tokens_left=pl.col("tokens") + pl.Series(other_words),
        punctuated_lines="sentence_lines",
        blank_lines=0,
        # One or two lines that start with a dash or trail off say nothing of a text.
        lines=pl.col("lines").clip(_FEWEST_LINES),
    )
    return _Measured(counts.with_columns(text_left="text"), removals)


def _measure_whole(marked_up: Structure, languages: pl.Series, remove_lines: bool, with_jieba: bool) -> _Measured:
    structure, is_hidden = without_markdown(marked_up)
    removals = find_c4_lines(structure, is_hidden) if remove_lines else _NO_REMOVALS
    removals = removals.filter((languages == "en").gather(_owners(removals["line"].to_numpy(), structure)))
    is_cut = _as_mask(removals["line"].to_numpy(), structure)
    is_segmented = (languages == "zh") & with_jieba

    def tokens_of(texts: pl.Series) -> pl.DataFrame:
        return count_tokens(as_utf8(_with_spaced_words(texts, is_segmented)), languages, is_segmented.to_numpy())

    texts = left = as_series(joined_lines(structure, is_hidden))
    counts = count_lines(structure, is_hidden, is_cut).counts.hstack(tokens_of(texts))
    tokens_left = counts["tokens"]
    if len(removals):
        left = as_series(joined_lines(structure, is_hidden | is_cut))
        tokens_left = tokens_of(left)["tokens"]
    counts = counts.hstack(read_prose(marked_up).shares).with_columns(
        text=texts,
        text_left=left,
        characters=texts.str.len_chars(),
        tokens_left=tokens_left,
        leftover_length=0,
        other_words=0,
    )
    return _Measured(counts, removals)


def _with_spaced_words(texts: pl.Series, is_chinese: pl.Series) -> pl.Series:
    """The published bounds for Chinese count jieba's words."""
    if not is_chinese.any():
        return texts
    import rjieba

    spaced = ["\n".join(" ".join(rjieba.cut(line)) for line in text.split("\n")) for text in texts.filter(is_chinese)]
    return texts.clone().scatter(is_chinese.arg_true(), spaced)


def _as_mask(numbers: np.ndarray, structure: Structure) -> np.ndarray:
    mask = np.zeros(len(structure.lines), np.bool_)
    mask[numbers] = True
    return mask


def _owners(numbers: np.ndarray, structure: Structure) -> np.ndarray:
    """The text that each of these lines belongs to."""
    return np.searchsorted(structure.offsets, numbers, "right") - 1


def _by_text(removals: pl.DataFrame, structure: Structure) -> pl.DataFrame:
    owners = _owners(removals["line"].to_numpy(), structure)
    numbers = (removals["line"] - pl.Series(structure.offsets[owners])).cast(pl.UInt32)
    lists = pl.DataFrame({"text": owners, "removed_lines": numbers, "removal_causes": removals["cause"]})
    every = pl.DataFrame({"text": np.arange(len(structure.offsets) - 1)})
    found = every.join(lists.group_by("text").all(), "text", "left", maintain_order="left")
    return found.select(pl.col("removed_lines", "removal_causes").fill_null([]))
