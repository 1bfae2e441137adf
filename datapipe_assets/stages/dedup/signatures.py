"""All that later stages need to know of a text in order to find its duplicates."""

import numpy as np
import polars as pl
import xxhash

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.passages import find_sentences, hash_lines, hash_sentence_runs
from datapipe_assets.stages.dedup.sketches import SHINGLE_WORDS, sketch
from datapipe_assets.text.lines import Lines, find_lines, word_offsets
from datapipe_assets.text.ngrams import Ngrams, hash_ngrams
from datapipe_assets.text.urls import host_of
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import Words, find_words

# Files that share nothing else often share a long licence.
_LEADING_COMMENTS = r"\A(?:\s*(?:/\*[\s\S]*?\*/|(?://|--|#[ !#\t]|#$).*|#\n))+"


def sign(documents: pl.DataFrame, kind: Kind, with_sentences: bool) -> pl.DataFrame:
    """From `text`, `url` and `removed_lines`. Lines are numbered as in `text`; removed ones have the hash 0."""
    texts = as_utf8(documents["text"])
    words, lines = find_words(texts), find_lines(texts)
    first_words, stays = word_offsets(lines, words), _staying_lines(documents, lines, kind)
    exact = _hash_each(documents["text"])
    left = _words_left(words, lines, first_words, stays)
    minhashes, simhashes = sketch(hash_ngrams(left, SHINGLE_WORDS), exact)
    line_hashes = hash_lines(texts, lines, words, first_words) * (stays & (kind != "code"))
    sentences = find_sentences(texts, lines, (line_hashes != 0) & with_sentences)
    hosts = documents.select(host_of(pl.col("url")))["url"]
    return pl.DataFrame(
        {
            "exact": exact,
            "minhash": minhashes,
            "simhash": simhashes,
            "words": np.diff(left.offsets),
            "host": pl.Series(_hash_each(hosts.fill_null(""))).set(hosts.is_null(), None),
            "line_hashes": as_lists(line_hashes, lines.offsets),
            "line_words": as_lists(np.diff(first_words).clip(max=255).astype(np.uint8), lines.offsets),
            "sentence_hashes": as_lists(hash_sentence_runs(sentences, words), sentences.offsets),
        }
    )


def shingles_of(documents: pl.DataFrame, kind: Kind) -> Ngrams:
    """The 5-grams that `sign` sketches."""
    texts = as_utf8(documents["text"])
    words, lines = find_words(texts), find_lines(texts)
    left = _words_left(words, lines, word_offsets(lines, words), _staying_lines(documents, lines, kind))
    return hash_ngrams(left, SHINGLE_WORDS)


def as_lists(values: np.ndarray, offsets: np.ndarray) -> pl.Series:
    counts = np.diff(offsets)
    flat = pl.DataFrame({"list": np.repeat(np.arange(len(counts)), counts), "value": values}).set_sorted("list")
    every = pl.DataFrame({"list": np.arange(len(counts))})
    return every.join(flat.group_by("list").all(), "list", "left", maintain_order="left")["value"].fill_null([])


def _hash_each(texts: pl.Series) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts.cast(pl.Binary)), np.uint64, len(texts))


def _staying_lines(documents: pl.DataFrame, lines: Lines, kind: Kind) -> np.ndarray:
    removed = documents["removed_lines"]
    if kind == "code":
        comments = pl.col("text").str.extract(_LEADING_COMMENTS, 0).str.count_matches("\n", literal=True) + 1
        removed = documents.select(pl.int_ranges(comments.fill_null(0))).to_series()
    stays = np.ones(len(lines.starts), np.bool_)
    firsts = np.repeat(lines.offsets[:-1], removed.list.len().to_numpy())
    stays[firsts + removed.explode().drop_nulls().to_numpy()] = False
    return stays


def _words_left(words: Words, lines: Lines, first_words: np.ndarray, stays: np.ndarray) -> Words:
    counts = np.diff(first_words)
    offsets = np.append(0, np.cumsum(counts * stays))[lines.offsets]
    return words._replace(hashes=words.hashes[np.repeat(stays, counts)], offsets=offsets)
