"""The one way in which any stage's partition is made."""

import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import psutil

from datapipe_assets.commit.files import DamagedFile
from datapipe_assets.commit.manifest import Manifest, save_record
from datapipe_assets.commit.plan import NotReady, Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Partition


def commit(plan: Plan, stage: Stage, partition: Partition) -> tuple[Manifest, bool]:
    """Verifies the inputs, runs the stage unless it is committed, judges the result and writes the manifest last.

    A failed gate or a bad input file gives a manifest with `problems`, stored where no later stage looks for input.
    With the manifest comes whether it was there before.
    """
    with tempfile.TemporaryDirectory(prefix="datapipe-") as scratch:
        work = Work(plan, stage, partition, Path(scratch))
        if (committed := plan.manifest(stage, partition)) and plan.files.intact(committed):
            return committed, True
        started = _cpu_seconds()
        outcome = _compute(work)
    manifest = Manifest(
        stage=stage.name,
        partition=partition,
        fingerprint=plan.fingerprint(stage, partition),
        models=plan.model_checksums(stage),
        cpu_seconds=_cpu_seconds() - started,
        finished=datetime.now(UTC),
        **outcome,
    )
    failed = bool(manifest.problems)
    plan.store.delete(plan.path(stage, partition, not failed))
    save_record(plan.store, plan.path(stage, partition, failed), manifest)
    return manifest, False


def _compute(work: Work) -> dict[str, Any]:
    try:
        receipt = work.checkpoint(work.key, lambda: work.stage.compute(work), family="whole partition")
    except (DamagedFile, NotReady):
        raise
    except DatapipeError as error:
        return {"error": str(error)}
    verdicts = {gate.name: gate.judge(receipt.tally, work.recipe.gates) for gate in work.stage.gates}
    return {**dict(receipt), "verdicts": verdicts}


def _cpu_seconds() -> float:
    """Of this process and its children, since the parser runs in a child."""
    process = psutil.Process()
    seconds = sum(process.cpu_times()[:4])
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:4])
    return seconds
