"""Reads a shard's input files into tables. A file that cannot be read is named, and the others are still read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from datapipe_assets.assets.support.earlier_extractions import EarlierExtractions
from datapipe_assets.commit.digest import digest
from datapipe_assets.errors import DatapipeError, describe
from datapipe_assets.resources.errors import HostBlocked, InputMissing, ResourceError, TransientError
from datapipe_assets.resources.input_files import host_of_input, shown
from datapipe_assets.resources.object_store import ObjectStore
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import Record

BLOCKED_HOSTS = "blocked_hosts"
"""A folder of the store, by which a 403 in one shard stops the requests of all."""


@dataclass
class BatchReader:
    """For the parts that share a checkpoint: one input file, or many small ones."""

    store: ObjectStore
    earlier: EarlierExtractions
    read: Callable[[Part], Iterable[Record]]
    extract: Callable[[Iterable[Record]], Iterable[pl.DataFrame]]
    records: int = 0
    """Counted as they are read, so that one lost on the way to a table shows."""
    gone: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    """By file."""

    def tables(self, parts: Sequence[Part]) -> Iterator[pl.DataFrame]:
        missing: list[tuple[Part, InputMissing]] = []
        yield from self.extract(record for part in parts for record in self._records(part, missing))
        for part, error in missing:
            if (tables := self.earlier.tables_of(part)) is None:
                self.faults[part.file] = str(error)
                continue
            self.gone.append(part.file)
            for table in tables:
                self.records += table.height
                yield table

    def _records(self, part: Part, missing: list[tuple[Part, InputMissing]]) -> Iterator[Record]:
        before = self.records
        try:
            self._check_reachable(part)
            for record in self.read(part):
                self.records += 1
                yield record
        except HostBlocked as error:
            self.store.put(f"{BLOCKED_HOSTS}/{digest(error.host)}", b"")
            raise
        except TransientError:
            raise
        except (DatapipeError, ResourceError) as error:
            if isinstance(error, InputMissing) and self.records == before:
                missing.append((part, error))
            else:
                self.faults[part.file] = str(error)
        except Exception as error:
            self.faults[part.file] = unreadable(part, error)

    def _check_reachable(self, part: Part) -> None:
        if (host := host_of_input(part.location)) and self.store.stamp(f"{BLOCKED_HOSTS}/{digest(host)}"):
            raise HostBlocked(host)
        if absent := missing_file(part):
            raise InputMissing(f"{absent} no longer exists, and nothing was extracted from it.")


def unreadable(part: Part, error: Exception) -> str:
    where = shown(part.location)
    return f"{where} cannot be read: {describe(error).replace(part.location, where)}"


def missing_file(part: Part) -> Path | None:
    """The first of a part's local files that does not exist."""
    if "://" in part.location:
        return None
    folder = Path(part.location)
    files = [folder / member for member in part.members] if part.members and not folder.is_file() else [folder]
    return next((file for file in files if not file.exists()), None)
