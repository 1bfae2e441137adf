"""The record of what was taken down, which also keeps it out of later crawls."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.object_store import ObjectStore


class Removed(BaseModel, frozen=True):
    id: str
    url: str | None
    crawl: str
    file: str
    """The input that still holds it."""
    offset: int
    text_mark: str | None
    because: Literal["named", "duplicate"]


class Takedown(BaseModel, frozen=True):
    format: Literal[1] = 1
    time: datetime
    targets: tuple[str, ...]
    documents: tuple[Removed, ...]

    @property
    def path(self) -> str:
        return f"takedowns/{self.time:%Y%m%dT%H%M%SZ}-{digest(self.targets)[:8]}.json"


def load_takedowns(store: ObjectStore) -> list[Takedown]:
    takedowns = []
    for path in sorted(store.list("takedowns")):
        try:
            takedowns.append(Takedown.model_validate_json(store.get(path)))
        except ValidationError:
            advice = "Restore it, or delete it and repeat that takedown."
            raise DatapipeError(f"The takedown record {store.address(path)} is damaged. {advice}") from None
    return takedowns


def save_takedown(store: ObjectStore, takedown: Takedown) -> None:
    store.put(takedown.path, takedown.model_dump_json(indent=2).encode())
