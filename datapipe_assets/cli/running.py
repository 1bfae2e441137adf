"""What the commands that run the pipeline share: progress while it runs, and the summary when it ends."""

import sys

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from datapipe_assets.automation.phases import Phase
from datapipe_assets.automation.runner import Outcome, Runner
from datapipe_assets.cli.printing import say
from datapipe_assets.cli.status import print_status
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.home import Home

_MOST_PROBLEMS = 5


def run_with_progress(runner: Runner, crawl: str | None = None, until: str | None = None) -> Outcome:
    columns = (BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    bars = Progress(*columns, console=Console(stderr=True), refresh_per_second=2, disable=not sys.stderr.isatty())
    tasks: dict[Phase, TaskID] = {}

    def show(phase: Phase, ended: int, total: int) -> None:
        names = ", ".join(stage.name for stage in phase.stages)
        if not ended:
            tasks[phase] = bars.add_task(names, total=total)
        bars.update(tasks[phase], completed=ended)
        if bars.disable and ended:
            say(f"{ended}/{total} {names}")

    with bars:
        return runner.run(show, crawl, until)


def finish(home: Home, outcome: Outcome) -> None:
    if not outcome.runs:
        say("Nothing to do: everything is up to date.")
    print_status(plan_of(home), with_problems=False)
    raise_problems(outcome)


def raise_problems(outcome: Outcome) -> None:
    if outcome.problems:
        more = len(outcome.problems) - _MOST_PROBLEMS
        rest = [f"And {more} more: see `datapipe status`."] if more > 0 else []
        raise DatapipeError("\n".join([*outcome.problems[:_MOST_PROBLEMS], *rest]))
