"""Encodes documents into the bytes that a `.bin` holds."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.tokenizer_model import SPACE_MARK, Codec, SentencePieceCodec
from datapipe_assets.stages.mix.draws import id_keys, redraw
from datapipe_assets.stages.tokenize.special import Token
from datapipe_assets.stages.tokenize.subword_sampling import sampler_for

_CHECK_ONE_IN = 16
_ALWAYS_CHECKED = 4
_SCHEMA = {
    "tokens": pl.Binary,
    "token_count": pl.UInt32,
    "text_bytes": pl.UInt32,
    "checksum": pl.UInt64,
    "round_trips": pl.Boolean,
}
LONG_TEXT_BYTES, PART_BYTES = 2_000_000, 200_000
"""The libraries need up to 200 bytes of memory for each byte of a text, so a long one is encoded in parts."""
_CONTEXT, _NO_IDS = 200, np.empty(0, np.int32)
_WORD_END = re.compile(r"(?<=\w)[\s，。]")


def token_type(vocab_size: int) -> np.dtype:
    """Megatron's rule."""
    return np.dtype("<u2" if vocab_size < 65_500 else "<i4")


class Encoder:
    def __init__(self, codec: Codec, end: Token, begin: Token | None, sampling: float | None = None) -> None:
        self._codec, self._dtype, self._sampling = codec, token_type(codec.vocab_size), sampling
        self._marks = dict(filter(None, [end, begin]))
        self._head = np.array([begin.id] if begin else [], self._dtype).tobytes()
        self._tail = np.array([end.id], self._dtype).tobytes()
        if sampling:
            if not isinstance(codec, SentencePieceCodec):
                raise DatapipeError("`tokenizer.subword_sampling` needs a SentencePiece model, not a tokenizer.json.")
            self._sampler = sampler_for(codec, frozenset(self._marks))

    def encode_documents(self, documents: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
        """`documents` has `id` and `text`. A sample, and every text that tempts the tokenizer, is decoded again."""
        keys, texts = id_keys(documents["id"]), documents["text"]
        checked = (keys % _CHECK_ONE_IN == 0) | texts.str.contains_any([SPACE_MARK, *self._marks]).to_numpy()
        checked[:_ALWAYS_CHECKED] = True
        is_long = texts.str.len_bytes() > LONG_TEXT_BYTES
        whole, rows = self._codec.encode(texts.filter(~is_long), self._marks), []
        utf8s, draws = texts.cast(pl.Binary), redraw(keys, seed)
        for utf8, in_parts, check, draw in zip(utf8s, is_long, checked, draws, strict=True):
            blocks, round_trips = [self._head], True
            for part, ids, context_ids in self._parts(utf8) if in_parts else [(utf8, next(whole), _NO_IDS)]:
                if self._sampling:
                    ids = self._sampler.sample(ids, self._sampling, draw ^ np.uint64(len(blocks) << 40))
                blocks.append(ids.astype(self._dtype).tobytes())
                if check:
                    stored = np.frombuffer(blocks[-1], self._dtype)
                    round_trips &= self._codec.decode(np.append(context_ids, stored)).encode() == part
            tokens = b"".join([*blocks, self._tail])
            count, checksum = len(tokens) // self._dtype.itemsize, xxh3_64_intdigest(tokens, xxh3_64_intdigest(utf8))
            rows.append((tokens, count, len(utf8), checksum, round_trips if check else None))
        return pl.DataFrame(rows, _SCHEMA, orient="row")

    def _parts(self, utf8: bytes) -> Iterator[tuple[bytes, np.ndarray, np.ndarray]]:
        """Each part's text after some context, its own ids, and those of the context.

        The context gives it the ids that it has within the whole, as many models treat a text's start apart.
        """
        blocks = (utf8[start : start + PART_BYTES] for start in range(0, len(utf8), PART_BYTES))
        context = waiting = ""
        for block in chain(codecs.iterdecode(blocks, "utf-8"), [""]):
            waiting += block
            cut = self._cut(waiting) if block else len(waiting)
            text, waiting = waiting[:cut], waiting[cut:]
            if (found := self._continued(context, text)) is None:
                context, found = "", (next(self._codec.encode(pl.Series([text]), self._marks)), _NO_IDS)
            ids, context_ids = found
            yield (context + text).encode(), ids, context_ids
            context = (context + text)[-_CONTEXT:]

    def _cut(self, text: str) -> int:
        """A place late in the text that no token spans: the end of a word, if there is one."""
        least = len(text) * 3 // 4
        word_ends = (found.start() for found in _WORD_END.finditer(text, least, len(text) - _CONTEXT))
        for cut in chain(islice(word_ends, 20), range(least, min(least + _CONTEXT, len(text)))):
            if self._continued(text[:cut][-_CONTEXT:], text[cut : cut + _CONTEXT]):
                return cut
        return least

    def _continued(self, context: str, text: str) -> tuple[np.ndarray, np.ndarray] | None:
        """The ids of the text and of the context before it, unless a token spans both."""
        before, both = self._codec.encode(pl.Series([context, context + text]), self._marks)
        before = before if context else _NO_IDS
        return (both[len(before) :], before) if np.array_equal(both[: len(before)], before) else None
