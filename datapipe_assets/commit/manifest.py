"""The stored records of work: a receipt for each checkpoint, and a manifest for each partition."""

from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from datapipe_assets.commit.digest import digest
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.object_store import ObjectStore

Area = Literal["manifests", "receipts", "data"]
Record = TypeVar("Record", bound=BaseModel)


class StoredFile(BaseModel, frozen=True):
    path: str
    sha256: str
    size: int
    etag: str | None


class Table(StoredFile, frozen=True):
    """One stage's rows for one chunk."""

    kept: int


class Blocks(StoredFile, frozen=True):
    """A file of which each shard or bucket downstream reads one byte range."""

    starts: list[int]


class Receipt(BaseModel):
    format: Literal[2] = 2
    files: dict[str, StoredFile] = {}
    tables: dict[str, Table] = {}
    """By chunk."""
    exchanges: dict[str, list[Blocks]] = {}
    extra_columns: dict[str, str] = {}
    """The columns that the stage wrote without declaring them, each with its serialized type."""
    summary: dict[str, Any] = {}
    sources: list[str] = []
    """The input files that the checkpoint covers, if its tables can stand in for them."""

    def all_files(self) -> list[StoredFile]:
        return [*self.files.values(), *self.tables.values(), *(one for each in self.exchanges.values() for one in each)]

    def digest(self) -> str:
        files = {name: file.sha256 for name, file in [*self.files.items(), *self.tables.items()]}
        exchanges = {name: [(file.sha256, file.starts) for file in each] for name, each in self.exchanges.items()}
        return digest(files, exchanges, self.summary)


class Verdict(BaseModel, frozen=True):
    passed: bool
    message: str
    blamed: list[str] = []
    """The input files that caused a failure."""


class Manifest(Receipt):
    stage: str
    partition: Partition
    fingerprint: str
    table_list: StoredFile | None = None
    """Holds `tables` when there are many, so that the manifest stays small. `Files.tables` reads either."""
    content: str = ""
    """A hash that is equal for equal results, however and whenever they came about."""
    models: dict[str, str] = {}
    """The SHA-256 of each model, by its name in the recipe."""
    verdicts: dict[str, Verdict] = {}
    error: Verdict | None = None
    cpu_seconds: float = 0
    store_requests: int = 0
    finished: datetime

    def content_for(self, crawl: str) -> str:
        """The same for the exchange that is addressed to one crawl."""
        return digest([(file.sha256, file.starts) for file in self.exchanges.get(crawl, ())])

    @property
    def failures(self) -> list[Verdict]:
        """Why the data may not go on. Empty if it may."""
        return [self.error] if self.error else [verdict for verdict in self.verdicts.values() if not verdict.passed]

    @property
    def problems(self) -> list[str]:
        return [f"{self.stage} ({self.partition}): {failure.message}" for failure in self.failures]


def load_record(store: ObjectStore, path: str, kind: type[Record]) -> Record | None:
    """None if it is missing or damaged: either way its work is done again."""
    try:
        return kind.model_validate_json(store.get(path))
    except (FileNotFoundError, ValidationError):
        return None


def save_record(store: ObjectStore, path: str, record: BaseModel) -> None:
    store.put(path, record.model_dump_json().encode())


def folder_of(area: Area, stage: str, partition: Partition) -> str:
    number = partition.bucket if partition.shard is None else partition.shard
    return f"{scope_of(area, partition.crawl)}/{stage}/{'all' if number is None else f'{number:03d}'}"


def scope_of(area: Area, crawl: str | None) -> str:
    """The folder of one crawl's objects, or of the dataset's."""
    return f"{area}/dataset" if crawl is None else f"{area}/crawl={crawl}"
