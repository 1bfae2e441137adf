"""A takedown is requested, then resolved into documents, then applied by an ordinary run, and then purged.

The store records each step, so whatever works on the home next carries an interrupted takedown on.
"""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.support.takedowns import FOLDER, Removed, Takedown, load_takedown
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.insight.search import are_listed, find_by_id, may_be_listed, with_whole_clusters
from datapipe_assets.maintenance.garbage import RETIRED, is_extracted_table, scan_extracted
from datapipe_assets.resources.errors import InputMissing
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.stages.dedup.signatures import minhashes_of
from datapipe_assets.stages.ingest import extract_records
from datapipe_assets.stages.read.parts import read_part
from datapipe_assets.stages.screen import BLOCKED, NOT_ALLOWED, text_mark
from datapipe_assets.stages.scrub import redact_urls
from datapipe_assets.text.urls import split_url

REQUESTS = "takedown_requests"

_ORIGIN = ["id", "url", "file", "offset"]


def new_takedown(targets: Sequence[str], remove_versions: bool = False) -> Takedown:
    for target in targets:
        host, path = split_url(target)
        if not host or " " in host or not (path or "." in host or "://" in target):
            raise DatapipeError(f"{target!r} is no URL or domain, such as example.com or https://example.com/page.")
    return Takedown(time=datetime.now(UTC), targets=tuple(targets), remove_versions=remove_versions)


def request_takedown(store: ObjectStore, takedown: Takedown) -> None:
    store.put(f"{REQUESTS}/{takedown.name}", takedown.model_dump_json(indent=2).encode())


def resolve_requests(plan: Plan) -> None:
    """Run this once all that can be is extracted and clustered, so that every text at the named URLs is known."""
    for path in plan.store.list(REQUESTS):
        request = load_takedown(plan.store, path)
        takedown = request.model_copy(update={"documents": tuple(find_documents(plan, request.targets, reread=True))})
        plan.store.put(f"{FOLDER}/{takedown.name}", takedown.model_dump_json(indent=2).encode())
        plan.store.delete(path)


def find_documents(plan: Plan, targets: Sequence[str], reread: bool = False) -> list[Removed]:
    """Every text that was ever stored for these URLs, and the whole of their clusters.

    A page that a URL list kept out has no stored text to know its copies by, unless its input is read again.
    """
    named = _named(plan, targets)
    unread = named.filter(pl.col("fate").is_in([BLOCKED, NOT_ALLOWED]), pl.col("text").is_null().all().over("id"))
    if reread and unread.height:
        named = pl.concat([named, *_read_again(plan, unread)])
    named = named.filter(pl.col("text").is_not_null() | pl.col("text").is_null().all().over("id"))
    named = named.unique(["id", "crawl", "text"], maintain_order=True)
    return [
        *_as_removed(plan, named, "named"),
        *_as_removed(plan, _cluster_mates(Records(plan), named["id"].to_list()), "duplicate"),
    ]


def _named(plan: Plan, targets: Sequence[str]) -> pl.DataFrame:
    paths = [*filter(is_extracted_table, plan.store.list("data")), *plan.store.list(RETIRED)]
    schema = {
        "id": pl.String,
        "url": pl.String,
        "file": pl.String,
        "offset": pl.Int64,
        "fate": pl.String,
        "text": pl.String,
    }
    found = [pl.DataFrame(schema={**schema, "crawl": pl.String})]
    if paths:
        nearby = scan_extracted(plan, paths, ["id", "url"]).filter(may_be_listed(targets)).collect()
        for (path,), own in nearby.filter(pl.Series(are_listed(nearby["url"], targets), dtype=pl.Boolean)).group_by(
            "path", maintain_order=True
        ):
            rows = scan_extracted(plan, [path], list(schema)).filter(pl.col("id").is_in(own["id"].implode()))
            found.append(rows.select(*schema, crawl=pl.lit(path.split("/")[1].removeprefix("crawl="))).collect())
    return pl.concat(found)


def _read_again(plan: Plan, unread: pl.DataFrame) -> Iterator[pl.DataFrame]:
    arguments = plan.arguments.values(extracted, extracted.compute)
    for (name,), rows in unread.group_by("crawl", maintain_order=True):
        ids, files, crawl = set(rows["id"]), set(rows["file"]), plan.register.get(name)
        if crawl is None:
            continue
        for part in crawl.listing.parts:
            if any(f"{file}/".startswith(f"{own}/") for file in files for own in (part.file, *part.members)):
                try:
                    everything = read_part(part, crawl.fields, respect_opt_out=False, crawled_pdfs=True)
                    records = [each for each in everything if each.id in ids]
                except InputMissing:
                    continue
                texts = {
                    each.id: each.text
                    for each, _ in extract_records(records, arguments["extraction"], arguments["model"])
                }
                yield rows.with_columns(text=pl.col("id").replace_strict(texts, default=None, return_dtype=pl.String))


def _cluster_mates(records: Records, ids: list[str]) -> pl.DataFrame:
    """A copy that stayed would become its cluster's survivor."""
    mates = set(with_whole_clusters(records, pl.Series(ids, dtype=pl.String))) - set(ids)
    by_chunk: dict[object, list[Place]] = {}
    for place in find_by_id(records, sorted(mates)):
        by_chunk.setdefault(place.chunk, []).append(place)
    tables = [
        own[0]
        .chunk.table(extracted, [*_ORIGIN, "text"])[[place.row for place in own]]
        .with_columns(crawl=pl.lit(own[0].chunk.crawl))
        for own in by_chunk.values()
    ]
    return pl.concat(tables) if tables else pl.DataFrame()


def _as_removed(plan: Plan, rows: pl.DataFrame, because: str) -> Iterator[Removed]:
    if rows.is_empty():
        return
    minhashes = minhashes_of(rows["text"]).astype("<u4")
    for row, minhash in zip(rows.with_columns(url=redact_urls(rows["url"])).to_dicts(), minhashes, strict=True):
        crawl, text = plan.register.get(row["crawl"]), row["text"]
        marks = {"text_mark": text and text_mark(text), "minhash": text and b64encode(minhash.tobytes()).decode()}
        file = crawl.location_of(row["file"]) if crawl else row["file"]
        yield Removed.model_validate(row | marks | {"file": file, "because": because})
