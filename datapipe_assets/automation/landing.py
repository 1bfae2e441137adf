"""The sensors that find new input: in the landing folder, and in Common Crawl's list of snapshots."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

import dagster as dg
from pydantic import BaseModel

from datapipe_assets.automation.ticks import is_preview, recall, sensor
from datapipe_assets.commit.digest import digest
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.orders import Order
from datapipe_assets.graph.runs import other_user
from datapipe_assets.insight.status import some_files
from datapipe_assets.maintenance.intake import register, register_all
from datapipe_assets.maintenance.mending import forget_deleted_bad_files
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.input_files import InputFile, absolute, is_remote, list_inputs, open_input, shown
from datapipe_assets.stages.read.discover import SNAPSHOT, crawls_in

_SNAPSHOT_LIST_SECONDS = 3600


class _Landed(BaseModel):
    marks: dict[str, str] = {}
    """By entry of the landing folder, a hash of its files' names and versions."""
    ignored: dict[str, str] = {}
    """By entry, what was not taken and why."""


class _Snapshots(BaseModel):
    settings: str = ""
    listed: float = 0
    waiting: list[str] = []


@sensor(seconds=5)
def new_dumps(context: dg.SensorEvaluationContext, corpus: Corpus) -> str:
    """Makes each file or folder in the landing folder a crawl, and adds files that come late to theirs."""
    landing, seen = corpus.home.landing(corpus.recipe), recall(context, _Landed)
    if not (is_remote(landing) or is_preview(context)):
        Path(landing).mkdir(parents=True, exist_ok=True)
    files = list_inputs(landing) if is_remote(landing) or Path(landing).exists() else []
    settled_by, entries, waiting = (
        time.time() - corpus.recipe.automation.settle_seconds,
        dict[str, list[InputFile]](),
        [],
    )
    for file in files:
        if file.modified <= settled_by:
            entries.setdefault(file.name.partition("/")[0], []).append(file)
        else:
            waiting.append(file.name)
    marks = {
        entry: digest([(file.name, file.stamp) for file in own], corpus.recipe.sources)
        for entry, own in entries.items()
    }
    changed, said = [entry for entry, mark in marks.items() if seen.marks.get(entry) != mark], []
    if is_preview(context):
        said += [f"Would look at {some_files([file.name for file in entries[entry]])}." for entry in changed[:10]]
    elif marks != seen.marks:
        if reason := other_user(corpus):
            return reason
        has_work = forget_deleted_bad_files(corpus.plan(), said.append)
        seen.ignored = {entry: note for entry, note in seen.ignored.items() if entry in marks and entry not in changed}
        for entry in changed:
            has_changed, ignored = _take_in(corpus, f"{landing}/{entry}", entries[entry], said)
            has_work |= has_changed
            seen.ignored |= {entry: f"{entry}: {ignored}"} if ignored else {}
        if has_work:
            Order().place(corpus.store)
        context.update_cursor(_Landed(marks=marks, ignored=seen.ignored).model_dump_json())
    if waiting:
        said.append(f"Waiting for {some_files(waiting)}, which may still be being written.")
    return " ".join([*said, *list(seen.ignored.values())[:10]]) or f"Nothing new in {landing}."


def _take_in(corpus: Corpus, location: str, files: Sequence[InputFile], said: list[str]) -> tuple[bool, str]:
    """Whether the register changed, and what is ignored. A source that the recipe declares here lends its settings."""
    source = next((each for each in corpus.recipe.sources if absolute(each.path) == location), Source(path=location))
    named = [file._replace(name=file.name.partition("/")[2] or file.name) for file in files]
    crawls, has_changed, ignored = corpus.register(), False, dict.fromkeys(file.name for file in named)
    try:
        for found in crawls_in(location, named, source):
            known = {part.identity for part in earlier.listing.parts} if (earlier := crawls.get(found.name)) else set()
            has_changed |= register(crawls, source, found)
            read = [part for part in found.parts if not part.unread]
            if new := [file for part in read if part.identity not in known for file in part.members or [part.file]]:
                said.append(f"{found.name}: took {some_files(list(dict.fromkeys(new)))}.")
            ignored = dict.fromkeys(name for part in found.parts for name in part.unread)
    except DatapipeError as error:
        return has_changed, str(error)
    return has_changed, f"Ignoring {some_files(list(ignored))}: not data, or of no known format." if ignored else ""


@sensor(seconds=60)
def new_snapshots(context: dg.SensorEvaluationContext, corpus: Corpus) -> str:
    """Makes each new Common Crawl snapshot a crawl, one a tick, once `automation.snapshots.since` is set."""
    settings, memory = corpus.recipe.automation.snapshots, recall(context, _Snapshots)
    if settings.since is None:
        return "Off until `automation.snapshots.since` is set in the recipe."
    if reason := other_user(corpus):
        return reason
    known = corpus.register().all_names
    try:
        if memory.settings != digest(settings) or (
            not memory.waiting and time.time() > memory.listed + _SNAPSHOT_LIST_SECONDS
        ):
            memory = _Snapshots(settings=digest(settings), listed=time.time())
            memory.waiting = [name for name in _published(settings.list_url) if name >= settings.since]
        memory.waiting = [name for name in memory.waiting if name not in known]
        if is_preview(context) or not memory.waiting:
            return f"To be taken: {', '.join(memory.waiting) or 'none'}."
        name = memory.waiting.pop(0)
        register_all(corpus, [Source(path=name, max_files=settings.max_files)], context.log.info)
        Order().place(corpus.store)
        return f"Took {name}. {len(memory.waiting)} more are waiting."
    finally:  # One that fails is passed over, and so is the list, until that is next fetched.
        if not is_preview(context):
            context.update_cursor(memory.model_dump_json())


def _published(list_url: str) -> list[str]:
    try:
        with open_input(absolute(list_url)) as listing:
            return sorted(filter(SNAPSHOT.fullmatch, (entry["id"] for entry in json.load(listing))))
    except (ValueError, KeyError, TypeError):
        raise DatapipeError(f"{shown(list_url)} is not a list of snapshots.") from None
