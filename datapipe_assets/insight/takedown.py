"""What a takedown covers. Once it is recorded, an ordinary run carries it through the stages."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.journeys import all_chunks
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.takedowns import Removed, Takedown
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.diff import documents_in, stored_versions
from datapipe_assets.insight.ledger import Place, describe, find_by_id, find_by_url, matches_of, mates_of
from datapipe_assets.stages.screen import text_mark
from datapipe_assets.text.urls import split_url


def plan_takedown(plan: Plan, targets: Sequence[str]) -> Takedown:
    """The named documents and the whole of their clusters: a copy that stayed would become the survivor."""
    for target in targets:
        host, path = split_url(target)
        if not host or " " in host or not (path or "." in host or "://" in target):
            raise DatapipeError(f"{target!r} is no URL or domain, such as example.com or https://example.com/page.")
    chunks, found = all_chunks(plan), dict[Place, Removed]()
    new, because = find_by_url(chunks, targets), "named"
    while new := [place for place in dict.fromkeys(new) if place not in found]:
        rows = describe(new, ["id", "url", "file", "offset"])
        found |= {place: _removed(plan, place, row, because) for place, row in zip(new, rows, strict=True)}
        survivors = [row["duplicate_of"] for row in rows if row["duplicate_of"]]
        copies = matches_of(chunks, [row["id"] for row in rows]) + mates_of(chunks, new)
        new, because = find_by_id(chunks, survivors) + copies, "duplicate"
    return Takedown(time=datetime.now(UTC), targets=tuple(targets), documents=tuple(found.values()))


def versions_holding(plan: Plan, takedown: Takedown) -> list[str]:
    ids = [document.id for document in takedown.documents]
    holding = (version for version in stored_versions(plan) if documents_in(plan, version)["id"].is_in(ids).any())
    return [plan.store.address(version.folder) for version in holding]


def _removed(plan: Plan, place: Place, row: dict[str, Any], because: str) -> Removed:
    text = plan.files.read_again(place.chunk.files[extracted], ("text",))["text"][place.row]
    file = plan.crawl(row["crawl"]).location_of(row["file"])
    return Removed.model_validate(row | {"file": file, "text_mark": text and text_mark(text), "because": because})
