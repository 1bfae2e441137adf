"""Ticks the sensors and executes what they ask for in this process, as Dagster's daemon does."""

import time

import dagster as dg

from datapipe_assets import build_definitions
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.mirror import mirror
from datapipe_assets.insight.status import status_of

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
RECIPE = "automation.settle_seconds = 0\n"


class Daemon:
    def __init__(self, home, instance, resources=None):
        self.home, self.instance, self.resources = home, instance, resources
        self.definitions, self.cursors, self.marks = build_definitions(home, resources), {}, {}
        self.started = time.time()

    @property
    def status(self):
        return status_of(Corpus(self.home, self.resources).view())

    def tick(self, name, preview=False):
        sensor, repository = self.definitions.resolve_sensor_def(name), self.definitions.get_repository_def()
        # Closed at once: left to the garbage collector, a context can crash Python 3.11 (cpython#148891).
        with dg.SensorEvaluationContext(
            None,
            None if preview else self.started,
            cursor=self.cursors.get(name),
            repository_def=repository,
            instance=self.instance,
            resources=self.definitions.resources,
        ) as context:
            context.caching_dynamic_partitions_loader = self.instance
            result = sensor.evaluate_tick(context)
        if not preview:
            self.cursors[name] = result.cursor
        return result

    def launch(self, job, config=None, **options):
        """`job` is a job's name, or None for the one with which the UI launches assets."""
        found = (
            self.definitions.resolve_job_def(job) if job else self.definitions.resolve_implicit_global_asset_job_def()
        )
        return found.execute_in_process(QUIET | (config or {}), self.instance, raise_on_error=False, **options)

    def materialize(self, *assets, key=None):
        return self.launch(None, asset_selection=list(map(dg.AssetKey, assets)), partition_key=key)

    def execute(self, request):
        options = {"partition_key": request.partition_key, "asset_selection": request.asset_selection}
        return self.launch(request.job_name, tags=request.tags, **options)

    def settle(self):
        """The jobs that ran."""
        self.tick("new_dumps")
        ran = []
        for _ in range(2):  # Closing an order can free a crawl.
            while requests := self.tick("advance").run_requests:
                ran += [self.execute(request).job_def.name for request in requests]
        return ran

    def mirror(self):
        assert mirror(self.instance, Corpus(self.home, self.resources), self.marks)

    def check(self, asset, name="up_to_date"):
        """As the asset's overview shows it."""
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation

    def metadata(self, asset):
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        return {name: each.value for name, each in event.asset_materialization.metadata.items()}

    def partitions(self, asset):
        partitions = self.definitions.resolve_assets_def(asset).partitions_def
        keys = partitions.get_partition_keys(dynamic_partitions_store=self.instance)
        statuses = self.instance.get_status_by_partition(dg.AssetKey(asset), keys, partitions)
        return {key: status and status.name for key, status in statuses.items()}

    def outdated(self):
        """The assets that Dagster does not show as up to date, which must be those that `status` does not."""
        self.mirror()
        stages = self.status.stages
        shown = {stage.name for stage in stages if not self.check(stage.name).passed}
        assert shown == {stage.name for stage in stages if not 0 < stage.committed == stage.partitions}
        return shown


def cause(result):
    (failure,) = result.get_step_failure_events()
    return failure.step_failure_data.user_failure_data.description
