"""Brings a home up to date: it launches whatever can run, in waves, until nothing can."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DamagedFile, DatapipeError, NotReady
from datapipe_assets.insight.status import problems_of
from datapipe_assets.maintenance.intake import register_all
from datapipe_assets.maintenance.mending import forget_damaged, mend
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.errors import TransientError
from datapipe_assets.runner.tasks import Goal, Result, Task, next_tasks

_ATTEMPTS, _MOST_PROBLEMS = 3, 5


class Launcher(Protocol):
    def load_models(self, corpus: Corpus) -> None:
        """Fails by name if a model cannot be used."""

    def run(self, corpus: Corpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """Gives each task as it ends."""


@dataclass
class Outcome:
    tasks: int = 0
    problems: list[str] = field(default_factory=list)

    def raise_problems(self) -> None:
        if self.problems:
            more = len(self.problems) - _MOST_PROBLEMS
            rest = [f"And {more} more: see `datapipe status`."] if more > 0 else []
            raise DatapipeError("\n".join([*self.problems[:_MOST_PROBLEMS], *rest]))


@dataclass
class Builder:
    """The caller holds the home: see `exclusive`."""

    corpus: Corpus
    launcher: Launcher
    say: Callable[[str], None]
    progress: Callable[[str, int, int], None] = lambda job, ended, total: None
    _sound: set[str] = field(default_factory=set)

    def take_in(self, sources: Sequence[Source], recipe_file: Path | None) -> None:
        """Registers inputs, and puts the recipe in force once it has proved usable."""
        self.corpus.check_resources()
        self.launcher.load_models(self.corpus)
        register_all(self.corpus, [*self.corpus.recipe.sources, *sources], self.say)
        if recipe_file:
            self.corpus.home.adopt_recipe(recipe_file)

    def build(self, goal: Goal, verify: bool = False) -> Outcome:
        self.corpus.note_build()
        damaged = mend(self.corpus, self.say, verify, self._sound)
        if verify:
            self.say(f"{damaged:,} partitions had files that were missing or damaged.")
        return self.try_out(self.corpus, goal)

    def try_out(self, corpus: Corpus, goal: Goal) -> Outcome:
        """Commits what any recipe needs, without making that the one in force."""
        outcome, attempts, faults = Outcome(), Counter[str](), dict[str, str]()
        plan = corpus.plan()
        if forget_damaged(plan, sound=self._sound):
            plan = plan.again()
        while tasks := [task for task in next_tasks(plan, goal) if attempts[task.key] < _ATTEMPTS]:
            outcome.tasks += len(tasks)
            ended, totals, is_stale = Counter[str](), Counter(task.job for task in tasks), False
            for job, total in totals.items():
                self.progress(job, 0, total)
            for task, result in self.launcher.run(corpus, tasks):
                ended[task.job] += 1
                self.progress(task.job, ended[task.job], totals[task.job])
                for path in result.manifests:
                    plan.catalog.add(path)
                self._sound.update(result.manifests)
                for warning in result.warnings:
                    self.say(warning)
                may_pass = isinstance(result.fault, TransientError | DamagedFile | NotReady | None)
                attempts[task.key] += 1 if may_pass else _ATTEMPTS
                faults[task.key] = str(result.fault or "The code or a model changed while it ran. Run again.")
                is_stale |= bool(result.fault) or not task.stages
            if is_stale:  # A task may have found a damaged file, and deleted it.
                self._sound.clear()
            plan = corpus.plan() if is_stale else plan.again()
            if forget_damaged(plan, sound=self._sound):
                plan = plan.again()
        stuck = {faults[task.key]: task for task in next_tasks(plan, goal)}
        outcome.problems = problems_of(plan.failures())
        outcome.problems += [f"{task.job} ({task.partition}): {fault}" for fault, task in stuck.items()]
        return outcome
