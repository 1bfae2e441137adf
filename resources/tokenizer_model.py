"""SentencePiece models and `tokenizer.json` files behind one interface."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.resources.errors import ResourceError

CONFIG_FILE = "tokenizer_config.json"
SPACE_MARK = "▁"
"""SentencePiece's sign for a space. Real pages hold it too."""

_PROBE = " It's 12345.6 km  to Ａ e\u0301té,\r\n\n    I'LL getHTTPName(\t//x)\n中文，（𠮷）🙂\u00a0 "
"""Normalisers and splitting rules each treat some of this in their own way."""
_BYTES_PER_FAST_ENCODER = 200_000_000
"""gigatoken remembers every word that it has seen, so it is replaced now and then."""

Encode = Callable[[str], np.ndarray]


class NamedTokens(NamedTuple):
    end: str | None = None
    begin: str | None = None


class Codec(ABC):
    """The model's own library defines the ids. gigatoken, ten times faster, takes the texts on which it agrees."""

    file_name: str
    vocab_size: int
    special: dict[str, int]
    """The tokens that no text may turn into."""
    reserved: list[str]
    """The strings that gigatoken would read in its own way."""
    own_tokens = NamedTokens()
    """Those that the model's file names."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._fast: Encode | None = None
        self._bytes_left = 0

    @abstractmethod
    def token_id(self, token: str) -> int | None: ...

    @abstractmethod
    def decode(self, ids: np.ndarray) -> str: ...

    @abstractmethod
    def _encode(self, text: str) -> np.ndarray: ...

    def encode(self, texts: pl.Series, marks: Mapping[str, int]) -> Iterator[np.ndarray]:
        """Each text's ids. Text that spells a special token, or one of those that mark documents, stays text."""
        if self._bytes_left <= 0:
            self._fast, self._bytes_left = self._fast_encoder(), _BYTES_PER_FAST_ENCODER
        self._bytes_left -= int(texts.str.len_bytes().cast(pl.Int64).sum())
        encode = self._fast or self._encode
        special = {**self.special, **marks}
        for text, unusual in zip(texts, texts.str.contains_any([*self.reserved, *special]), strict=True):
            yield self._encode_as_text(text, special) if unusual else encode(text)

    def _fast_encoder(self) -> Encode | None:
        from gigatoken import Tokenizer

        load = Tokenizer.from_json if isinstance(self, JsonCodec) else Tokenizer.from_sentencepiece
        try:
            encode = load(self.content).encode
        except (ValueError, RuntimeError):  # It reads only some kinds of BPE.
            return None
        return encode if np.array_equal(encode(_PROBE), self._encode(_PROBE)) else None

    def _encode_as_text(self, text: str, special: dict[str, int]) -> np.ndarray:
        ids = self._encode(text)
        if not np.isin(ids, list(special.values())).any():
            return ids
        # The token is also an ordinary piece of this model. It cannot form across a cut after its first character.
        cuts = [0, *(found.start() + 1 for found in re.finditer("|".join(map(re.escape, special)), text))]
        return np.concatenate([self._encode(text[a:b]) for a, b in zip(cuts, [*cuts[1:], None], strict=True)])


class SentencePieceCodec(Codec):
    file_name = "tokenizer.model"

    def __init__(self, content: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__(content)
        self._processor = model = SentencePieceProcessor()
        model.load_from_serialized_proto(content)
        self.vocab_size = model.vocab_size()
        # Learned pieces have negative scores, starting at -0. The others are bytes, or were named by the model's maker.
        unscored = np.flatnonzero(~np.signbit(self.scores())).tolist()
        named = {model.id_to_piece(number): number for number in unscored if not model.is_byte(number)}
        self.special = {piece: number for piece, number in named.items() if model.is_control(number)}
        self.reserved = [SPACE_MARK, *named]
        self.own_tokens = NamedTokens(
            *(None if n < 0 else model.id_to_piece(n) for n in (model.eos_id(), model.bos_id()))
        )

    def scores(self) -> np.ndarray:
        return np.array(self._processor.get_score(list(range(self.vocab_size))))

    def learned_pieces(self) -> dict[str, int]:
        numbers = np.flatnonzero(np.signbit(self.scores())).tolist()
        return {self._processor.id_to_piece(n): n for n in numbers if not self._processor.is_unused(n)}

    @cached_property
    def is_bpe(self) -> bool:
        try:
            self._processor.nbest_encode("a", nbest_size=2)
        except RuntimeError:  # Only a unigram model ranks segmentations.
            return True
        return False

    def token_id(self, token: str) -> int | None:
        number = self._processor.piece_to_id(token)
        return None if self._processor.is_unknown(number) else number

    def decode(self, ids: np.ndarray) -> str:
        return self._processor.decode(ids.tolist())

    def _encode(self, text: str) -> np.ndarray:
        has_bytes, stand_in = self.token_id("<0x00>") is not None, " "
        if has_bytes and SPACE_MARK in text:
            # The mark would decode as a space. An unknown character of as many bytes holds its place for now.
            present, private_use = set(text), map(chr, range(0xE000, 0xF900))
            stand_in = next((each for each in private_use if each not in present and self.token_id(each) is None), " ")
            text = text.replace(SPACE_MARK, stand_in)
        ids = np.array(self._processor.encode(text), np.int32)
        if has_bytes and self.token_id(SPACE_MARK) is None:
            # A model that never saw a space spells one as the mark's bytes, which decode as the mark.
            places = self._places_of(SPACE_MARK, ids)
            ids[places[:, 0]] = self._spell(" ")
            ids = np.delete(ids, places[:, 1:].ravel())
        if stand_in != " ":
            ids[self._places_of(stand_in, ids)] = self._spell(SPACE_MARK)
        return ids

    def _places_of(self, character: str, ids: np.ndarray) -> np.ndarray:
        """A row for each time that a character of three bytes is spelled."""
        first, second, third = self._spell(character)
        found = (ids[:-2] == first) & (ids[1:-1] == second) & (ids[2:] == third)
        return np.flatnonzero(found)[:, None] + np.arange(3)

    def _spell(self, character: str) -> list[int]:
        return [self._processor.piece_to_id(f"<0x{byte:02X}>") for byte in character.encode()]


class JsonCodec(Codec):
    file_name = "tokenizer.json"

    def __init__(self, content: bytes) -> None:
        from tokenizers import Tokenizer

        super().__init__(content)
        self._tokenizer = Tokenizer.from_buffer(content)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        if getattr(self._tokenizer.model, "dropout", None):
            self._tokenizer.model.dropout = None
        self.vocab_size = max(self._tokenizer.get_vocab().values()) + 1
        added = self._tokenizer.get_added_tokens_decoder()
        self.special = {token.content: number for number, token in added.items() if token.special}
        self.reserved = [token.content for token in added.values()]

    def token_id(self, token: str) -> int | None:
        return self._tokenizer.token_to_id(token)

    def decode(self, ids: np.ndarray) -> str:
        return self._tokenizer.decode(ids.tolist(), skip_special_tokens=False)

    def _encode(self, text: str) -> np.ndarray:
        return np.array(self._tokenizer.encode(text, add_special_tokens=False).ids, np.int32)


@lru_cache(maxsize=2)
def load_codec(content: bytes, name: str = "of this home") -> Codec:
    text = content.removeprefix(b"\xef\xbb\xbf")
    try:
        return JsonCodec(text) if text.lstrip().startswith(b"{") else SentencePieceCodec(content)
    except Exception as error:  # `tokenizers` raises nothing narrower.
        message = f"The tokenizer {name} is neither a SentencePiece model nor a tokenizer.json: {error}"
        raise ResourceError(message) from None
