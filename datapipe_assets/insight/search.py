"""Ways to find records."""

from collections.abc import Sequence

import polars as pl

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.stages.scrub import redact_urls
from datapipe_assets.text.urls import UrlList, host_of, split_url


def find_by_id(records: Records, ids: Sequence[str]) -> list[Place]:
    return list(records.find(extracted, pl.col("id").is_in(ids))) if ids else []


def find_by_name(records: Records, name: str) -> list[Place]:
    """By id, by the id that a row had in its source, or by URL."""
    is_named = (pl.col("id") == name.lower()) | (pl.col("source_id") == name) | (pl.col("url") == name)
    if found := list(records.find(extracted, is_named)):
        return found
    target = f"https://{name.split('://')[-1]}"
    on_host = records.find(extracted, may_be_listed([target]))
    urls = pl.Series([row["url"] for row in on_host.values()], dtype=pl.String)
    return [place for place, is_it in zip(on_host, are_listed(urls, [target]), strict=True) if is_it]


def shown_urls(records: Records, chunks: Sequence[Chunk]) -> pl.DataFrame:
    """Each record's redacted `url`, and its `host`. A search that looks only here cannot confirm a detail."""

    def compute() -> pl.DataFrame:
        urls = redact_urls(records.stored(chunks, extracted, ["url"])["url"])
        return urls.to_frame("url").with_columns(host=host_of(pl.col("url")))

    return records.remembered("shown_urls", chunks, compute)


def may_be_listed(targets: Sequence[str]) -> pl.Expr:
    """A cheap test that lets through every `url` that could match, so that few are parsed in Python."""
    url, hosts = pl.col("url"), [split_url(target)[0] for target in targets]
    return url.str.contains_any(hosts, ascii_case_insensitive=True) | (url.str.len_bytes() > url.str.len_chars())


def are_listed(urls: pl.Series, targets: Sequence[str]) -> list[bool]:
    """A bare domain stands for all its pages and subdomains. A URL may be spelled as it is shown, redacted."""
    listed = UrlList(targets, below=False)
    return [url in listed or shown in listed for url, shown in zip(urls, redact_urls(urls), strict=True)]


def matches_of(records: Records, ids: Sequence[str]) -> list[Place]:
    """The documents that are duplicates of one of these."""
    is_copy = pl.col("duplicate_of").is_in(ids)
    return list(
        dict.fromkeys(place for stage in records.providers("duplicate_of") for place in records.find(stage, is_copy))
    )


def with_whole_clusters(records: Records, ids: pl.Series) -> pl.Series:
    """These ids, and all that duplicates of duplicates connect with them."""
    ids = ids.unique()
    while True:
        is_linked = pl.any_horizontal(pl.all().is_in(ids.implode()))
        links = (column for batch in records.batches() for column in _links(records, batch).filter(is_linked))
        known, ids = len(ids), pl.concat([ids, *links]).drop_nulls().unique()
        if len(ids) == known:
            return ids


def _links(records: Records, chunks: Sequence[Chunk]) -> pl.DataFrame:
    """Each record's id, and those by which it names its survivors."""
    columns = [(extracted, "id"), (cross_crawl_deduplicated, "cluster")]
    columns += [(stage, "duplicate_of") for stage in records.providers("duplicate_of")]
    return pl.DataFrame({f"{stage}.{name}": records.stored(chunks, stage, [name])[name] for stage, name in columns})
