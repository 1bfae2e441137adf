"""Phases: runs of consecutive stages with one grain. Each is a job, and one run does one partition of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import dagster as dg

from datapipe_assets.assets.pipeline import PIPELINE
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.partitions.partition import Grain, Partition


@dataclass(frozen=True)
class Phase:
    stages: tuple[Stage, ...]

    @property
    def name(self) -> str:
        return f"make_{self.stages[-1].name}"

    @property
    def grain(self) -> Grain:
        return self.stages[0].grain

    @property
    def inputs(self) -> list[Stage]:
        needed = (upstream for stage in self.stages for upstream in stage.inputs if upstream not in self.stages)
        return list(dict.fromkeys(needed))

    @cached_property
    def job(self) -> Any:
        names = [stage.name for stage in self.stages]
        return dg.define_asset_job(
            self.name,
            dg.AssetSelection.assets(*names),
            description=f"Materializes {', '.join(names)}.",
            run_tags={"dagster/retry_strategy": "ALL_STEPS"},
        )

    def until(self, last: str | None) -> "Phase":
        """Without the stages after the one of this name."""
        names = [stage.name for stage in self.stages]
        return Phase(self.stages[: names.index(last) + 1]) if last in names else self

    def fingerprint(self, plan: Plan, partition: Partition) -> str:
        return digest([plan.fingerprint(stage, partition) for stage in self.stages])

    def is_committed(self, plan: Plan, partition: Partition) -> bool:
        return all(plan.is_committed(stage, partition) for stage in self.stages)

    def has_failed(self, plan: Plan, partition: Partition) -> bool:
        return any(plan.has_failed(stage, partition) for stage in self.stages)

    def is_intact(self, plan: Plan, partition: Partition) -> bool:
        manifests = (plan.manifest(stage, partition) for stage in self.stages)
        return all(manifest and plan.files.intact(manifest) for manifest in manifests)

    def ready(self, plan: Plan, crawls: list[str]) -> Iterator[Partition]:
        """The partitions, of these crawls or of the dataset, whose inputs are all committed."""
        if self.grain.per_crawl or plan.members:
            for partition in plan.layout.partitions(self.grain, crawls):
                if all(plan.has_inputs(upstream, partition) for upstream in self.inputs):
                    yield partition


PHASES = [Phase(tuple(stages)) for _, stages in groupby(PIPELINE, key=lambda stage: stage.grain)]
