"""The home at one moment, with what has been worked out from it. It is used for as long as the home stays the same."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from threading import Lock

from starlette.requests import Request

from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.support import takedowns
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import load_record
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import Version, current_version, stored_versions
from datapipe_assets.insight.memory import Memory
from datapipe_assets.insight.records import Records
from datapipe_assets.insight.status import unread_crawls
from datapipe_assets.insight.thresholds import Threshold, thresholds_of
from datapipe_assets.pages.responses import Unavailable
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.report.census import Census
from datapipe_assets.report.dataset_report import dataset_report
from datapipe_assets.report.facts import FACTS_FILE, Facts, gather_facts, shown_status

MEMORY_BYTES = 2 << 30
_WATCHED = ("manifests", "crawls", "datasets", "reports", takedowns.FOLDER)


class Snapshot:
    def __init__(self, corpus: Corpus, memory: Memory) -> None:
        self.plan = corpus.view()
        self.status, self.unread = shown_status(self.plan), unread_crawls(self.plan)
        self.records = Records(self.plan, memory, with_stopped=False)
        is_packed = self.plan.members and self.plan.is_committed(packed_dataset, Partition())
        self.version = current_version(self.plan) if is_packed else None
        """The dataset that follows from the home as it stands."""

    @cached_property
    def versions(self) -> list[Version]:
        return stored_versions(self.plan)

    @cached_property
    def facts(self) -> Facts:
        return gather_facts(self.records, self.version, self._stored_census())

    @cached_property
    def thresholds(self) -> list[Threshold]:
        return thresholds_of(self.records)

    def stored_facts(self, version: Version) -> Facts | None:
        """None if a takedown has deleted them, or an earlier release made the version."""
        return load_record(self.plan.store, f"reports/{version.name}/{FACTS_FILE}", Facts)

    def _stored_census(self) -> Census | None:
        """Two recipes can give one version, so the file must be the one that this recipe's report wrote."""
        manifest = self.version and self.plan.manifest(dataset_report, Partition())
        if not (manifest and (file := manifest.files.get(FACTS_FILE)) and self.plan.store.stamp(file.path)):
            return None
        content = self.plan.store.get(file.path)
        return Facts.model_validate_json(content).census if hashlib.sha256(content).hexdigest() == file.sha256 else None


class Snapshots:
    def __init__(self, corpus_factory: Callable[[], Corpus]) -> None:
        self.corpus_factory = corpus_factory
        self._memory, self._lock = Memory(MEMORY_BYTES), Lock()
        self._last: tuple[str, Snapshot] | None = None

    def current(self) -> Snapshot:
        with self._lock:
            try:
                state = state_of(corpus := self.corpus_factory())
                if self._last is None or self._last[0] != state:
                    self._last = state, Snapshot(corpus, self._memory)
            except DatapipeError as fault:
                raise Unavailable(str(fault)) from None
            return self._last[1]


def state_of(corpus: Corpus) -> str:
    """Changes with the recipe, its steps' code and models, and anything that is committed or deleted."""
    view = corpus.view()
    methods = [view.arguments.method(stage) for stage in view.pipeline.stages]
    return digest(corpus.recipe, methods, view.is_outdated, [corpus.store.list(folder) for folder in _WATCHED])


def snapshot_for(request: Request) -> Snapshot:
    return request.app.state.snapshots.current()
