"""Which manifests the store holds. Their names say enough to plan by, so planning lists them and reads none."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest, folder_of, load_record, save_record, scope_of
from datapipe_assets.errors import DamagedFile
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.object_store import ObjectStore

_FAILED = "failed"
_MOST_WITHOUT_INDEX = 8
_INDEX = TypeAdapter(list[Manifest])


class Entry(NamedTuple):
    """A manifest, stored as `FINGERPRINT.CONTENT.json` or `FINGERPRINT.failed.json`."""

    path: str
    content: str

    @property
    def has_failed(self) -> bool:
        return self.content == _FAILED


class Catalog:
    def __init__(self, store: ObjectStore, is_narrow: bool = False) -> None:
        """A narrow one lists a partition at a time, which suits a worker. Otherwise it lists a crawl at a time."""
        self._store, self._is_narrow = store, is_narrow
        self._listed: set[str] = set()
        self._entries: dict[str, Entry] = {}
        self._manifests: dict[str, Manifest] = {}
        self._indexes: set[str] = set()

    def find(self, stage: str, partition: Partition, fingerprint: str) -> Entry | None:
        folder = folder_of("manifests", stage, partition)
        if (wanted := folder if self._is_narrow else scope_of("manifests", partition.crawl)) not in self._listed:
            self._listed.add(wanted)
            # Of two results with one fingerprint, every process takes the same, and a commit before a failure.
            for path in sorted(self._store.list(wanted), key=lambda path: (_FAILED not in path[-12:], path)):
                self.add(path)
        return self._entries.get(f"{folder}/{fingerprint}")

    def add(self, path: str) -> None:
        if path.rpartition("/")[2].count(".") == 2:  # Format 1 had no content in its names.
            key, content, _ = path.rsplit(".", 2)
            self._entries[key] = Entry(path, content)
            self._manifests.pop(path, None)

    def save(self, manifest: Manifest) -> Entry:
        earlier = self.find(manifest.stage, manifest.partition, manifest.fingerprint)
        entry = self.remember(manifest)
        save_record(self._store, entry.path, manifest)
        if earlier and earlier != entry:
            self._store.delete(earlier.path)
        return entry

    def remember(self, manifest: Manifest) -> Entry:
        content = _FAILED if manifest.failures else manifest.content
        path = f"{folder_of('manifests', manifest.stage, manifest.partition)}/{manifest.fingerprint}.{content}.json"
        self.add(path)
        self._manifests[path] = manifest
        return Entry(path, content)

    def delete(self, entry: Entry) -> None:
        self._store.delete(entry.path)
        self._entries.pop(entry.path.rsplit(".", 2)[0], None)

    def load(self, path: str) -> Manifest:
        if path not in self._manifests:
            if (manifest := load_record(self._store, path, Manifest)) is None:
                raise self._damaged(path)
            self._manifests[path] = manifest
        return self._manifests[path]

    def load_all(self, paths: Sequence[str]) -> list[Manifest]:
        """Manifests by their own paths, or by that of their index."""
        if not (paths and paths[0].startswith("indexes/")):
            return [self.load(path) for path in paths]
        try:
            return _INDEX.validate_json(self._store.get(paths[0]))
        except (FileNotFoundError, ValueError):
            raise self._damaged(paths[0]) from None

    def indexed(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Many manifests as one index, so that each of the workers that need them all makes one request."""
        if len(paths) <= _MOST_WITHOUT_INDEX:
            return tuple(paths)
        index = f"indexes/{digest(paths)}.json"
        if index not in self._indexes and not self._store.stamp(index):
            self._store.put(index, _INDEX.dump_json(self.load_all(paths)))
        self._indexes.add(index)
        return (index,)

    def _damaged(self, path: str) -> DamagedFile:
        self._store.delete(path)
        return DamagedFile(f"{self._store.address(path)} is missing or damaged. `datapipe run` rebuilds it.")
