"""What Dagster has heard of one asset. All that reaches below its public API is here."""

from dataclasses import dataclass

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.events import AssetMaterializationPlannedData

from datapipe_assets.commit.manifest import Verdict
from datapipe_assets.graph.events import COMMIT, DATA_VERSION

Key = str | None
"""A partition's key, or None if the asset has no partitions."""


@dataclass(frozen=True)
class History:
    instance: dg.DagsterInstance
    name: str

    @property
    def key(self) -> dg.AssetKey:
        return dg.AssetKey(self.name)

    def latest(self, partition: Key = None) -> dg.EventLogRecord | None:
        """Of one partition, or of any."""
        wanted = dg.AssetRecordsFilter(self.key, [partition] if partition else None)
        return next(iter(self.instance.fetch_materializations(wanted, limit=1).records), None)

    def materialization(self, partition: Key = None) -> dg.AssetMaterialization | None:
        return record.asset_materialization if (record := self.latest(partition)) else None

    def tag(self, name: str) -> str | None:
        """Of the latest materialization."""
        return event.tags.get(name) if (event := self.materialization()) and event.tags else None

    def commits(self, is_partitioned: bool) -> dict[Key, str]:
        """The `commit_tag` of each partition's latest materialization."""
        if not is_partitioned:
            return {None: self.tag(COMMIT) or ""} if self.latest() else {}
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        tags = self.instance.event_log_storage.get_latest_tags_by_partition(self.key, kind, [DATA_VERSION])
        return {partition: own[DATA_VERSION] for partition, own in tags.items()}

    def statuses(self, partitions: dg.PartitionsDefinition | None) -> dict[Key, str]:
        """FAILED or IN_PROGRESS, for the partitions that Dagster shows so."""
        if partitions:
            keys = partitions.get_partition_keys(dynamic_partitions_store=self.instance)
            found = self.instance.get_status_by_partition(self.key, keys, partitions) or {}
            return {key: status.name for key, status in found.items() if status}
        planned, latest = self.instance.get_latest_planned_materialization_info(self.key), self.latest()
        if not planned or (latest and latest.storage_id > planned.storage_id):
            return {}
        run = self.instance.get_run_by_id(planned.run_id)
        if run and not run.is_finished:
            return {None: "IN_PROGRESS"}
        return {None: "FAILED"} if run and run.is_failure else {}

    def results(self, check: str) -> dict[Key, str]:
        """SUCCEEDED or FAILED, for each partition whose latest materialization has been judged."""
        infos = self.instance.event_log_storage.get_asset_check_partition_info([dg.AssetCheckKey(self.key, check)])
        return {info.partition_key: info.latest_execution_status.name for info in infos if info.is_current}

    def last_evaluation(self, check: str) -> dg.AssetCheckEvaluation | None:
        """On any partition, which is what the overview shows. None if a run has planned the check since."""
        record = self.instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(self.key, check))
        return record.evaluation if record and record.status.name != "PLANNED" else None

    def shows(self, check: str, verdict: Verdict) -> bool:
        last = self.last_evaluation(check)
        return last is not None and last.description == as_markdown(verdict.message)

    def evaluation(
        self, check: str, partition: Key, verdict: Verdict, is_error: bool = True
    ) -> dg.AssetCheckEvaluation:
        """The UI shows it only if it points at the latest materialization."""
        target = None
        if latest := self.latest(partition):
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
            )
        severity = dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN
        description = as_markdown(verdict.message)
        return dg.AssetCheckEvaluation(
            self.key, check, verdict.passed, {}, target, severity, description, None, partition
        )

    def charge_to(self, run: dg.DagsterRun, partition: Key) -> None:
        """Dagster shows a partition as failed only if a run that failed had planned it."""
        data = AssetMaterializationPlannedData(self.key, partition)
        event = dg.DagsterEvent.build_asset_materialization_planned_event(run.job_name, self.name, data)
        self.instance.report_dagster_event(event, run.run_id)


def finished_run(instance: dg.DagsterInstance, has_failed: bool) -> dg.DagsterRun:
    """For events that Dagster takes only from a run. Its start and end are not logged, so no sensor reacts to it."""
    run, kinds = instance.add_run(dg.DagsterRun("reported_from_store")), dg.DagsterEventType
    for kind in (kinds.RUN_START, kinds.RUN_FAILURE if has_failed else kinds.RUN_SUCCESS):
        instance.run_storage.handle_run_event(run.run_id, dg.DagsterEvent(kind.value, run.job_name))
    return run


@dataclass
class Reporter:
    instance: dg.DagsterInstance
    _run: dg.DagsterRun | None = None

    def report(self, event: dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation) -> None:
        """Dagster keeps one verdict on a partition for each run, and counts all runless events as one run."""
        if isinstance(event, dg.AssetCheckEvaluation) and event.partition:
            self._run = self._run or finished_run(self.instance, has_failed=False)
            kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
            in_run = dg.DagsterEvent(kind, self._run.job_name, event_specific_data=event)
            self.instance.report_dagster_event(in_run, self._run.run_id)
        else:
            self.instance.report_runless_asset_event(event)


def as_markdown(message: str) -> str:
    """A file's name must not become a link or an image."""
    return message.replace("](", "] (")
