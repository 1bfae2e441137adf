"""Which shard each copy of a document lies in. Every copy gets a random key, and a shard is one range of keys."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.loader.index import SPLITS
from datapipe_assets.stages.mix.draws import redraw, uniform

_MOST_SHARDS = 32_000
"""Megatron blends fewer than 32,767 prefixes."""
_USUAL_TOKENS, USUAL_MOST_SHARDS = 100_000_000, 256
"""Each prefix costs Megatron file descriptors, memory maps and time to build its blend."""
_LEAST_SEQUENCES = 512
"""In a shard that is packed by best fit, whose last sequence is partly padding."""


class Section(NamedTuple):
    """What is shuffled together: one phase of training, or a held-out split."""

    split: str
    phase: str | None
    sequence_length: int | None
    tokens: int

    def shards(self, shard_tokens: int | None) -> int:
        size, most = (shard_tokens, _MOST_SHARDS) if shard_tokens else (_USUAL_TOKENS, USUAL_MOST_SHARDS)
        return min(-(-self.tokens // max(size, _LEAST_SEQUENCES * (self.sequence_length or 0))), most)


class ShardLayout:
    """Numbers the shards through all sections, which are in order of split and phase."""

    def __init__(self, sections: Sequence[Section], shard_tokens: int | None) -> None:
        self._sections = [section for section in sections if section.tokens]
        self._counts = np.array([section.shards(shard_tokens) for section in self._sections], np.int64)
        self._firsts = [0, *accumulate(self._counts.tolist())]

    def section(self, shard: int) -> Section:
        return self._sections[bisect_right(self._firsts, shard) - 1]

    def prefix(self, shard: int, version: str) -> str:
        """Megatron caches its indexes by path alone, so a file carries its version wherever it is copied."""
        split = self.section(shard).split
        first = next(first for first, each in zip(self._firsts, self._sections, strict=False) if each.split == split)
        return f"{split}-{shard - first:05d}-{version}"

    def place(self, documents: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The first copies, the second copies and so on, each with its `copy`, `key` and `shard`.

        `documents` has `split`, `copies`, `phases` and `draw`.
        """
        numbers = {f"{each.split}/{each.phase or ''}": number for number, each in enumerate(self._sections)}
        copy = 0
        while (documents := documents.filter(documents["copies"] > copy)).height:
            phase = pl.when(pl.col("split") == SPLITS[0]).then(pl.col("phases").list.get(copy)).fill_null("")
            sections = documents.select((pl.col("split") + "/" + phase).replace_strict(numbers)).to_series().to_numpy()
            keys = redraw(documents["draw"].to_numpy(), copy)
            shards = np.take(self._firsts, sections) + (uniform(keys) * self._counts[sections]).astype(np.int64)
            yield documents.with_columns(copy=pl.lit(copy, pl.UInt32), key=keys, shard=shards)
            copy += 1
