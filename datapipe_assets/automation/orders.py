"""An order asks the `advance` sensor to bring everything up to date. Without one, an edited recipe starts nothing."""

from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from datapipe_assets.commit.plan import Plan
from datapipe_assets.resources.object_store import ObjectStore

_PATH = "order.json"


class Order(BaseModel, frozen=True):
    format: Literal[1] = 1
    token: str = Field(default_factory=lambda: uuid4().hex[:8])
    then_purge: bool = False
    """A takedown waits for it."""


def standing_order(store: ObjectStore) -> Order | None:
    try:
        return Order.model_validate_json(store.get(_PATH))
    except (FileNotFoundError, ValidationError):
        return None


def place_order(store: ObjectStore, then_purge: bool = False) -> None:
    earlier = standing_order(store)
    store.put(_PATH, Order(then_purge=then_purge or bool(earlier and earlier.then_purge)).model_dump_json().encode())


def close_order(store: ObjectStore, order: Order) -> None:
    if standing_order(store) == order:
        store.delete(_PATH)


def forget_errors(plan: Plan) -> int:
    """Makes partitions that met an error count as missing. A failed gate would only fail again, so it stays."""
    errors = [failure for scope in [*plan.crawls, None] for failure in plan.failures(scope) if failure.error]
    for failure in errors:
        plan.store.delete(plan.path(plan.stage(failure.stage), failure.partition, failed=True))
    return len(errors)


def forget_damaged(plan: Plan) -> int:
    """Makes partitions with a missing or damaged file count as missing."""
    damaged = [(stage, each) for stage in plan.stages for each in plan.manifests(stage) if not plan.files.intact(each)]
    for stage, manifest in damaged:
        plan.store.delete(plan.path(stage, manifest.partition))
    return len(damaged)
