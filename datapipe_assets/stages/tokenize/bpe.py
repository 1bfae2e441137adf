"""Trains a SentencePiece BPE model: the very file that the library's trainer writes, in a fraction of its time."""

import re

import numpy as np
import polars as pl

from datapipe_assets.resources.tokenizer_model import SPACE_MARK
from datapipe_assets.stages.protobuf import field
from datapipe_assets.stages.tokenize import merges
from datapipe_assets.stages.tokenize.characters import by_frequency, code_points, count_characters

_UNKNOWN, _CONTROL, _BYTE = 2, 3, 6
FIXED_PIECES = {"<unk>": _UNKNOWN, "<s>": _CONTROL, "</s>": _CONTROL, **{f"<0x{n:02X}>": _BYTE for n in range(256)}}
_FIXED_SPELLING = re.compile("<(?:unk|/?s|0x[0-9A-F]{2})>")
_BOUNDARY = "\x1f"
"""No piece holds or spans it, or a NUL."""
_MOST_CHARACTERS = (1 << 16) - 1

_SCRIPTS = {
    "[0-9０-９]": merges.UNMERGEABLE,
    SPACE_MARK: merges.SPACES,
    r"\p{Inherited}": merges.ANY_SCRIPT,
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー]": 1,
    r"[\p{Common}\p{Unassigned}\p{Private_Use}]": 2,
    **{
        rf"\p{{{name}}}": number
        for number, name in enumerate(["Latin", "Greek", "Cyrillic", "Hangul", "Bopomofo", "Arabic", "Devanagari"], 3)
    },
}
_OTHER_SCRIPTS = 100
"""They count as one, since no two of them meet within words."""


def train_bpe(passages: list[str], vocab_size: int, coverage: float) -> bytes:
    texts = [_FIXED_SPELLING.sub(_BOUNDARY, each.rstrip("\r\n")) + "\0" for each in passages]
    characters = _covering(count_characters(texts), coverage)
    alphabet = np.concatenate([[merges.BREAK], np.sort(characters)]).astype(np.uint32)
    symbols = np.zeros(vocab_size - len(FIXED_PIECES) + 1, merges.SYMBOL)
    symbols["length"], symbols["script"][: len(alphabet)] = 1, [merges.UNMERGEABLE, *_scripts(alphabet[1:])]
    symbols["starts_with_space"] = symbols["script"] == merges.SPACES
    symbol_of = np.zeros(0x110000, np.uint16)
    symbol_of[alphabet] = np.arange(len(alphabet))
    symbol_of[ord(" ")] = symbol_of[ord(SPACE_MARK)]
    spellings = merges.learn_merges((symbol_of[batch] for batch in code_points(texts)), symbols, len(alphabet))
    learned = alphabet[spellings].view(f"U{merges.LONGEST}")
    return _model_file([*learned.ravel().tolist(), *map(chr, characters)], coverage)


def _covering(counts: np.ndarray, coverage: float) -> np.ndarray:
    """The characters that get a piece, the most frequent first. SentencePiece reckons their share in 32 bits."""
    counts[ord(SPACE_MARK)] += counts[ord(" ")]
    counts[[0, ord(" ")]] = 0
    ordered = by_frequency(counts)
    covered_before = ((np.cumsum(counts[ordered]) - counts[ordered]) / counts.sum()).astype(np.float32)
    return ordered[(covered_before < np.float32(coverage)) & (ordered != ord(_BOUNDARY))][:_MOST_CHARACTERS]


def _scripts(characters: np.ndarray) -> list[int]:
    text = pl.lit(pl.Series(list(map(chr, characters)), dtype=pl.String))
    known = (pl.when(text.str.contains(pattern)).then(script) for pattern, script in _SCRIPTS.items())
    return pl.select(pl.coalesce(*known, _OTHER_SCRIPTS)).to_series().to_list()


def _model_file(learned: list[str], coverage: float) -> bytes:
    """A ModelProto, with the field numbers of sentencepiece_model.proto."""
    fixed = [field(1, piece.encode()) + field(2, 0.0) + field(3, kind) for piece, kind in FIXED_PIECES.items()]
    ranked = [field(1, piece.encode()) + field(2, -float(rank)) for rank, piece in enumerate(learned)]
    trainer = [
        field(3, 2),  # model_type: BPE
        field(4, len(fixed) + len(ranked)),  # vocab_size
        field(10, float(coverage)),  # character_coverage
        field(16, 1),  # num_threads
        field(21, True),  # split_by_unicode_script
        field(25, True),  # split_digits
        field(26, True),  # allow_whitespace_only_pieces
        field(33, False),  # hard_vocab_limit
        field(35, True),  # byte_fallback
    ]
    normalizer = [
        field(1, b"identity"),
        field(2, b""),  # precompiled_charsmap
        field(3, False),  # add_dummy_prefix
        field(4, False),  # remove_extra_whitespaces
    ]
    pieces = b"".join(field(1, piece) for piece in [*fixed, *ranked])
    return pieces + field(2, b"".join(trainer)) + field(3, b"".join(normalizer))
