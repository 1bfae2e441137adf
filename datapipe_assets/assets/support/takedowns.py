"""The record of what was taken down, which also keeps it out of later crawls."""

from base64 import b64decode
from datetime import datetime
from functools import lru_cache
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.stages.screen import TakenDown

FOLDER = "takedowns"


class Removed(BaseModel, frozen=True):
    id: str
    url: str | None
    crawl: str
    file: str
    """The input that still holds it."""
    offset: int
    text_mark: str | None
    minhash: str | None = None
    """In base64. It recognises near copies, and gives none of the text."""
    because: Literal["named", "duplicate"]


class Takedown(BaseModel, frozen=True):
    format: Literal[1, 2] = 2
    time: datetime
    targets: tuple[str, ...]
    documents: tuple[Removed, ...] = ()
    remove_versions: bool = False
    """Whether the dataset versions that hold the documents are deleted too."""

    @property
    def name(self) -> str:
        return f"{self.time:%Y%m%dT%H%M%SZ}-{digest(self.targets)[:8]}.json"


def load_takedown(store: ObjectStore, path: str) -> Takedown:
    try:
        return Takedown.model_validate_json(store.get(path))
    except ValidationError:
        advice = "Restore it, or delete it and repeat that takedown."
        raise DatapipeError(f"The takedown record {store.address(path)} is damaged. {advice}") from None


@lru_cache(maxsize=1)
def taken_down(store: ObjectStore, paths: tuple[str, ...]) -> TakenDown:
    takedowns = [load_takedown(store, path) for path in paths]
    documents = [document for takedown in takedowns for document in takedown.documents]
    return TakenDown(
        (target for takedown in takedowns for target in takedown.targets),
        (mark for document in documents for mark in (document.id, document.text_mark) if mark),
        [np.frombuffer(b64decode(document.minhash), "<u4") for document in documents if document.minhash],
    )
