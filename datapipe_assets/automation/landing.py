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
from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.input_files import (
    InputFile,
    absolute,
    base_name,
    is_remote,
    list_inputs,
    open_input,
    shown,
)
from datapipe_assets.stages.read.discover import SNAPSHOT, crawls_in

_SNAPSHOT_LIST_SECONDS, _MOST_SAID = 3600, 30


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
    settled_by, entries = time.time() - corpus.recipe.automation.settle_seconds, dict[str, list[InputFile]]()
    for file in files:
        if file.modified <= settled_by:
            entries.setdefault(file.name.partition("/")[0], []).append(file)
    sources, said = corpus.recipe.sources, list[str]()
    marks = {entry: digest([(file.name, file.stamp) for file in own], sources) for entry, own in entries.items()}
    changed = [entry for entry, mark in marks.items() if seen.marks.get(entry) != mark]
    if is_preview(context):
        said += [f"Would look at {some_files([file.name for file in entries[entry]])}." for entry in changed]
    elif marks != seen.marks:
        if reason := other_user(corpus):
            return reason
        if forget_deleted_bad_files(corpus.plan(), said.append):
            Order().place(corpus.store)
        ignored = seen.ignored | {
            entry: _take_in(corpus, f"{landing}/{entry}", entries[entry], said) for entry in changed
        }
        seen = _Landed(marks=marks, ignored={entry: ignored[entry] for entry in marks if ignored.get(entry)})
        context.update_cursor(seen.model_dump_json())
    if waiting := [file.name for file in files if file.modified > settled_by]:
        said.append(f"Waiting for {some_files(waiting)}, which may still be being written.")
    said += seen.ignored.values()
    return " ".join(said[:_MOST_SAID]) or f"Nothing new in {landing}."


def _take_in(corpus: Corpus, location: str, files: Sequence[InputFile], said: list[str]) -> str:
    """Returns what is ignored, and why. A source that the recipe declares at this place lends its settings."""
    source = next((each for each in corpus.recipe.sources if absolute(each.path) == location), Source(path=location))
    named, crawls = [file._replace(name=file.name.partition("/")[2] or file.name) for file in files], corpus.register()
    try:
        for found in (all_found := crawls_in(location, named, source)):
            known = {part.identity for part in earlier.listing.parts} if (earlier := crawls.get(found.name)) else set()
            if register(crawls, source, found):
                Order().place(corpus.store)
            new = (part for part in found.parts if not part.unread and part.identity not in known)
            if names := list(dict.fromkeys(file for part in new for file in part.members or [part.file])):
                said.append(f"{found.name}: took {some_files(names)}.")
    except TransientError:
        raise
    except (DatapipeError, ResourceError) as error:
        return f"Ignoring {base_name(location)}: {error}"
    unread = [name for found in all_found for part in found.parts for name in part.unread]
    ignored = [f"{base_name(location)}/{name}" for name in unread] if all_found else [file.name for file in files]
    return f"Ignoring {some_files(ignored)}: not data, or of no known format." if ignored else ""


@sensor(seconds=60)
def new_snapshots(context: dg.SensorEvaluationContext, corpus: Corpus) -> str:
    """Makes each new Common Crawl snapshot a crawl, one a tick, once `automation.snapshots.since` is set."""
    settings, memory = corpus.recipe.automation.snapshots, recall(context, _Snapshots)
    if settings.since is None:
        return "Off until `automation.snapshots.since` is set in the recipe."
    if reason := other_user(corpus):
        return reason
    known = corpus.register().all_names
    is_due = not memory.waiting and time.time() > memory.listed + _SNAPSHOT_LIST_SECONDS
    try:
        if is_due or memory.settings != digest(settings):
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
