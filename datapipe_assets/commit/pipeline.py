"""The stages in their order, and which of them each one depends on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.recipe import Recipe


@dataclass(frozen=True)
class Job:
    """Consecutive stages of one grain. One task makes one partition of them all."""

    name: str
    stages: Sequence[Stage]

    @property
    def grain(self) -> Grain:
        return self.stages[0].grain


class Pipeline:
    def __init__(self, jobs: Sequence[Job], recipe: Recipe) -> None:
        self.jobs = jobs
        self.stages = [stage for job in jobs for stage in job.stages]
        self.document_stages = [stage for stage in self.stages if stage.per_document]
        self.needs: dict[Stage, list[str]] = {}
        self.inputs: dict[Stage, list[Stage]] = {}
        """Those whose output it reads."""
        self.upstream: dict[Stage, list[Stage]] = {}
        """Those, and the ones that it only waits for."""
        self.spans_crawls: dict[Stage, bool] = {}
        """Whether its result depends on which crawls are in the dataset."""
        self._by_name: dict[str, Stage] = {}
        for stage in self.stages:
            self._add(stage, list(stage.needs(recipe) if callable(stage.needs) else stage.needs))

    def __getitem__(self, name: str) -> Stage:
        return self._by_name[name]

    def with_ancestors(self, stages: Iterable[Stage]) -> set[Stage]:
        found = set(stages)
        for stage in reversed(self.stages):
            if stage in found:
                found.update(self.upstream[stage])
        return found

    def providers(self, stage: Stage, need: str) -> list[Stage]:
        """The earlier stages that may have a part in one of the columns that it needs."""
        earlier = [each for each in self.document_stages if each in self.upstream and each is not stage]
        earlier = [each for each in earlier if self.stages.index(each) < self.stages.index(stage)]
        if "." in need:
            return [self[need.partition(".")[0]]]
        found = []
        for each in reversed(earlier):
            declares = need in each.all_columns and not each.all_columns[need].internal
            if declares or each.is_open or (need == "text" and "removed_lines" in each.columns):
                found.append(each)
            if declares:
                break
        return found

    def _add(self, stage: Stage, needs: list[str]) -> None:
        if stage.name in self._by_name:
            raise DatapipeError(f"Two stages are called {stage.name}. Give the step another `name` in the recipe.")
        earlier = [each for each in self._by_name.values() if each.per_document]
        wanted = {self[each.name] for each in stage.inputs}
        if earlier and (needs or stage.per_document):
            wanted.add(next(each for each in reversed(earlier) if each.drops))
            for need in needs:
                if not (providers := self.providers(stage, need)):
                    known = {name for each in earlier for name, one in each.all_columns.items() if not one.internal}
                    raise DatapipeError(
                        f"{stage.name} needs the column `{need}`, which no earlier stage writes. "
                        f"They write: {', '.join(sorted(known))}."
                    )
                wanted.update(providers)
            if stage.per_document:  # Fates are counted by language.
                wanted.update(self.providers(stage, "language"))
        self.needs[stage] = needs
        self.inputs[stage] = [each for each in self.stages if each in wanted]
        self.upstream[stage] = [*self.inputs[stage], *(each for each in stage.waits_for if each not in wanted)]
        inherited = any(self.spans_crawls[each] and not each.frozen for each in self.upstream[stage])
        self.spans_crawls[stage] = inherited or not stage.grain.per_crawl
        self._by_name[stage.name] = stage
