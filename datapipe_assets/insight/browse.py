"""The records that meet a query, a page at a time."""

import re
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.insight.query import Query, matching
from datapipe_assets.insight.records import MOST_CHUNKS, Position, Records
from datapipe_assets.insight.search import shown_urls
from datapipe_assets.insight.shown import PLACEHOLDER, last_texts, redacted_texts, snippets

PAGE = 20
SEARCH_SECONDS = 0.6
_ALWAYS_SEARCHED = 30_000_000
"""Bytes of text, so that a small home is searched whole even on a busy machine."""
_SNIPPET, _BEFORE_A_WORD = 240, 60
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
            listing.following = listing.following or Position(batch[0].crawl, batch[0].name)
            break
        counted += len(batch)
        listing.totals.add(rows := matching(records, batch, query))
        later = rows.filter(_is_from(batch, start))
        listing.before += rows.height - later.height
        room = PAGE - len(listing.documents)
        for (number,), own in later.head(room).group_by("chunk", maintain_order=True):
            chunk = batch[number]
            heads = snippets(last_texts(chunk, own["row"]), _SNIPPET, records.plan.register[chunk.crawl].kind)
            listing.documents += _listed(records, batch, own, query, [[each] for each in heads])
        if later.height > room and not listing.following:
            listing.following = _position(batch, later["chunk"][room], later["row"][room])
    return listing


def _search(records: Records, query: Query, start: Position) -> Listing:
    """It stops at a page of hits, or when its time is up."""
    listing, words = Listing(), Words(query.words)
    deadline, searched = time.monotonic() + SEARCH_SECONDS, 0
    for batch in _batches(records, query):
        if _number_in(batch, start) == len(batch):
            continue
        candidates = matching(records, batch, query).filter(_is_from(batch, start))
        for (number,), rows in candidates.group_by("chunk", maintain_order=True):
            if searched > _ALWAYS_SEARCHED and time.monotonic() > deadline:
                listing.following = _position(batch, number, rows["row"][0])
                return listing
            chunk = batch[number]
            rows = rows.with_columns(text=last_texts(chunk, rows["row"]))
            searched += max(int(rows["text"].str.len_bytes().cast(pl.Int64).sum()), _ALWAYS_SEARCHED // 50)
            for some in rows.filter(words.may_be_in(pl.col("text"))).iter_slices(5 * PAGE):
                safe = redacted_texts(some["text"], records.plan.register[chunk.crawl].kind)
                hits, room = (
                    some.with_columns(text=safe).filter(words.are_in(pl.col("text"))),
                    PAGE - len(listing.documents),
                )
                listing.totals.add(shown := hits.head(room))
                listing.documents += _listed(records, batch, shown, query, list(map(words.snippet, shown["text"])))
                if hits.height > room:
                    listing.following = _position(batch, number, hits["row"][room])
                    return listing
    return listing


class Words:
    """All of them must occur, in any letter case. Quotes hold a phrase together."""

    def __init__(self, text: str) -> None:
        terms = [(phrase or word).split() for phrase, word in re.findall(r'"([^"]*)"|(\S+)', text)]
        self._terms = [each for each in terms if each] or [[text]]

    def may_be_in(self, unredacted: pl.Expr) -> pl.Expr:
        """A quick test that spares most texts the redaction."""
        terms = (each for each in self._terms if not _names_placeholder(each))
        return pl.all_horizontal(unredacted.is_not_null(), *(unredacted.str.contains(_pattern(each)) for each in terms))

    def are_in(self, redacted: pl.Expr) -> pl.Expr:
        """`email` is not found in `[EMAIL]`, where a hit would tell that the address holds that word."""
        bare = redacted.str.replace_all(PLACEHOLDER, "\0")
        texts = [redacted if _names_placeholder(each) else bare for each in self._terms]
        return pl.all_horizontal(
            text.str.contains(_pattern(each)) for text, each in zip(texts, self._terms, strict=True)
        )

    def snippet(self, text: str) -> list[str]:
        anywhere = re.compile("({})".format("|".join(r"\s+".join(map(re.escape, each)) for each in self._terms)), re.I)
        first = anywhere.search(text)
        start = max(first.start() - _BEFORE_A_WORD, 0) if first else 0
        return anywhere.split(
            "…" * bool(start) + " ".join(text[start : start + _SNIPPET].split()) + "…" * (start + _SNIPPET < len(text))
        )


def _names_placeholder(term: list[str]) -> bool:
    return re.search(PLACEHOLDER, " ".join(term)) is not None


def _pattern(term: list[str]) -> str:
    return "(?i)" + r"\s+".join(map(pl.escape_regex, term))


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
    at = records.numbers_of(chunks, rows)
    score = pl.col(query.score) if query.score else pl.lit(None)
    described = records.journeys(chunks, [*LISTED, query.score]).select(*LISTED, score=score).collect()[at]
    described = described.with_columns(shown_urls(records, chunks)["url"].gather(at), *rows["fate", "stage", "tokens"])
    for (number, row), values, snippet in zip(rows["chunk", "row"].rows(), described.to_dicts(), shown, strict=True):
        yield Listed(position=_position(chunks, number, row), snippet=snippet, **values)
