"""Perplexity under a KenLM or ARPA model, whose tokens are words or SentencePiece pieces."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from datapipe_assets.resources.ngram_model import KenLm

if TYPE_CHECKING:
    from sentencepiece import SentencePieceProcessor

_COMMON_STARTS = "0 1 a b c d e i s t de is it of on to and the was 的 在"
# What CCNet wrote in place of these marks when it trained its models.
_MARKS_BY_ASCII = {
    '"': "„”“«»」「《》",
    "'": "´’",
    ",": "，、",
    ".": "。",
    ":": "∶：",
    "-": "–━►",
    "?": "？",
    "!": "！",
}
_ASCII_MARKS = {
    **{mark: plain for plain, marks in _MARKS_BY_ASCII.items() for mark in marks},
    **dict(zip("（）；～〈〉【】％", "();~<>[]%", strict=True)),
    "—": " - ",
    "．": ". ",
    "…": "...",
}


def is_over_pieces(model: KenLm) -> bool:
    """A model of words may know one such string by accident."""
    return sum(f"▁{start}" in model for start in ["", *_COMMON_STARTS.split()]) >= 2


def word_perplexity(texts: pl.Series, model: KenLm) -> np.ndarray:
    """The model reads each line as a sentence: lower-case words without punctuation, and single Han characters."""
    tokens = pl.col("line").str.to_lowercase().str.extract_all(r"\p{Han}|[\w'&&\P{Han}]+")
    lines = texts.str.split("\n").to_frame("line").with_row_index("text").explode("line")
    return _perplexity(lines.select("text", tokens=tokens), len(texts), model)


def piece_perplexity(texts: pl.Series, model: KenLm, tokenizer: "SentencePieceProcessor") -> np.ndarray:
    """As CCNet scores: one sentence in lower case, without accents, with 0 for each digit, and in ASCII's marks."""
    plain = texts.str.strip_chars().str.to_lowercase().str.normalize("NFD").str.replace_all(r"\p{Mn}", "")
    plain = plain.str.replace_all(r"\d", "0").str.replace_many(_ASCII_MARKS).str.replace_all(r"\p{Cc}", "")
    pieces = pl.Series([tokenizer.encode(text, out_type=str) for text in plain], dtype=pl.List(pl.String))
    return _perplexity(pieces.to_frame("tokens").with_row_index("text"), len(texts), model)


def _perplexity(sentences: pl.DataFrame, text_count: int, model: KenLm) -> np.ndarray:
    """From each sentence's `tokens`, and the number of its `text`. A text with none counts as one unknown word."""
    sentences = sentences.filter(pl.col("tokens").list.len() > 0)
    owners, tokens = sentences["text"].to_numpy().astype(np.int64), sentences["tokens"]
    logs = np.bincount(owners, [model.score(sentence) for sentence in tokens.list.join(" ")], text_count)
    counts = np.bincount(owners, tokens.list.len().to_numpy() + 1, text_count)
    return 10 ** -np.where(counts, logs / counts.clip(1), model.score("<unk>")).clip(-30)
