"""Makes what has failed, or is damaged, count as missing, so that it is made again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from datapipe_assets.assets.extracted import ExtractionCounts, extracted
from datapipe_assets.assets.support.shard_reader import BLOCKED_HOSTS, missing_file
from datapipe_assets.commit.catalog import Entry
from datapipe_assets.commit.manifest import Receipt, folder_of, load_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DamagedFile
from datapipe_assets.insight.status import some_files
from datapipe_assets.resources.errors import InputMissing
from datapipe_assets.resources.input_files import forget_blocked_hosts, list_inputs
from datapipe_assets.stages.read.part import Part

Say = Callable[[str], None]


def mend(corpus: Corpus, say: Say, read_every_file: bool = False, sound: set[str] | None = None) -> int:
    """What a run or a backfill begins with. Returns the number of damaged partitions."""
    damaged = forget_damaged(corpus.plan(), read_every_file, sound)
    forget_deleted_bad_files(corpus.plan(), say)
    plan = corpus.plan()
    _forget_stand_ins(plan)
    forget_errors(plan)
    return damaged


def forget_errors(plan: Plan) -> None:
    """A failed gate would only fail again, so it stays."""
    for failure in plan.failures():
        if failure.error and (entry := plan.entry(plan.pipeline[failure.stage], failure.partition)):
            plan.catalog.delete(entry)
    for path in plan.store.list(BLOCKED_HOSTS):
        plan.store.delete(path)
    forget_blocked_hosts()


def forget_damaged(plan: Plan, read_every_file: bool = False, sound: set[str] | None = None) -> int:
    """Goes by the store's listing, unless it is to `read_every_file`. `sound` remembers the manifests already checked.

    Work can make an older manifest current again, so call this once more before taking the home for finished.
    """
    sound = set() if sound is None else sound

    def is_sound(entry: Entry) -> bool:
        with suppress(DamagedFile):
            manifest = plan.catalog.load(entry.path)
            if read_every_file and not entry.has_failed:
                return all(list(map(plan.files.has_checksum, plan.files.of(manifest))))
            return entry.has_failed or plan.files.intact(manifest)
        return False

    entries = [entry for entry in _entries(plan) if entry.path not in sound]
    damaged = [entry for entry in entries if not is_sound(entry)]
    sound |= {entry.path for entry in entries} - {entry.path for entry in damaged}
    for entry in damaged:
        plan.catalog.delete(entry)
    if damaged:
        for path in plan.store.list("indexes"):
            plan.store.delete(path)
    return len(damaged)


def forget_deleted_bad_files(plan: Plan, say: Say) -> bool:
    """Deleting the file that holds a crawl frees the crawl. Says whether any was freed."""
    changed = False
    for name, failures in plan.held.items():
        blamed = {file for failure in failures for verdict in failure.failures for file in verdict.blamed}
        crawl = plan.register[name]
        gone = {part.file for part in crawl.listing.parts if _is_blamed(part, blamed) and not _exists(part)}
        if gone:
            say(f"{name}: {some_files(sorted(gone))} could not be read and is deleted, so it leaves the crawl.")
            changed |= plan.register.save(crawl, [part for part in crawl.listing.parts if part.file not in gone])
    return changed


def _entries(plan: Plan) -> Iterator[Entry]:
    for stage in plan.pipeline.stages:
        # A manifest that cannot be read is deleted as it is met, and all that follows it is then missing.
        with suppress(DamagedFile):
            yield from filter(None, [plan.entry(stage, partition) for partition in plan.partitions(stage)])


def _is_blamed(part: Part, blamed: set[str]) -> bool:
    return part.file in blamed or any(file.startswith(f"{part.file}/") or file in part.members for file in blamed)


def _exists(part: Part) -> bool:
    if "://" not in part.location:
        return Path(part.location).exists()
    try:
        return not part.location.startswith("s3://") or bool(list_inputs(part.location))
    except InputMissing:
        return False


def _forget_stand_ins(plan: Plan) -> None:
    """An earlier extraction stands in for an input that is gone only until that is back, as a mounted disk may be."""
    for manifest in plan.manifests(extracted):
        gone, partition = set(manifest.summary["gone"]), manifest.partition
        parts = plan.register[partition.crawl or ""].listing.parts if gone else ()
        back = {
            part.file for part in parts if part.file in gone and "://" not in part.location and not missing_file(part)
        }
        if back and (entry := plan.entry(extracted, partition)):
            for path in plan.store.list(folder_of("receipts", extracted.name, partition)):
                if (receipt := load_record(plan.store, path, Receipt)) and back & {
                    *ExtractionCounts(**receipt.summary).gone
                }:
                    plan.store.delete(path)
            plan.catalog.delete(entry)
