"""Every input record with its one fate, and ways to find records."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from datapipe_assets.assets.cross_crawl_clusters import cross_crawl_clusters
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.journeys import all_chunks, in_batches, journeys, scan_stage
from datapipe_assets.commit.plan import Plan
from datapipe_assets.text.urls import UrlList, split_url

_ORIGIN = ["id", "url", "file", "offset", "source_id", "problem", "engine", "language", "benchmark"]


class Place(NamedTuple):
    chunk: Chunk
    row: int


def ledger(plan: Plan) -> Iterator[pl.DataFrame]:
    for chunks in in_batches(all_chunks(plan)):
        crawl = pl.col("chunk").replace_strict(range(len(chunks)), [chunk.crawl for chunk in chunks])
        table = journeys(chunks, _ORIGIN).with_columns(crawl=crawl)
        yield table.select("id", "url", "fate", "stage", "duplicate_of", "crawl", *_ORIGIN[2:]).collect()


def find_by_id(chunks: Sequence[Chunk], ids: Sequence[str]) -> list[Place]:
    return _places(chunks, ["id"], pl.col("id").is_in(ids))


def find_by_name(chunks: Sequence[Chunk], name: str) -> list[Place]:
    """By id, by the id that a row had in its source, or by URL."""
    is_named = (pl.col("id") == name.lower()) | (pl.col("source_id") == name) | (pl.col("url") == name)
    return _places(chunks, ["id", "source_id", "url"], is_named) or find_by_url(
        chunks, [f"https://{name.split('://')[-1]}"]
    )


def find_by_url(chunks: Sequence[Chunk], targets: Sequence[str]) -> list[Place]:
    """A bare domain stands for all its pages and subdomains."""
    listed, url = UrlList(targets, below=False), pl.col("url")
    hosts = [split_url(target)[0] for target in targets]
    # A cheap test that lets through all that could match, so that few URLs are parsed in Python.
    may_match = url.str.contains_any(hosts, ascii_case_insensitive=True) | (url.str.len_bytes() > url.str.len_chars())
    return [
        Place(batch[chunk], row)
        for batch in in_batches(chunks)
        for row, found, chunk in scan_stage(batch, extracted, ["url"]).filter(may_match).collect().iter_rows()
        if found in listed
    ]


def matches_of(chunks: Sequence[Chunk], ids: Sequence[str]) -> list[Place]:
    """The documents that are duplicates of one of these."""
    stages = [stage for stage in chunks[0].plan.stages if "duplicate_of" in stage.columns] if chunks else []
    return [
        Place(batch[chunk], row)
        for batch in in_batches(chunks)
        for stage in stages
        for row, _, chunk in scan_stage(batch, stage, ["duplicate_of"])
        .filter(pl.col("duplicate_of").is_in(ids))
        .collect()
        .iter_rows()
    ]


def mates_of(chunks: Sequence[Chunk], places: Sequence[Place]) -> list[Place]:
    """The members of these documents' clusters across crawls, which may all be kept and so be nobody's duplicate."""
    plan, by_name = places[0].chunk.plan, {(chunk.crawl, chunk.name): chunk for chunk in chunks}
    tables = [
        plan.files.scan(file).with_columns(crawl=pl.lit(name.split("/")[1]))
        for manifest in plan.manifests(cross_crawl_clusters)
        for name, file in manifest.files.items()
    ]
    if not tables:
        return []
    members, place = pl.concat(tables).filter(pl.col("survivor") != ""), ["crawl", "chunk", "row"]
    given = pl.LazyFrame([(chunk.crawl, chunk.name, row) for chunk, row in places], place, orient="row")
    clusters = members.join(given.cast({"row": pl.UInt32}), place, "semi")
    mates = members.join(clusters, "survivor", "semi").select(place).collect()
    return [Place(by_name[crawl, chunk], row) for crawl, chunk, row in mates.iter_rows()]


def describe(places: Sequence[Place], columns: Sequence[str]) -> list[dict]:
    """The journeys of these documents, in their order, each with its `crawl`."""
    chunks = list({id(place.chunk): place.chunk for place in places}.values())
    numbers = {id(chunk): number for number, chunk in enumerate(chunks)}
    if not places:
        return []
    wanted = [(numbers[id(chunk)], row, chunk.crawl) for chunk, row in places]
    rows = pl.LazyFrame(wanted, {"chunk": pl.UInt32, "row": pl.UInt32, "crawl": pl.String}, orient="row")
    return rows.join(journeys(chunks, columns), ["chunk", "row"], maintain_order="left").collect().to_dicts()


def _places(chunks: Sequence[Chunk], columns: Sequence[str], is_wanted: pl.Expr) -> list[Place]:
    return [
        Place(batch[chunk], row)
        for batch in in_batches(chunks)
        for chunk, row in scan_stage(batch, extracted, columns)
        .filter(is_wanted)
        .select("chunk", "row")
        .collect()
        .iter_rows()
    ]
