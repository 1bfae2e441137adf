"""The one way in which any stage's partition is made."""

import errno
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from datapipe_assets.commit.manifest import Manifest, Verdict
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.commit.stopwatch import Stopwatch
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import BadInputs, DamagedFile, DatapipeError, NotReady, describe
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.errors import HostBlocked, ResourceError
from datapipe_assets.resources.object_store import ObjectStore

_MOST_TABLES_IN_MANIFEST = 4


class Committed(NamedTuple):
    manifest: Manifest
    path: str
    reused: bool


def commit(plan: Plan, stage: Stage, partition: Partition) -> Committed:
    """Verifies the inputs, runs the stage unless it is committed, judges the result and writes the manifest last.

    An error or a failed gate gives a manifest with `failures`, which no later stage takes for input. A fault that
    lies elsewhere, such as in the store, is raised instead.
    """
    inputs, fingerprint = plan.inputs(stage, partition), plan.fingerprint(stage, partition)
    entry = plan.entry(stage, partition)
    if entry and not entry.has_failed and plan.files.intact(earlier := plan.catalog.load(entry.path)):
        return Committed(earlier, entry.path, reused=True)
    if inputs is None or fingerprint is None:
        raise plan.not_ready(plan.pipeline.upstream[stage], partition)
    stopwatch, requests = Stopwatch(), ObjectStore.requests
    manifest = Manifest(stage=stage.name, partition=partition, fingerprint=fingerprint, finished=datetime.now(UTC))
    with tempfile.TemporaryDirectory(prefix="datapipe-") as scratch:
        work = Work(plan, stage, partition, inputs, Path(scratch))
        try:
            manifest = manifest.model_copy(update=_compute(work))
        except Exception as error:
            if not _lies_in_the_work(error):
                raise
            manifest.error = _failure(work, error)
    manifest.cpu_seconds, manifest.finished = stopwatch.cpu_seconds(), datetime.now(UTC)
    manifest.store_requests = ObjectStore.requests - requests
    return Committed(manifest, plan.catalog.save(manifest).path, reused=False)


def record_error(plan: Plan, stage: Stage, partition: Partition, message: str) -> None:
    """For work that died without a word, or whose retries are spent. Without this the dataset would wait for it."""
    if (fingerprint := plan.fingerprint(stage, partition)) and not plan.entry(stage, partition):
        error, now = Verdict(passed=False, message=message), datetime.now(UTC)
        plan.catalog.save(
            Manifest(stage=stage.name, partition=partition, fingerprint=fingerprint, error=error, finished=now)
        )


def _compute(work: Work) -> dict[str, object]:
    stage, arguments = work.stage, work.plan.arguments
    summary = stage.compute(work, **arguments.values(stage, stage.compute))
    work.written.summary = summary.model_dump(mode="json")
    result = dict(work.written) | {
        "content": work.written.digest(),
        "models": arguments.checksums(stage),
        "verdicts": {gate.check_name: gate.judge(summary, work.plan.recipe.gates) for gate in stage.all_gates},
    }
    if len(work.written.tables) > _MOST_TABLES_IN_MANIFEST:
        result |= {"tables": {}, "table_list": work.store(work.files.table_list(work.written.tables))}
    return result


def _lies_in_the_work(error: Exception) -> bool:
    """As against the store, the network, a model, the disk or another partition."""
    if isinstance(error, OSError):
        return error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return isinstance(error, HostBlocked) or not isinstance(error, DamagedFile | NotReady | ResourceError)


def _failure(work: Work, error: Exception) -> Verdict:
    message = str(error) if isinstance(error, DatapipeError | ResourceError) else describe(error)
    if work.chunk:
        first = work.plan.pipeline.document_stages[0]
        table = work.plan.files.tables(work.plan.manifest(first, work.partition))[work.chunk.name]
        files = work.files.read(table, {"file": None})["file"].unique(maintain_order=True)
        others = f" or {len(files) - 1:,} files read with it" if len(files) > 1 else ""
        message = f"On documents from {work.crawl.location_of(files[0])}{others}: {message}"
    return Verdict(passed=False, message=message, blamed=list(error.files) if isinstance(error, BadInputs) else [])
