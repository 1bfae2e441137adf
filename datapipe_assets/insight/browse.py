"""The records that meet a query, a page at a time."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

import polars as pl

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.insight.query import Query, matching
from datapipe_assets.insight.records import MOST_CHUNKS, Position, Records
from datapipe_assets.insight.shown import last_texts, redacted, redacted_texts, snippets
from datapipe_assets.insight.words import SNIPPET, Words

PAGE = 20
SEARCH_SECONDS = 0.6
_STEPS_ALWAYS_TAKEN = 20
"""Each reads a chunk or redacts some texts. So a small home is searched whole, even on a busy machine."""
_REDACTED_AT_ONCE = 100
LISTED = ("id", "language", "topic", "format", "quality")


@dataclass(frozen=True)
class Listed:
    position: Position
    id: str
    url: str | None
    fate: str
    stage: str
    tokens: int | None
    language: str | None
    topic: str | None
    format: str | None
    quality: float | None
    score: float | None
    """The one that the query names."""
    snippet: list[str]
    """Every second item is one of the query's words."""


@dataclass
class Totals:
    documents: int = 0
    tokenized: int = 0
    tokens: int = 0
    packed_tokens: int = 0
    edits: int = 0

    def add(self, rows: pl.DataFrame) -> None:
        self.documents += rows.height
        self.tokenized += rows["tokens"].count()
        for name in ("tokens", "packed_tokens", "edits"):
            setattr(self, name, getattr(self, name) + int(rows[name].sum()))


@dataclass
class Listing:
    documents: list[Listed] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals)
    """For a search by words, of this page alone."""
    is_counted_whole: bool = True
    before: int = 0
    """Of the documents counted, those before this page."""
    following: Position | None = None
    """Where to go on, unless all records have been looked at."""
    share_seen: float = 1


def browse(records: Records, query: Query, start: Position) -> Listing:
    listing = (_search if query.words else _list)(records, query, start)
    if listing.following:
        listing.share_seen = _number_in(records.chunks, listing.following) / len(records.chunks)
    return listing


def _list(records: Records, query: Query, start: Position) -> Listing:
    listing, batches = Listing(), _batches(records, query)
    if sum(map(len, batches)) > MOST_CHUNKS:
        batches = [batch for batch in batches if _number_in(batch, start) < len(batch)]
        listing.is_counted_whole = False
    counted = 0
    for batch in batches:
        if counted >= MOST_CHUNKS:
            listing.following = listing.following or _position(batch, 0, 0)
            break
        counted += len(batch)
        listing.totals.add(rows := matching(records, batch, query))
        later, room = rows.filter(_is_from(batch, start)), PAGE - len(listing.documents)
        listing.before += rows.height - later.height
        if (shown := later.head(room)).height:
            heads = _heads(records, batch, shown)
            listing.documents += _listed(records, batch, shown, query, [[each] for each in heads])
        if later.height > room and not listing.following:
            listing.following = _position(batch, later["chunk"][room], later["row"][room])
    return listing


def _heads(records: Records, chunks: Sequence[Chunk], rows: pl.DataFrame) -> Iterator[str]:
    """Redacting many texts at once costs little more than redacting one."""
    by_chunk = [(chunks[number], own["row"]) for (number,), own in rows.group_by("chunk", maintain_order=True)]
    for kind, own in groupby(by_chunk, lambda each: records.plan.register[each[0].crawl].kind):
        yield from snippets(pl.concat(last_texts(*each) for each in own), SNIPPET, kind)


def _search(records: Records, query: Query, start: Position) -> Listing:
    """It stops at a page of hits, or when its time is up."""
    listing, words = Listing(), Words(query.words)
    deadline, steps = time.monotonic() + SEARCH_SECONDS, 0
    for batch, hits, following in _hits(records, query, words, start):
        room, steps = PAGE - len(listing.documents), steps + 1
        if (shown := hits.head(room)).height:
            listing.totals.add(shown)
            listing.documents += _listed(records, batch, shown, query, list(map(words.snippet, shown["text"])))
        if hits.height > room:
            listing.following = _position(batch, hits["chunk"][room], hits["row"][room])
            break
        if steps > _STEPS_ALWAYS_TAKEN and time.monotonic() > deadline:
            listing.following = following
            break
    return listing


def _hits(
    records: Records, query: Query, words: Words, start: Position
) -> Iterator[tuple[Sequence[Chunk], pl.DataFrame, Position | None]]:
    """In small steps, each with its batch, any hits with their redacted `text`, and where the next step begins."""
    batches = [batch for batch in _batches(records, query) if _number_in(batch, start) < len(batch)]
    for batch, next_batch in zip_longest(batches, batches[1:]):
        candidates = matching(records, batch, query).filter(_is_from(batch, start))
        by_chunk = candidates.partition_by("chunk")
        starts = [_position(batch, *each["chunk", "row"].row(0)) for each in by_chunk[1:]]
        ends = [*starts, _position(next_batch, 0, 0) if next_batch else None]
        if not by_chunk:
            yield batch, candidates, ends[0]
        for rows, end in zip(by_chunk, ends, strict=False):
            chunk = batch[number := rows["chunk"][0]]
            likely = rows.with_columns(text=last_texts(chunk, rows["row"])).filter(words.may_be_in(pl.col("text")))
            while likely.height:
                some, likely = likely[:_REDACTED_AT_ONCE], likely[_REDACTED_AT_ONCE:]
                safe = some.with_columns(text=redacted_texts(some["text"], records.plan.register[chunk.crawl].kind))
                following = _position(batch, number, likely["row"][0]) if likely.height else end
                yield batch, safe.filter(words.are_in(pl.col("text"))), following
            yield batch, likely, end


def _batches(records: Records, query: Query) -> list[Sequence[Chunk]]:
    return [batch for batch in records.batches() if any(query.crawl in ("", chunk.crawl) for chunk in batch)]


def _number_in(chunks: Sequence[Chunk], position: Position) -> int:
    """That of the first chunk which does not lie before it."""
    return bisect_left(chunks, position[:2], key=lambda chunk: (chunk.crawl, chunk.name))


def _is_from(chunks: Sequence[Chunk], start: Position) -> pl.Expr:
    number = _number_in(chunks, start)
    row = start.row if number < len(chunks) and _position(chunks, number, start.row) == start else 0
    return (pl.col("chunk") > number) | ((pl.col("chunk") == number) & (pl.col("row") >= row))


def _position(chunks: Sequence[Chunk], number: int, row: int) -> Position:
    return Position(chunks[number].crawl, chunks[number].name, row)


def _listed(
    records: Records, chunks: Sequence[Chunk], rows: pl.DataFrame, query: Query, shown: list[list[str]]
) -> Iterator[Listed]:
    score = pl.col(query.score) if query.score else pl.lit(None)
    columns = records.journeys(chunks, [*LISTED, "url", query.score]).select(*LISTED, "url", score=score).collect()
    described = redacted(columns[records.numbers_of(chunks, rows)]).hstack(rows["fate", "stage", "tokens"])
    for (number, row), values, snippet in zip(rows["chunk", "row"].rows(), described.to_dicts(), shown, strict=True):
        yield Listed(position=_position(chunks, number, row), snippet=snippet, **values)
