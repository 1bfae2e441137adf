"""Stages that judge the rates of a whole crawl. Later stages wait for them, and read their totals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from datapipe_assets.commit.gates import Gate
from datapipe_assets.commit.stage import S, Stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain


class Totals(Summary):
    stages: dict[str, dict[str, Any]] = {}

    def of(self, stage: Stage[S]) -> S:
        return stage.summary.model_validate(self.stages.get(stage.name, {}))


def crawl_checks(name: str, description: str, stages: Sequence[Stage]) -> Stage[Totals]:
    return Stage(
        name=name,
        description=description,
        compute=_add_up,
        summary=Totals,
        grain=Grain.CRAWL,
        group=stages[-1].group,
        inputs=stages,
        gates=[_on_totals(stage, gate) for stage in stages for gate in stage.crawl_gates],
    )


def _add_up(work: Work) -> Totals:
    return Totals(stages={stage.name: work.summary(stage).model_dump(mode="json") for stage in work.stage.inputs})


def _on_totals(stage: Stage, gate: Gate) -> Gate:
    return replace(gate, stage=stage.name, judge=lambda totals, bounds: gate.judge(totals.of(stage), bounds))
