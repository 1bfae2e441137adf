"""Trains the four kinds of tokenizer. Each gives back any text exactly, and the same model from the same sample."""

import io

import numpy as np

from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.stages.tokenize.sample import BYTES_PER_PIECE

END_TOKEN = "</s>"
_MOST_PIECES = 128_000
_FIXED_PIECES = 256 + 3
"""The bytes, and the unknown, start and end tokens."""
_CONTINUING = "▁"
"""WordPiece's usual ## occurs in text. This mark cannot, once text is spelled in the byte-level alphabet."""


def train_tokenizer(passages: list[str], settings: Tokenizer) -> bytes:
    passages = sorted(passages)
    characters = _common_characters(passages, settings.character_coverage)
    merges = max(sum(len(passage.encode()) for passage in passages) // BYTES_PER_PIECE, 1000)
    pieces = settings.vocab_size or min(_FIXED_PIECES + len(characters) + merges, _MOST_PIECES)
    if settings.type in ("byte_bpe", "wordpiece"):
        return (_train_byte_bpe if settings.type == "byte_bpe" else _train_wordpiece)(passages, pieces)
    # SentencePiece aborts if the characters alone overflow the vocabulary, so the rarest are left to the bytes.
    room = (pieces - _FIXED_PIECES) * 4 // 5
    if len(characters) > room:
        passages = _blank_all_but(characters[:room], passages)
    return _train_sentencepiece(passages, pieces, settings)


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _common_characters(passages: list[str], coverage: float) -> np.ndarray:
    """The code points that make up this share of the text, the most frequent first."""
    counts = np.zeros(0x110000, np.int64)
    for start in range(0, len(passages), 2000):
        found = np.bincount(_code_points("".join(passages[start : start + 2000])))
        counts[: len(found)] += found
    present = np.flatnonzero(counts)
    ordered = present[np.argsort(-counts[present], kind="stable")]
    return ordered[: np.searchsorted(np.cumsum(counts[ordered]), coverage * counts.sum()) + 1]


def _blank_all_but(characters: np.ndarray, passages: list[str]) -> list[str]:
    # No SentencePiece piece holds or spans a tab.
    table = np.full(0x110000, ord("\t"), np.uint32)
    table[characters] = characters
    return [table[_code_points(passage)].tobytes().decode("utf-32-le") for passage in passages]


def _train_sentencepiece(passages: list[str], pieces: int, settings: Tokenizer) -> bytes:
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        # It skips a passage that holds U+2585, its own mark for unknown characters.
        sentence_iterator=(passage.replace("▅", "\t") for passage in passages),
        model_writer=model,
        model_type=settings.type,
        vocab_size=pieces,
        hard_vocab_limit=False,
        character_coverage=settings.character_coverage,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=False,
        allow_whitespace_only_pieces=True,
        split_by_unicode_script=True,
        split_digits=True,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _train_byte_bpe(passages: list[str], pieces: int) -> bytes:
    from tokenizers import Tokenizer as Pipeline
    from tokenizers import decoders, models, pre_tokenizers, trainers

    tokenizer = Pipeline(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=pieces, special_tokens=[END_TOKEN], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(passages, trainer)
    return tokenizer.to_str().encode()


def _train_wordpiece(passages: list[str], pieces: int) -> bytes:
    """Over bytes, because BERT's form loses spaces, newlines and rare characters."""
    from tokenizers import Regex, decoders, models, pre_tokenizers, trainers
    from tokenizers import Tokenizer as Pipeline

    def pipeline(vocabulary: dict[str, int]) -> Pipeline:
        tokenizer = Pipeline(models.WordPiece(vocabulary, unk_token="<unk>", continuing_subword_prefix=_CONTINUING))
        # A longer word would become the unknown token, and matching is quadratic in a word's length.
        short_words = pre_tokenizers.Split(Regex(".{1,24}"), "isolated")
        in_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([in_bytes, short_words])
        tokenizer.decoder = decoders.Sequence([decoders.Replace(_CONTINUING, ""), decoders.ByteLevel()])
        return tokenizer

    alphabet, special = sorted(pre_tokenizers.ByteLevel.alphabet()), ["<unk>", END_TOKEN]
    # Listed beforehand, every byte can continue a word, and has an id that does not change from run to run.
    trainer = trainers.WordPieceTrainer(
        vocab_size=pieces,
        special_tokens=[*special, *(_CONTINUING + letter for letter in alphabet)],
        initial_alphabet=alphabet,
        continuing_subword_prefix=_CONTINUING,
        show_progress=False,
    )
    draft = pipeline({})
    draft.train_from_iterator(passages, trainer)
    tokenizer = pipeline(draft.get_vocab())
    tokenizer.add_special_tokens(special)
    return tokenizer.to_str().encode()
