"""An order asks the `advance` sensor to reach a goal. Without one, an edited recipe starts nothing."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate, chain
from typing import Literal

from pydantic import BaseModel, Field

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import load_record, save_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.runner.tasks import Goal, Task, next_tasks


class Order(BaseModel, frozen=True):
    format: Literal[2] = 2
    goal: Goal = Goal()
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def path(self) -> str:
        return f"orders/{digest(self.goal)}.json"

    def place(self, store: ObjectStore) -> None:
        save_record(store, self.path, self)

    def close(self, store: ObjectStore) -> None:
        """Unless it has been placed again since."""
        if load_record(store, self.path, Order) == self:
            store.delete(self.path)


def standing_orders(store: ObjectStore) -> list[Order]:
    return [order for path in store.list("orders") if (order := load_record(store, path, Order))]


def name_of(task: Task) -> str:
    """Unlike a task's key, this stays the same while a run goes through its stages."""
    return f"{task.job} ({task.partition})"


def ready_tasks(plan: Plan, goals: Iterable[Goal]) -> Iterator[Task]:
    seen = set()
    for task in chain.from_iterable(next_tasks(plan, goal) for goal in goals):
        if name_of(task) not in seen:
            seen.add(name_of(task))
            yield task


def for_one_run(plan: Plan, tasks: Sequence[Task]) -> list[Task]:
    """Those that are not worth a run each: a takedown's chores, and all but extraction if the documents are few."""
    later = [task for task in tasks if extracted.name not in task.stages]
    crawls = {task.partition.crawl for task in later}
    is_small = has_few_documents(plan, plan.members if None in crawls else filter(None, crawls))
    return [task for task in later if is_small or not task.stages]


def has_few_documents(plan: Plan, crawls: Iterable[str]) -> bool:
    manifests = (plan.manifest(extracted, each) for crawl in crawls for each in plan.partitions(extracted, crawl))
    totals = accumulate(manifest.summary["received"] for manifest in manifests if manifest)
    return all(total <= plan.recipe.automation.max_documents_in_one_run for total in totals)
