"""Counts the words and phrases of users' lists in documents."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.text.lists import read_list


def read_word_lists(paths: Iterable[Path]) -> list[str]:
    """The entries in the form that `count_listed_words` looks for."""
    entries: set[str] = set()
    for path in paths:
        listed = pl.Series(read_list(path), dtype=pl.String)
        spaced = _spaced(listed)
        if len(wordless := listed.filter(~spaced.str.contains(r"[^ |]"))):
            raise DatapipeError(f"The list {path} has an entry with no letter, digit or emoji: {wordless[0]!r}.")
        entries.update(" " + spaced.str.strip_chars(" |") + " ")
    return sorted(entries)


def count_listed_words(texts: pl.Series, entries: list[str]) -> pl.Series:
    if not entries:
        return pl.zeros(len(texts), pl.UInt32, eager=True)
    return _spaced(texts).str.extract_many(entries, overlapping=True).list.len()


def _spaced(texts: pl.Series) -> pl.Series:
    """Lower-case words with one space around each, so that `ass` is not in `class`. Each Han character is a word.

    Spaces and marks inside a Chinese word do not hide it, but a word never runs over the end of a clause.
    """
    folded = texts.str.replace_all("[。，、；！？]", "\0").str.normalize("NFKC").str.to_lowercase()
    apart = folded.str.replace_all(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Emoji_Presentation}\x00]", " $0 ")
    words = (" " + apart + " ").str.replace_all(r"[^\p{L}\p{M}\p{N}\p{Extended_Pictographic}\x00]+", " ")
    return words.str.replace_all("\0", "|", literal=True)
