"""Trains the four kinds of tokenizer. Each gives back any text exactly, and the same model from the same sample."""

import io

import numpy as np

from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.stages.tokenize.bpe import FIXED_PIECES, train_bpe
from datapipe_assets.stages.tokenize.characters import by_frequency, code_points, count_characters
from datapipe_assets.stages.tokenize.sample import BYTES_PER_PIECE

BEGIN_TOKEN, END_TOKEN = "<s>", "</s>"
_MOST_PIECES = 128_000
_CONTINUING = "▁"
"""WordPiece's usual ## occurs in text. This mark cannot, once text is spelled in the byte-level alphabet."""


def train_tokenizer(passages: list[str], settings: Tokenizer) -> bytes:
    passages = sorted(passages)
    characters = _common_characters(passages, settings.character_coverage)
    merges = max(sum(len(passage.encode()) for passage in passages) // BYTES_PER_PIECE, 1000)
    pieces = settings.vocab_size or min(len(FIXED_PIECES) + len(characters) + merges, _MOST_PIECES)
    if settings.type in ("byte_bpe", "wordpiece"):
        special = [END_TOKEN, BEGIN_TOKEN] if settings.begin_token else [END_TOKEN]
        return (_train_byte_bpe if settings.type == "byte_bpe" else _train_wordpiece)(passages, pieces, special)
    # The characters alone must not fill the vocabulary, so the rarest are left to the bytes.
    room = (pieces - len(FIXED_PIECES)) * 4 // 5
    if len(characters) > room:
        passages = _blank_all_but(characters[:room], passages)
    # SentencePiece keeps U+2585 as its mark for unknown characters.
    passages = [passage.replace("▅", "\t") for passage in passages]
    return (train_bpe if settings.type == "bpe" else train_by_library)(passages, pieces, settings.character_coverage)


def _common_characters(passages: list[str], coverage: float) -> np.ndarray:
    """The code points that make up this share of the text, the most frequent first."""
    counts = count_characters(passages)
    ordered = by_frequency(counts)
    return ordered[: np.searchsorted(np.cumsum(counts[ordered]), coverage * counts.sum()) + 1]


def _blank_all_but(characters: np.ndarray, passages: list[str]) -> list[str]:
    """Other characters become tabs, which no piece of letters holds or spans."""
    table = np.full(0x110000, ord("\t"), np.uint32)
    table[characters] = characters
    return [table[each].tobytes().decode("utf-32-le") for each in code_points(passages, at_once=1)]


def train_by_library(passages: list[str], pieces: int, coverage: float, model_type: str = "unigram") -> bytes:
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(passages),
        model_writer=model,
        model_type=model_type,
        vocab_size=pieces,
        hard_vocab_limit=False,
        character_coverage=coverage,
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


def _train_byte_bpe(passages: list[str], pieces: int, special: list[str]) -> bytes:
    from tokenizers import Tokenizer as Pipeline
    from tokenizers import decoders, models, pre_tokenizers, trainers

    tokenizer = Pipeline(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=pieces, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(passages, trainer)
    return tokenizer.to_str().encode()


def _train_wordpiece(passages: list[str], pieces: int, special: list[str]) -> bytes:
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

    alphabet, special = sorted(pre_tokenizers.ByteLevel.alphabet()), ["<unk>", *special]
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
