"""Encodes documents into the bytes that a `.bin` holds."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.tokenizer_model import SPACE_MARK, Codec, SentencePieceCodec
from datapipe_assets.stages.mix.draws import id_keys, redraw

_CHECK_ONE_IN = 16
_ALWAYS_CHECKED = 4
_SCHEMA = {
    "tokens": pl.Binary,
    "token_count": pl.UInt32,
    "text_bytes": pl.UInt32,
    "checksum": pl.UInt64,
    "round_trips": pl.Boolean,
}


def token_type(vocab_size: int) -> np.dtype:
    """Megatron's rule."""
    return np.dtype("<u2" if vocab_size < 65_500 else "<i4")


def encode_documents(documents: pl.DataFrame, codec: Codec, settings: Tokenizer) -> pl.DataFrame:
    """`documents` has `id` and `text`. A sample, and every text that tempts the tokenizer, is decoded again."""
    end_token, end_id = codec.end_token(settings.end_token)
    dtype, keys, texts = token_type(codec.vocab_size), id_keys(documents["id"]), documents["text"]
    checked = (keys % _CHECK_ONE_IN == 0) | texts.str.contains_any([SPACE_MARK, end_token]).to_numpy()
    checked[:_ALWAYS_CHECKED] = True
    end = np.array([end_id], dtype).tobytes()

    def encoded() -> Iterator[np.ndarray]:
        if not settings.subword_sampling:
            return codec.encode(texts, end_token)
        if not isinstance(codec, SentencePieceCodec):
            raise DatapipeError("`tokenizer.subword_sampling` needs a SentencePiece model, not a tokenizer.json.")
        seeds = (redraw(keys, settings.seed) >> np.uint64(33)).tolist()
        return (codec.sample(text, settings.subword_sampling, seed) for text, seed in zip(texts, seeds, strict=True))

    rows = []
    for text, ids, check in zip(texts, encoded(), checked, strict=True):
        tokens, utf8 = ids.astype(dtype).tobytes() + end, text.encode()
        round_trips = codec.decode(np.frombuffer(tokens, dtype)[:-1]) == text if check else None
        rows.append((tokens, len(ids) + 1, len(utf8), xxh3_64_intdigest(tokens, xxh3_64_intdigest(utf8)), round_trips))
    return pl.DataFrame(rows, _SCHEMA, orient="row")
