"""The texts that models are judged on: files that the user names, or documents held out of each source."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.records import Records
from datapipe_assets.stages.mix.pool import choose_splits
from datapipe_assets.stages.read.formats import TABLES, format_of, stem_of
from datapipe_assets.stages.read.rows import field_key, read_rows

TARGET_BYTES = 200_000
_PASSAGE_CHARACTERS, _MOST_PASSAGES = 2000, 5000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 300


class Targets(NamedTuple):
    passages: dict[str, list[str]]
    """By the target's name."""
    overall: str
    """What their mean is called."""
    held_out: frozenset[str] = frozenset()
    """The ids of documents that no model may train on."""
    unjudged: tuple[str, ...] = ()
    """The sources that have too few documents to hold one out."""


def read_targets(names: Sequence[str]) -> Targets:
    """Each is a text file, or a table as `FILE` or `FILE#FIELD,FIELD`."""
    short = [stem_of(Path(name.partition("#")[0]).name) for name in names]
    labels = short if len(set(short)) == len(short) else names
    passages = {label: _sampled(_texts(name)) for label, name in zip(labels, names, strict=True)}
    for label, name in zip(labels, names, strict=True):
        if not passages[label]:
            raise DatapipeError(f"The target {name} holds no text.")
    return Targets(passages, "all targets")


def hold_out(plan: Plan) -> Targets:
    """A tenth of each source's documents, up to a few hundred. The test split stays unseen."""
    records, passages, ids = Records(plan), {}, set[str]()
    for crawl in plan.members:
        chunks = [each for each in records.chunks if each.crawl == crawl and cross_crawl_deduplicated in each.tables]
        # Not all chunks of a large crawl, which would take long to read.
        chunks = [chunk for chunk in chunks[:: len(chunks) // _MOST_HELD_OUT + 1] if chunk.alive]
        if documents := [
            _candidates(chunk, number, plan.recipe.dataset.test_share) for number, chunk in enumerate(chunks)
        ]:
            count = min(max(round(_HELD_OUT_SHARE * sum(map(len, documents))), 1), _MOST_HELD_OUT)
            chosen = pl.concat(documents).sort("id").head(count)
            if chosen.height and sum(chunk.alive for chunk in chunks) > 1:
                ids.update(chosen["id"])
                tables = (chunks[number].read(["text"]) for number in chosen["chunk"].unique())
                passages[crawl] = _sampled(text for each in tables for text in each.join(chosen, "id", "semi")["text"])
    if not passages:
        raise DatapipeError("The corpus is too small: no document is held out to judge by. Name a --target.")
    # Another recipe may keep a copy that this one drops.
    for stage in (cross_crawl_deduplicated, deduplicated):
        copies = records.find(stage, pl.col("duplicate_of").is_in(list(ids)) & pl.col("id").is_not_null())
        ids.update(row["id"] for row in copies.values())
    return Targets(passages, "all sources", frozenset(ids), tuple(sorted({*plan.members} - {*passages})))


def _candidates(chunk: Chunk, number: int, test_share: float) -> pl.DataFrame:
    rows = chunk.read(["duplicate_of", "cross_crawl_deduplicated.split_key"])
    is_free = rows["duplicate_of"].is_null() & (choose_splits(rows["split_key"], 0, test_share) != "test")
    return rows.filter(is_free).select("id", chunk=number)


def _texts(name: str) -> Iterator[str]:
    location, _, fields = name.partition("#")
    path = Path(location).expanduser()
    if not path.is_file():
        raise DatapipeError(f"The target {location} is no file.")
    if fields or format_of(location) in TABLES:
        try:
            yield from (row.fields[field_key(fields or "text")] for row in read_rows(path, [fields or "text"]))
        except DatapipeError as error:
            raise DatapipeError(f"{error} Name the fields with a target's text as FILE#FIELD,FIELD.") from None
        return
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from iter(lambda: file.read(_PASSAGE_CHARACTERS), "")
    except UnicodeDecodeError:
        raise DatapipeError(f"The target {location} is neither UTF-8 text nor a table such as JSON Lines.") from None


def _sampled(texts: Iterable[str]) -> list[str]:
    """Passages from all over, the same whatever their order."""
    passages = (text[n : n + _PASSAGE_CHARACTERS] for text in texts for n in range(0, len(text), _PASSAGE_CHARACTERS))
    drawn = heapq.nsmallest(
        _MOST_PASSAGES, filter(str.strip, passages), key=lambda each: xxh3_64_intdigest(each.encode())
    )
    return drawn[: np.searchsorted(np.cumsum([len(each.encode()) for each in drawn]), TARGET_BYTES) + 1]
