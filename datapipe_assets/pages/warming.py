"""Reads the narrow columns ahead, whenever the home has come to rest, so that no visitor waits for them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import polars as pl

from datapipe_assets.assets.mixture import mixture
from datapipe_assets.insight.browse import LISTED, browse
from datapipe_assets.insight.diff import remembered_documents
from datapipe_assets.insight.query import Query
from datapipe_assets.insight.records import Position
from datapipe_assets.insight.search import with_whole_clusters
from datapipe_assets.pages.responses import load_templates
from datapipe_assets.pages.snapshot import MEMORY_BYTES, Snapshot, Snapshots, state_of
from datapipe_assets.steps.step import Step

_SECONDS_BETWEEN_LOOKS, _REST_PER_SECOND_LOOKING, _LONGEST_START = 2, 20, 30
_BYTES_FOR_A_RECORD, _VERSIONS = 1_500, 3


@contextmanager
def kept_warm(snapshots: Snapshots) -> Iterator[None]:
    """The first reading comes before the server starts, unless it takes long."""
    started, stopping = Event(), Event()
    watcher = Thread(target=_watch, args=(snapshots, started, stopping), name="warming", daemon=True)
    watcher.start()
    try:
        started.wait(_LONGEST_START)
        yield
    finally:
        stopping.set()
        watcher.join()


def _watch(snapshots: Snapshots, started: Event, stopping: Event) -> None:
    seen, warmed, pause = "", "", 0.0
    while not stopping.wait(pause):
        looked_at, pause = time.monotonic(), _SECONDS_BETWEEN_LOOKS
        try:
            before, seen = seen, state_of(snapshots.corpus_factory())
            if before:  # A large or remote store is listed less often. The first look also loads the code.
                pause += min(_REST_PER_SECOND_LOOKING * (time.monotonic() - looked_at), 60)
            if before in ("", seen) and warmed != seen:
                warmed = seen
                for _ in warm(snapshots.current()):
                    if stopping.is_set():
                        return
        except Exception:  # The page that meets the same fault will show it.
            logging.getLogger(__name__).debug("Reading ahead failed.", exc_info=True)
        started.set()


def warm(snapshot: Snapshot) -> Iterator[None]:
    """It pauses after each step, and starts with what is asked for most."""
    load_templates()
    records, _ = snapshot.records, snapshot.facts
    if snapshot.status.records * _BYTES_FOR_A_RECORD > MEMORY_BYTES:
        return
    for batch in records.batches():
        records.journeys(batch, [*LISTED, "token_count", "copies", "split", "group", "cluster_size"])
        records.stored(batch, mixture, ["groups"])
        yield
    browse(records, Query(url="/"), Position())
    with_whole_clusters(records, pl.Series(dtype=pl.String))
    for stage in records.plan.pipeline.document_stages:
        columns = ["fate", *({"removal_causes", "removed_spans"} & stage.columns.keys())]
        if isinstance(stage, Step) and stage.decide:
            columns += records.signals_of(stage)
        for batch in records.batches():
            records.stored(batch, stage, columns)
            yield
    for version in snapshot.versions[-_VERSIONS:]:
        remembered_documents(records, version)
        yield
