"""Takedowns: what one would remove, its request, its progress and its record. A run or the daemon applies it."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote

import polars as pl
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from datapipe_assets.assets.support.takedowns import FOLDER, Takedown, load_takedown
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.removal import foresee_removal
from datapipe_assets.insight.search import are_listed
from datapipe_assets.maintenance.purge import Purge, purge_of
from datapipe_assets.maintenance.takedown import REQUESTS, new_takedown, request_takedown
from datapipe_assets.pages.responses import Unavailable, page, parse
from datapipe_assets.pages.snapshot import snapshot_for
from datapipe_assets.report.rendering import link
from datapipe_assets.stages.scrub import redact_urls
from datapipe_assets.text.urls import split_url

_MOST_TARGETS, _LONGEST_FORM, _MOST_LISTED = 500, 200_000, 50
Targets = Annotated[str, Field(max_length=50_000)]


class Parameters(BaseModel, extra="forbid"):
    targets: Targets = ""
    record: Annotated[str, Field(pattern=r"^[\w-]{0,60}$")] = ""


class Confirmation(BaseModel, extra="forbid"):
    targets: Targets
    confirmed: Literal["yes"]
    remove_versions: bool = False


@dataclass(frozen=True)
class Progress:
    name: str
    takedown: Takedown
    is_resolved: bool
    """Its documents are found and on record."""
    purge: Purge | None

    @property
    def targets(self) -> list[str]:
        return _redacted(self.takedown.targets)

    @cached_property
    def urls(self) -> list[str]:
        """Those of its documents. An earlier release stored them as they were."""
        return _redacted([each.url or "" for each in self.takedown.documents])

    @property
    def inputs(self) -> dict[str, int]:
        return Counter(_redacted([each.file for each in self.takedown.documents]))


def show(request: Request) -> Response:
    given, snapshot = parse(Parameters, request.query_params.multi_items()), snapshot_for(request)
    plan = snapshot.plan
    if given.record:
        progress = _progress(plan, given.record)
        return page(request, "takedown_record.html", "Takedowns", snapshot=snapshot, progress=progress)
    if given.targets:
        targets = _takedown(given.targets).targets
        return page(
            request,
            "takedown_preview.html",
            "Takedowns",
            snapshot=snapshot,
            given="\n".join(targets),
            targets=list(zip(_redacted(targets), map(_is_domain, targets), strict=True)),
            removal=foresee_removal(snapshot.records, targets, snapshot.versions),
        )
    paths = _stored(plan)
    newest = [_progress(plan, name) for name in sorted(paths, reverse=True)[:_MOST_LISTED]]
    return page(request, "takedowns.html", "Takedowns", takedowns=newest, older=len(paths) - len(newest))


async def confirm(request: Request) -> Response:
    body = b""
    async for block in request.stream():
        if len(body := body + block) > _LONGEST_FORM:
            raise HTTPException(
                413, f"A form may hold {_LONGEST_FORM:,} bytes. `datapipe takedown` takes longer lists."
            )
    given = parse(Confirmation, parse_qsl(body.decode(errors="replace")))
    takedown = _takedown(given.targets, given.remove_versions)
    return RedirectResponse(link("takedown", record=await run_in_threadpool(_request, request, takedown)), 303)


def _request(request: Request, takedown: Takedown) -> str:
    """Gives the record's name. A second click makes no second request."""
    plan = snapshot_for(request).plan
    for each in _requested(plan):
        if (each.targets, each.remove_versions) == (takedown.targets, takedown.remove_versions):
            return PurePosixPath(each.name).stem
    request_takedown(plan.store, takedown)
    return PurePosixPath(takedown.name).stem


def is_requested(plan: Plan, url: str | None) -> bool:
    targets = [target for each in _requested(plan) for target in each.targets]
    return bool(url and targets) and are_listed(pl.Series([url]), [*targets, *_redacted(targets)])[0]


def _takedown(text: str, remove_versions: bool = False) -> Takedown:
    lines = (_printable(line.strip()) for line in text.lstrip("\ufeff").split("\n"))
    if len(targets := list(dict.fromkeys(filter(None, lines)))) > _MOST_TARGETS:
        raise DatapipeError(f"This page takes {_MOST_TARGETS} addresses at a time. `datapipe takedown` takes more.")
    for target in targets:
        if "@" in target.partition("/")[0]:  # It would be read as a user's name, and take down the whole domain.
            raise DatapipeError("An e-mail address cannot be taken down. Name the pages or domains that hold it.")
        if not re.fullmatch(r"[\w.-]+|\[[0-9a-f:]+\]", split_url(target)[0]) or re.search(r"\s\w+://", target):
            raise DatapipeError(f"“{target}” is no URL or domain. Put each one on a line of its own.")
    if not targets:
        raise DatapipeError("Name a URL or a domain.")
    return new_takedown(targets, remove_versions)


def _printable(target: str) -> str:
    """The same address, in a spelling that passes through the confirming form unchanged."""
    return "".join(each if each.isprintable() else quote(each, errors="replace") for each in target)


def _is_domain(target: str) -> bool:
    return not split_url(target)[1] and "://" not in target


def _redacted(addresses: list[str] | tuple[str, ...]) -> list[str]:
    return redact_urls(pl.Series(addresses, dtype=pl.String)).to_list()


def _stored(plan: Plan) -> set[str]:
    return {PurePosixPath(path).stem for folder in (REQUESTS, FOLDER) for path in plan.store.list(folder)}


def _requested(plan: Plan) -> list[Takedown]:
    return [each for path in plan.store.list(REQUESTS) if (each := _load(plan, path))]


def _progress(plan: Plan, name: str) -> Progress:
    # In this order, since a request is deleted once its record is written.
    requested, resolved = (_load(plan, f"{folder}/{name}.json") for folder in (REQUESTS, FOLDER))
    if (takedown := resolved or requested) is None:
        raise HTTPException(404, "No takedown has this name.")
    return Progress(name, takedown, resolved is not None, purge_of(plan, f"{name}.json"))


def _load(plan: Plan, path: str) -> Takedown | None:
    try:
        return load_takedown(plan.store, path)
    except FileNotFoundError:
        return None
    except DatapipeError as fault:
        raise Unavailable(str(fault)) from None
