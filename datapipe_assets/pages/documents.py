"""The list of documents, with its search and filters."""

from typing import Annotated

import polars as pl
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from datapipe_assets.fates import KEPT, PENDING
from datapipe_assets.insight.browse import PAGE, Listing, browse
from datapipe_assets.insight.query import DROPPED, Query, scores_in
from datapipe_assets.insight.records import Position, Records
from datapipe_assets.pages.responses import page, parse
from datapipe_assets.pages.snapshot import Snapshot, snapshot_for
from datapipe_assets.stages.scrub import redact, redact_urls

PositionText = Annotated[str, Field(pattern=r"^(?:.{1,300}/[^/]{1,100}/[0-9]{1,9})?$")]
_IN_FORM = ("url", "words", "crawl", "stage", "fate", "language", "topic", "format", "score", "min", "below")


class Parameters(Query, frozen=True):
    start: PositionText = ""
    found: Annotated[int, Field(ge=0, le=10**15)] = 0
    """The hits of a search by words that lie before `start`."""


def show(request: Request) -> Response:
    given, snapshot = parse(Parameters, request.query_params.multi_items()), snapshot_for(request)
    given.check(snapshot.records)
    safe = {"url": _redacted_url(given.url), "words": redact(pl.Series([given.words]))[0] if given.words else ""}
    # A whole address is looked up as it is shown, which says nothing about the detail in it.
    is_personal = safe["words"] != given.words or (safe["url"] != given.url and "://" not in given.url)
    query = given.model_copy(update=safe)
    listing = Listing() if is_personal else browse(snapshot.records, query, position_of(query.start))
    filters = query.model_dump(exclude_defaults=True, exclude={"start", "found"})
    return page(
        request,
        "documents.html",
        "Documents",
        snapshot=snapshot,
        query=query,
        listing=listing,
        page_size=PAGE,
        is_personal=is_personal,
        filters=filters,
        other_filters={name: value for name, value in filters.items() if name not in _IN_FORM},
        choices=_choices(snapshot),
    )


def position_of(text: str) -> Position:
    if not text:
        return Position()
    crawl, chunk, row = text.rsplit("/", 2)
    return Position(crawl, chunk, int(row))


def _redacted_url(url: str) -> str:
    return redact_urls(pl.Series([url]))[0] if url else ""


def _choices(snapshot: Snapshot) -> dict[str, list[str]]:
    status, records = snapshot.status, snapshot.records
    stages = [each for each in status.stages if each.rows_in or each.waiting]
    return {
        "crawl": [crawl.name for crawl in status.crawls],
        "stage": [stage.name for stage in stages],
        "fate": [KEPT, DROPPED, PENDING, *sorted({fate for stage in stages for fate in stage.reasons})],
        "language": list(
            dict.fromkeys([*status.languages, *sorted({name for each in stages for name in each.languages})])
        ),
        "topic": _labels(records, "topic"),
        "format": _labels(records, "format"),
        "score": scores_in(records),
    }


def _labels(records: Records, column: str) -> list[str]:
    chunks = records.spread()

    def distinct() -> pl.DataFrame:
        tables = (
            records.journeys(each, [column]).select(pl.col(column).unique()).collect()
            for each in records.batches(of=chunks)
        )
        return pl.concat(tables).unique().drop_nulls().cast(pl.String).sort(column)

    return (
        records.remembered(f"labels of {column}", chunks, distinct, records.providers(column))[column].to_list()
        if chunks
        else []
    )
