"""The report's figures that no manifest holds, counted from the narrow tables."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.fates import KEPT
from datapipe_assets.insight.query import NONE
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.search import shown_urls
from datapipe_assets.insight.shown import redacted, with_text

SOME, MOST = 0.1, 0.5
"""The shares of a text from which it holds some code, formulas or tables, and from which it is mostly those."""
_STRUCTURES = {"code_share": "Code", "math_share": "Formulas", "table_share": "Tables"}
_LEAST_SIZES = (2, 3, 5, 10, 100, 1_000)
_HOSTS, _CLUSTERS, _SAMPLES, _SORTS_OF_KEPT = 15, 10, 3, 6
_COLUMNS = ("id", "language", "topic", "format", "token_count", "characters", "duplicate_of", *_STRUCTURES)


class Tally(BaseModel):
    name: str
    documents: int
    tokens: int
    """With each document once."""


class Structure(BaseModel):
    name: str
    signal: str
    share_of_text: float
    with_some: int
    with_most: int


class SizeBand(BaseModel):
    """The documents in clusters of some sizes."""

    least: int
    below: int | None
    documents: int
    left: int


class Cluster(BaseModel):
    survivor: str
    url: str | None
    copies: int


class Sample(BaseModel):
    id: str
    url: str | None
    text: str


class Census(BaseModel):
    share_read: float
    """Below 1, the figures are scaled up from an even sample of chunks."""
    tokens: int | None
    """Of the kept documents, each once. None unless they are all tokenized."""
    languages: list[Tally]
    topics: list[Tally]
    formats: list[Tally]
    hosts: list[Tally]
    """The largest few."""
    host_count: int
    structures: list[Structure]
    cluster_sizes: list[SizeBand]
    largest_clusters: list[Cluster]
    samples: dict[str, list[Sample]]
    """By fate."""


class _Sums(NamedTuple):
    """Of some chunks, so that memory does not grow with the documents."""

    kept: pl.DataFrame
    """By language, topic and format."""
    hosts: pl.DataFrame
    sizes: pl.DataFrame
    copies: pl.DataFrame
    firsts: pl.DataFrame
    """The first few documents of each fate, and the first kept ones of each crawl and language."""


def take_census(records: Records, record_count: int) -> Census:
    batches = list(records.batches(of=records.spread())) or [[]]
    parts = (_sums(records, batch, number) for number, batch in enumerate(batches))
    sums = _Sums(*map(pl.concat, zip(*parts, strict=True)))
    scale = record_count / int(sums.sizes["documents"].sum() or 1) or 1
    kept, hosts = sums.kept, _totals(sums.hosts.drop_nulls("host"), "host", scale)
    return Census(
        share_read=1 / scale,
        tokens=None if kept["untokenized"].sum() else round(float(kept["tokens"].sum()) * scale),
        languages=_tallies(_totals(kept, "language", scale)),
        topics=_tallies(_totals(kept, "topic", scale)) if kept["topic"].count() else [],
        formats=_tallies(_totals(kept, "format", scale)) if kept["format"].count() else [],
        hosts=_tallies(hosts.head(_HOSTS)),
        host_count=hosts.height,
        structures=[_structure(kept, signal, scale) for signal in _STRUCTURES if kept[f"known {signal}"].sum()],
        cluster_sizes=_size_bands(sums.sizes, scale),
        largest_clusters=_largest_clusters(records, batches, _totals(sums.copies, "duplicate_of", scale)),
        samples=_samples(records, batches, sums.firsts),
    )


def _sums(records: Records, chunks: Sequence[Chunk], number: int) -> _Sums:
    sizes, fates = records.stored(chunks, deduplicated, ["cluster_size", "fate"])
    table = records.journeys(chunks, _COLUMNS).cast(dict.fromkeys(["language", "topic", "format"], pl.String))
    table = table.with_columns(sizes, shown_urls(records, chunks)["host"], is_left=fates == KEPT, batch=number)
    kept, tokens = table.filter(fate=KEPT), pl.col("token_count").cast(pl.Int64)
    tally = {"documents": pl.len().cast(pl.Int64), "tokens": tokens.sum()}
    structures = {"characters": pl.sum("characters"), "untokenized": tokens.null_count()}
    for signal in _STRUCTURES:
        share = pl.col(signal).cast(pl.Float64)
        structures[signal], structures[f"known {signal}"] = (share * pl.col("characters")).round().sum(), share.count()
        structures[f"some {signal}"], structures[f"most {signal}"] = (share >= SOME).sum(), (share >= MOST).sum()
    sums = [
        kept.group_by("language", "topic", "format").agg(**tally, **structures),
        kept.group_by("host").agg(**tally),
        table.group_by("cluster_size").agg(**tally, left=pl.sum("is_left")),
        table.drop_nulls("duplicate_of").group_by("duplicate_of").agg(**tally),
        _firsts(table.select("batch", "chunk", "row", "id", "fate", "crawl", "language")),
    ]
    return _Sums(*pl.collect_all(sums))


def _firsts(table: pl.LazyFrame) -> pl.LazyFrame:
    kept = table.filter(fate=KEPT).group_by("fate", "crawl", "language", maintain_order=True).head(_SAMPLES)
    dropped = table.filter(pl.col("fate") != KEPT).group_by("fate", maintain_order=True).head(_SAMPLES)
    return pl.concat([kept.head(_SAMPLES * _SORTS_OF_KEPT), dropped], how="diagonal")


def _totals(sums: pl.DataFrame, column: str, scale: float) -> pl.DataFrame:
    """`name`, `documents` and `tokens`, the most documents first."""
    scaled = (pl.sum("documents", "tokens") * scale).round().cast(pl.Int64)
    totals = sums.group_by(name=pl.col(column).fill_null(NONE)).agg(scaled)
    return totals.sort("documents", "name", descending=[True, False])


def _tallies(totals: pl.DataFrame) -> list[Tally]:
    return [Tally(**row) for row in totals.to_dicts()]


def _structure(kept: pl.DataFrame, signal: str, scale: float) -> Structure:
    return Structure(
        name=_STRUCTURES[signal],
        signal=signal,
        share_of_text=float(kept[signal].sum()) / float(kept["characters"].sum() or 1),
        with_some=round(float(kept[f"some {signal}"].sum()) * scale),
        with_most=round(float(kept[f"most {signal}"].sum()) * scale),
    )


def _size_bands(sizes: pl.DataFrame, scale: float) -> list[SizeBand]:
    bands, size = [], pl.col("cluster_size")
    for least, below in zip(_LEAST_SIZES, [*_LEAST_SIZES[1:], None], strict=True):
        if (rows := sizes.filter(size >= least, size < below if below else True)).height:
            documents, left = (round(float(rows[name].sum()) * scale) for name in ("documents", "left"))
            bands.append(SizeBand(least=least, below=below, documents=documents, left=left))
    return bands


def _largest_clusters(records: Records, batches: Sequence[Sequence[Chunk]], copies: pl.DataFrame) -> list[Cluster]:
    if (largest := copies.head(_CLUSTERS)).is_empty():
        return []
    is_one = pl.col("id").is_in(largest["name"].implode())
    tables = (records.journeys(each, ["id", "url", "duplicate_of"]).filter(is_one).collect() for each in batches)
    # Records with the same content share an id. The survivor is the one that is no duplicate.
    namesakes = pl.concat(tables).sort(pl.col("duplicate_of").is_null(), maintain_order=True)
    urls = dict(redacted(namesakes.select("id", "url")).rows())
    return [Cluster(survivor=id, url=urls.get(id), copies=count) for id, count in largest["name", "documents"].rows()]


def _samples(records: Records, batches: Sequence[Sequence[Chunk]], firsts: pl.DataFrame) -> dict[str, list[Sample]]:
    """The first ones, so that few tables of text are opened."""
    picked, samples = _firsts(firsts.lazy()).collect(), dict[str, list[Sample]]()
    for (batch, number), rows in picked.group_by("batch", "chunk", maintain_order=True):
        chunk = batches[batch][number]
        for row in with_text(chunk, rows, records.plan.register[chunk.crawl].kind, 400).to_dicts():
            samples.setdefault(row["fate"], []).append(Sample.model_validate(row))
    return dict(sorted(samples.items(), key=lambda item: (item[0] != KEPT, item[0])))
