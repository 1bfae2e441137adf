"""One split of a packed dataset, as documents and as one run of tokens."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from datapipe_assets.loader.index import CHUNKS_FILE, Shard, map_tokens, open_shard, read_description

# Each memory map holds a file descriptor, of which a process often has only 1,024.
_OPEN_BINS = 400
_OPEN_SHARDS = 32


class Document(NamedTuple):
    id: str
    """As in `datapipe export` and `datapipe explain`."""
    source: str
    group: str
    tokens: np.ndarray
    """With the end token. Read-only."""


class Phase(NamedTuple):
    name: str | None
    """None in a dataset without phases, and in a held-out split."""
    start: int
    token_count: int
    sequence_length: int | None
    """What it was packed for. None if its documents lie end to end."""


class PackedDataset:
    """Memory-mapped, so that opening costs the same for any size. A repeated document is there once for each copy.

    It holds all phases in their order, or only the one named. The held-out splits are the same for every phase.
    """

    def __init__(self, folder: str | Path, split: str = "train", phase: str | None = None) -> None:
        if "://" in str(folder):
            raise ValueError(f"{folder} cannot be memory-mapped. Copy or mount it, and give the local folder.")
        self.folder, self.split, self._phase = Path(folder).absolute(), split, phase
        description = read_description(folder)
        shards = _chosen(description["shards"], split, phase, folder)
        sizes = [shard["tokens"] + shard["padding"] for shard in shards]
        self.vocab_size: int = description["tokenizer"]["vocab_size"]
        self.end_token_id: int = description["tokenizer"]["end_token_id"]
        self.token_count: int = sum(sizes)
        """With any padding."""
        self._groups = [group["group"] for group in description["groups"]]
        self._sources = np.load(self.folder / CHUNKS_FILE, mmap_mode="r")["crawl"]
        self._document_starts = [0, *accumulate(shard["documents"] for shard in shards)]
        self._token_starts = [0, *accumulate(sizes)]
        self.phases: list[Phase] = []
        for name, own in groupby(range(len(shards)), lambda number: shards[number]["phase"]):
            first, *others = own
            count = sum(sizes[number] for number in [first, *others])
            self.phases.append(Phase(name, self._token_starts[first], count, shards[first]["sequence_length"]))
        prefixes, dtype = [self.folder / shard["prefix"] for shard in shards], np.dtype(description["dtype"])

        @lru_cache(_OPEN_SHARDS)
        def shard(number: int) -> Shard:
            return open_shard(prefixes[number])

        @lru_cache(_OPEN_BINS)
        def tokens(number: int) -> np.ndarray:
            return map_tokens(prefixes[number], dtype, sizes[number])

        self._shard, self._tokens = shard, tokens

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process maps the files anew, instead of being sent their content."""
        return type(self), (self.folder, self.split, self._phase)

    def __len__(self) -> int:
        return self._document_starts[-1]

    def __getitem__(self, number: int) -> Document:
        number = range(len(self))[number]
        place = bisect_right(self._document_starts, number) - 1
        shard, within = self._shard(place), number - self._document_starts[place]
        row = shard.documents[within]
        source, group = str(self._sources[row["chunk"]]), self._groups[row["group"]]
        return Document(row["id"].decode(), source, group, shard.document_tokens(within))

    def tokens(self, start: int, count: int) -> np.ndarray:
        """A stretch of the split's tokens, through documents and shards."""
        if not 0 <= start < start + count <= self.token_count:
            raise IndexError(f"Tokens {start:,} to {start + count:,} are not among the split's {self.token_count:,}.")
        place = bisect_right(self._token_starts, start) - 1
        offset = start - self._token_starts[place]
        found = self._tokens(place)[offset : offset + count]
        while len(found) < count:
            place += 1
            found = np.concatenate([found, self._tokens(place)[: count - len(found)]])
        return found


def _chosen(shards: list[dict[str, Any]], split: str, phase: str | None, folder: str | Path) -> list[dict[str, Any]]:
    phases = dict.fromkeys(shard["phase"] for shard in shards if shard["phase"])
    if phase is not None and phase not in phases:
        raise ValueError(f"{folder} has no phase {phase!r}. Its phases: {', '.join(phases) or 'none'}.")
    chosen = [each for each in shards if each["split"] == split and (not phase or each["phase"] in (None, phase))]
    if not chosen:
        present = ", ".join(dict.fromkeys(shard["split"] for shard in shards)) or "none"
        raise ValueError(f"{folder} has no documents in the split {split!r}. Its splits: {present}.")
    return chosen
