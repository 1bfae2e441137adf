"""Runs tasks as Slurm job arrays. The nodes share the home's folder and the store, and need nothing else."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import TransientError
from datapipe_assets.runner.tasks import Result, Task, execute
from datapipe_assets.threads import SINGLE_THREADED

_MOST_JOBS = 1000
"""Slurm's usual limit on an array. Beyond it, a job takes several tasks."""
_QUEUE_SECONDS, _RESULT_SECONDS = 5, 0.3


class SlurmLauncher:
    def __init__(self) -> None:
        if not shutil.which("sbatch"):
            raise DatapipeError("Slurm's `sbatch` is not on this machine's PATH. Run this on a login node.")

    def load_models(self, corpus: Corpus) -> None:
        corpus.load_models()

    def run(self, corpus: Corpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        name = f"datapipe-{tasks[0].job}-{uuid4().hex[:6]}"
        folder = corpus.home.folder / "slurm" / name
        shares = [tasks[first::_MOST_JOBS] for first in range(min(len(tasks), _MOST_JOBS))]
        waiting, has_failed = dict(zip(_submit(corpus, name, folder, shares), shares, strict=True)), False
        try:
            for job, results in _as_they_end(list(waiting), name):
                share = waiting.pop(job)
                has_failed |= results is None
                fault = TransientError(f"Slurm job {job.job_id} ended without a result. See {job.paths.stdout}.")
                yield from zip(share, results or [Result(fault=fault)] * len(share), strict=True)
        finally:
            if waiting:  # Work is checkpointed, so nothing is gained by waiting for it.
                subprocess.run(["scancel", "--signal=KILL", "--full", f"--name={name}"], check=False)
                subprocess.run(["scancel", f"--name={name}"], check=False)
        if not has_failed:
            shutil.rmtree(folder, ignore_errors=True)


def _submit(corpus: Corpus, name: str, folder: Path, shares: Sequence[Sequence[Task]]) -> list[Any]:
    import submitit

    settings = corpus.recipe.slurm
    is_central = any(task.partition.shard is None and task.partition.bucket is None for own in shares for task in own)
    executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
    executor.update_parameters(
        job_name=name,
        partition=settings.partition,
        account=settings.account,
        time=settings.minutes,
        mem=settings.central_memory if is_central else settings.memory,
        cpus_per_task=1,
        array_parallelism=settings.max_running,
        stderr_to_stdout=True,
        wckey=None,
        setup=[*(f"export {key}={value}" for key, value in SINGLE_THREADED.items()), *settings.setup],
        additional_parameters=settings.options,
    )
    try:
        return executor.map_array(_execute_all, [corpus] * len(shares), shares)
    except submitit.core.utils.FailedJobError as error:
        raise DatapipeError(f"Slurm refused the jobs. See `[slurm]` in the recipe. {str(error).strip()}") from None


def _execute_all(corpus: Corpus, tasks: Sequence[Task]) -> list[Result]:
    return [execute(corpus, task) for task in tasks]


def _as_they_end(jobs: list[Any], name: str) -> Iterator[tuple[Any, list[Result] | None]]:
    """It asks `squeue`, since not every cluster keeps the accounts that submitit would ask."""
    next_look, absent_before = time.monotonic() + _QUEUE_SECONDS, set[str]()
    while jobs:
        time.sleep(_RESULT_SECONDS)
        lost = set[str]()
        if time.monotonic() > next_look:
            command = ["squeue", "--noheader", "--array", "--format=%i:%t", f"--name={name}"]
            queue = subprocess.run(command, capture_output=True, text=True, check=False)
            # A job that is completing (CG) has ended, and can stay in that state for long.
            present = {line.partition(":")[0] for line in queue.stdout.split() if not line.endswith(":CG")}
            absent = {job.job_id for job in jobs} - present if queue.returncode == 0 else set()
            # Twice in a row, since a shared file system may show a result late.
            lost, absent_before, next_look = absent & absent_before, absent, time.monotonic() + _QUEUE_SECONDS
        for job in [job for job in jobs if job.paths.result_pickle.exists() or job.job_id in lost]:
            jobs.remove(job)
            yield job, _results_of(job)


def _results_of(job: Any) -> list[Result] | None:
    from submitit.core.utils import pickle_load

    outcome, results = pickle_load(job.paths.result_pickle) if job.paths.result_pickle.exists() else ("lost", None)
    return results if outcome == "success" else None
