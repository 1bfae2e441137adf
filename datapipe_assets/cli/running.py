"""What the commands that run the pipeline share: its workers, its progress, and the summary when it ends."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from datapipe_assets.cli.printing import say
from datapipe_assets.cli.status import print_status
from datapipe_assets.corpus import Corpus
from datapipe_assets.runner.build import Builder, Outcome
from datapipe_assets.runner.lease import exclusive
from datapipe_assets.runner.pool import worker_pool
from datapipe_assets.runner.slurm import SlurmLauncher


@contextmanager
def builder_for(corpus: Corpus, args: argparse.Namespace, quiet: bool = False) -> Iterator[Builder]:
    """Enter this before any use of polars or the store."""
    columns = (BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    bars = Progress(
        *columns, console=Console(stderr=True), refresh_per_second=2, transient=True, disable=not sys.stderr.isatty()
    )
    shown: dict[str, TaskID] = {}

    def show(job: str, ended: int, total: int) -> None:
        if not ended:
            shown[job] = bars.add_task(job.replace("_", " "), total=total)
        bars.update(shown[job], completed=ended, visible=ended < total)
        if bars.disable and ended and not quiet:
            say(f"{ended}/{total} {job.replace('_', ' ')}")

    on_slurm = getattr(args, "slurm", False) or corpus.recipe.slurm.enabled
    workers = nullcontext(SlurmLauncher()) if on_slurm else worker_pool(args.workers, fork=True)
    with workers as launcher, exclusive(corpus, say), bars:
        yield Builder(corpus, launcher, say, show)


def finish(corpus: Corpus, outcome: Outcome) -> None:
    if not outcome.tasks:
        say("Nothing to do: everything is up to date." if not outcome.problems else "Nothing can be done.")
    print_status(corpus.plan(), with_problems=False)
    outcome.raise_problems()
