"""Compares what the store holds of one asset with what Dagster has heard."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from datapipe_assets.commit.catalog import Entry
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.graph.events import NO_FILES, commit_tag, materialization
from datapipe_assets.graph.history import History, Key, finished_run
from datapipe_assets.graph.metadata import summary_metadata
from datapipe_assets.graph.problems import problems_without_quotes
from datapipe_assets.partitions.definitions import definition, to_key
from datapipe_assets.partitions.partition import Partition

UP_TO_DATE = "up_to_date"

_MOST_NAMED, _MOST_ADDED_UP = 5, 2000
Events = Iterator[dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation]


@dataclass
class AssetState:
    instance: dg.DagsterInstance
    plan: Plan
    stage: Stage
    entries: dict[Partition, Entry | None]
    is_building: bool

    def __post_init__(self) -> None:
        self.history = History(self.instance, self.stage.name)
        self.committed = [entry.path for entry in self.entries.values() if entry and not entry.has_failed]

    @cached_property
    def mark(self) -> str:
        """A hash of all that Dagster should hear."""
        shared = commit_tag(self.plan, self.stage, Partition(), ""), list(self.plan.held)
        return digest(list(self.entries.items()), shared, self.is_building and None in self.entries.values())

    @cached_property
    def statuses(self) -> dict[Key, str]:
        return self.history.statuses(definition(self.stage.grain, self.plan.layout))

    @property
    def is_busy(self) -> bool:
        return "IN_PROGRESS" in self.statuses.values()

    def unheard(self) -> Events:
        """Each event must be stored before the next is asked for, since checks point at materializations."""
        heard, judged = self.history.commits(bool(self.stage.grain.value)), dict[Key, Entry]()
        # Shards without files come last in a crawl. They go first, as the overview shows the latest partition.
        for partition, entry in reversed(self.entries.items()):
            key = to_key(self.stage.grain, partition)
            if entry is None or (status := self.statuses.get(key)) == "IN_PROGRESS":
                continue
            if entry.path != NO_FILES:
                judged[key] = entry
            if entry.has_failed:
                if status != "FAILED":
                    self._report_failure(key, entry)
            elif status == "FAILED" or heard.get(key) != commit_tag(self.plan, self.stage, partition, entry.path):
                yield materialization(self.plan, self.stage, partition, entry.path)
        for gate in self.stage.all_gates:
            yield from self._unheard_verdicts(gate.check_name, judged)
        yield from self._whole_asset(heard)

    def _report_failure(self, key: Key, entry: Entry) -> None:
        run = finished_run(self.instance, has_failed=True)
        for problem in problems_without_quotes([self.plan.catalog.load(entry.path)]):
            self.instance.report_engine_event(problem, run)
        self.history.charge_to(run, key)

    def _unheard_verdicts(self, check: str, entries: dict[Key, Entry]) -> Events:
        """The overview shows the latest verdict on any partition, so failures go last."""

        def verdicts(keys: Iterable[Key]) -> Iterator[tuple[Key, Verdict]]:
            found = ((key, self.plan.catalog.load(entries[key].path).verdicts.get(check)) for key in keys)
            return ((key, verdict) for key, verdict in found if verdict)

        heard, failed = self.history.results(check), [key for key, entry in entries.items() if entry.has_failed]
        failing = {key: verdict for key, verdict in verdicts(failed) if not verdict.passed}
        for key, verdict in verdicts(key for key in entries if key not in failing and heard.get(key) != "SUCCEEDED"):
            yield self.history.evaluation(check, key, verdict)
        for key, verdict in failing.items():
            if heard.get(key) != "FAILED" or not any(self.history.shows(check, each) for each in failing.values()):
                yield self.history.evaluation(check, key, verdict)
        if not (failing or self.is_busy or ((last := self.history.last_evaluation(check)) and last.passed)):
            if passing := next(verdicts(entries), None):
                yield self.history.evaluation(check, *passing)
            elif not self.entries:
                yield self.history.evaluation(check, None, Verdict(passed=True, message="There is nothing to judge."))

    def _whole_asset(self, heard: dict[Key, str]) -> Events:
        """Dagster cannot take a materialization back, so a check marks what is outdated. It also holds the totals."""
        last, latest = self.history.last_evaluation(UP_TO_DATE), self.history.latest()
        mark = dg.MetadataValue.text(digest(self.mark, latest and latest.storage_id))
        if last and last.metadata.get("state") == mark:
            return
        totals = {"partitions_up_to_date": len(self.committed), "partitions": len(self.entries)}
        if self.stage.per_document:
            if len(self.committed) <= _MOST_ADDED_UP:
                totals |= summary_metadata(self.plan, self.stage, self.plan.summary(self.stage).model_dump(mode="json"))
            rows = {"dagster/row_count": totals["documents_kept"]} if "documents_kept" in totals else {}
            yield dg.AssetObservation(self.stage.name, "All partitions together.", rows)
        failures = [self.plan.catalog.load(entry.path) for entry in self.entries.values() if entry and entry.has_failed]
        missing = [partition for partition, entry in self.entries.items() if entry is None]
        lines = problems_without_quotes(failures)[:_MOST_NAMED]
        if missing:
            named = "; ".join(map(str, missing[:_MOST_NAMED])) + ("; ..." if len(missing) > _MOST_NAMED else "")
            remedy = "Work is under way." if self.is_building else 'Use "Materialize unsynced" or the `backfill` job.'
            lines.append(f"Outdated or not made yet: {len(missing):,} of {len(self.entries):,} ({named}). {remedy}")
        if not self.entries:
            lines.append("No crawl has passed.")
        held = [f"Held, and left out of the dataset: {', '.join(self.plan.held)}."] if self.plan.held else []
        verdict = Verdict(passed=not lines, message="\n\n".join([*(lines or ["Up to date."]), *held]))
        # The lineage colours an asset by errors alone, and would leave an outdated one green.
        is_outdated = any(to_key(self.stage.grain, each) in heard for each in missing) if self.entries else bool(heard)
        is_error = bool(failures) or (is_outdated and not self.is_building)
        yield self.history.evaluation(UP_TO_DATE, None, verdict, is_error).with_metadata({**totals, "state": mark})
