"""Every input record with its one fate, and ways to find records."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from datapipe_assets.assets.cross_crawl_clusters import cross_crawl_clusters
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.journeys import all_chunks, in_batches, journeys, scan_stage
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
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
    return list(_find(chunks, extracted, pl.col("id").is_in(ids))) if ids else []


def find_by_name(chunks: Sequence[Chunk], name: str) -> list[Place]:
    """By id, by the id that a row had in its source, or by URL."""
    is_named = (pl.col("id") == name.lower()) | (pl.col("source_id") == name) | (pl.col("url") == name)
    return list(_find(chunks, extracted, is_named)) or find_by_url(chunks, [f"https://{name.split('://')[-1]}"])


def find_by_url(chunks: Sequence[Chunk], targets: Sequence[str]) -> list[Place]:
    """A bare domain stands for all its pages and subdomains."""
    listed, url = UrlList(targets, below=False), pl.col("url")
    hosts = [split_url(target)[0] for target in targets]
    # A cheap test that lets through all that could match, so that few URLs are parsed in Python.
    may_match = url.str.contains_any(hosts, ascii_case_insensitive=True) | (url.str.len_bytes() > url.str.len_chars())
    return [place for place, row in _find(chunks, extracted, may_match).items() if row["url"] in listed]


def matches_of(chunks: Sequence[Chunk], ids: Sequence[str]) -> list[Place]:
    """The documents that are duplicates of one of these."""
    stages = [stage for stage in chunks[0].plan.stages if "duplicate_of" in stage.columns]
    found = (place for stage in stages for place in _find(chunks, stage, pl.col("duplicate_of").is_in(ids)))
    return list(dict.fromkeys(found))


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
    if not places:
        return []
    chunks = list(dict.fromkeys(place.chunk for place in places))
    numbers = {chunk: number for number, chunk in enumerate(chunks)}
    wanted = [(numbers[chunk], row, chunk.crawl) for chunk, row in places]
    rows = pl.LazyFrame(wanted, {"chunk": pl.UInt32, "row": pl.UInt32, "crawl": pl.String}, orient="row")
    return rows.join(journeys(chunks, columns), ["chunk", "row"], maintain_order="left").collect().to_dicts()


def _find(chunks: Sequence[Chunk], stage: Stage, is_wanted: pl.Expr) -> dict[Place, dict]:
    """The rows of a stage that meet a condition, each with the columns that it names."""
    columns = list(dict.fromkeys(is_wanted.meta.root_names()))
    return {
        Place(batch[row["chunk"]], row["row"]): row
        for batch in in_batches(chunks)
        for row in scan_stage(batch, stage, columns).filter(is_wanted).collect().to_dicts()
    }
