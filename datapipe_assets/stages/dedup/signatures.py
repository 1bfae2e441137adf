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
    """From `text` and `url`."""
    texts = as_utf8(documents["text"])
    words, lines = find_words(texts), find_lines(texts)
    first_words = word_offsets(lines, words)
    exact = _hash_each(documents["text"])
    left = _without_header(documents["text"], words, lines) if kind == "code" else words
    minhashes, simhashes = sketch(hash_ngrams(left, SHINGLE_WORDS), exact)
    line_hashes = hash_lines(texts, lines, words, first_words) * (kind != "code")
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


def shingles_of(texts: pl.Series, kind: Kind) -> Ngrams:
    """The 5-grams that `sign` sketches."""
    words = find_words(utf8 := as_utf8(texts))
    return hash_ngrams(_without_header(texts, words, find_lines(utf8)) if kind == "code" else words, SHINGLE_WORDS)


def minhashes_of(texts: pl.Series, kind: Kind = "web") -> np.ndarray:
    return sketch(shingles_of(texts, kind), _hash_each(texts.fill_null("")))[0]


def as_lists(values: np.ndarray, offsets: np.ndarray) -> pl.Series:
    counts = np.diff(offsets)
    flat = pl.DataFrame({"list": np.repeat(np.arange(len(counts)), counts), "value": values}).set_sorted("list")
    every = pl.DataFrame({"list": np.arange(len(counts))})
    return every.join(flat.group_by("list").all(), "list", "left", maintain_order="left")["value"].fill_null([])


def _hash_each(texts: pl.Series) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts.cast(pl.Binary)), np.uint64, len(texts))


def _without_header(texts: pl.Series, words: Words, lines: Lines) -> Words:
    header_lines = (texts.str.extract(_LEADING_COMMENTS, 0).str.count_matches("\n", literal=True) + 1).fill_null(0)
    counts = np.diff(lines.offsets)
    stays = np.arange(len(lines.starts)) >= np.repeat(lines.offsets[:-1] + header_lines.to_numpy(), counts)
    line_words = np.diff(word_offsets(lines, words))
    offsets = np.append(0, np.cumsum(line_words * stays))[lines.offsets]
    return words._replace(hashes=words.hashes[np.repeat(stays, line_words)], offsets=offsets)
