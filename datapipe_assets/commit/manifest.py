"""The stored records of work: a receipt for each checkpoint, and a manifest for each committed partition."""

from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.tally import Tally
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.object_store import ObjectStore


class StoredFile(BaseModel, frozen=True):
    path: str
    sha256: str
    size: int
    etag: str | None
    kept: int | None = None
    """For a chunk's table, how many of its documents go on."""


class Receipt(BaseModel, frozen=True):
    format: Literal[1] = 1
    files: dict[str, StoredFile] = {}
    tally: Tally = {}
    notes: dict[str, Any] = {}

    @property
    def content(self) -> str:
        """Equal for equal results, however and whenever they came about."""
        return digest({name: file.sha256 for name, file in self.files.items()}, self.tally, self.notes)


class Verdict(BaseModel, frozen=True):
    passed: bool
    message: str


class Manifest(Receipt, frozen=True):
    stage: str
    partition: Partition
    fingerprint: str
    models: dict[str, str] = {}
    """The SHA-256 of each model, by its name in the recipe."""
    verdicts: dict[str, Verdict] = {}
    error: str | None = None
    cpu_seconds: float = 0
    finished: datetime

    @property
    def problems(self) -> list[str]:
        """Why the data may not go on. Empty if it may."""
        failed = [f"Gate {name}: {verdict.message}" for name, verdict in self.verdicts.items() if not verdict.passed]
        return [f"{self.stage} ({self.partition}): {cause}" for cause in ([self.error] if self.error else failed)]

    @property
    def crawl(self) -> str | None:
        return self.partition.crawl

    @property
    def shard(self) -> int | None:
        return self.partition.shard

    @property
    def bucket(self) -> int | None:
        return self.partition.bucket


Record = TypeVar("Record", bound=Receipt)


def load_record(store: ObjectStore, path: str, kind: type[Record]) -> Record | None:
    """None if it is missing or damaged: either way its work is done again."""
    try:
        return kind.model_validate_json(store.get(path))
    except (FileNotFoundError, ValidationError):
        return None


def save_record(store: ObjectStore, path: str, record: Receipt) -> None:
    store.put(path, record.model_dump_json().encode())


def folder_of(area: Literal["manifests", "receipts", "data"], stage: str, partition: Partition) -> str:
    number = partition.bucket if partition.shard is None else partition.shard
    return f"{scope_of(area, partition.crawl)}/{stage}/{'all' if number is None else f'{number:03d}'}"


def scope_of(area: Literal["manifests", "receipts", "data"], crawl: str | None) -> str:
    """The folder of one crawl's objects, or of the dataset's."""
    return f"{area}/dataset" if crawl is None else f"{area}/crawl={crawl}"
