"""One document's page."""

from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.insight.edits import Piece, history_of
from datapipe_assets.insight.explain import explain_place
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.insight.search import find_by_id
from datapipe_assets.pages.documents import PositionText, position_of
from datapipe_assets.pages.responses import page, parse
from datapipe_assets.pages.snapshot import snapshot_for
from datapipe_assets.pages.takedown import is_requested
from datapipe_assets.pages.wording import fate_in_a_sentence, meanings_of_signals
from datapipe_assets.stages.scrub import redact_urls

_CHARACTERS_IN_A_PART = 50_000


class Parameters(BaseModel, extra="forbid"):
    id: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]
    at: PositionText = ""
    """Tells records with the same id apart, and saves looking for it."""
    part: Annotated[int, Field(ge=1)] = 1


def show(request: Request) -> Response:
    given, snapshot = parse(Parameters, request.query_params.multi_items()), snapshot_for(request)
    records, plan = snapshot.records, snapshot.plan
    if (place := _place(records, given.id.lower(), given.at)) is None:
        raise HTTPException(
            404, "No record has this id in the home as it stands. Its crawl may be waiting to be read again."
        )
    history = history_of(place, plan.register[place.chunk.crawl].kind)
    pieces = history.shown()
    if given.part > len(parts := _in_parts(pieces)):
        raise HTTPException(400, f"The parameter `part` is not right: this text has {len(parts):,}.")
    found = explain_place(records, place, pieces)
    return page(
        request,
        "document.html",
        "Documents",
        snapshot=snapshot,
        found=found,
        given=given,
        sentence=fate_in_a_sentence(found, is_held=found.crawl in plan.held),
        meanings=meanings_of_signals(plan.pipeline),
        file=redact_urls(pl.Series([found.file]))[0],
        pieces=parts[given.part - 1],
        parts=len(parts),
        is_whole=history.is_whole,
        is_requested=is_requested(plan, found.url),
    )


def _place(records: Records, id: str, at: str) -> Place | None:
    """Of records with the same id, the one that got furthest, unless `at` names another."""
    crawl, name, row = position_of(at)
    for chunk in (each for each in records.chunks if (each.crawl, each.name) == (crawl, name)):
        if records.stored([chunk], extracted, ["id"])["id"][row : row + 1].to_list() == [id]:
            return Place(chunk, row)
    return records.furthest(find_by_id(records, [id]))


def _in_parts(pieces: list[Piece]) -> list[list[Piece]]:
    """A book would be too much for a browser. A part ends with a line where it can."""
    parts: list[list[Piece]] = [[]]
    room = _CHARACTERS_IN_A_PART
    for piece in pieces:
        start = 0
        while len(piece.text) - start > room:
            end = piece.text.rfind("\n", start + room // 2, start + room) + 1 or start + room
            parts[-1].append(piece._replace(text=piece.text[start:end]))
            parts.append([])
            start, room = end, _CHARACTERS_IN_A_PART
        parts[-1].append(piece._replace(text=piece.text[start:]))
        room -= len(piece.text) - start
    return parts
