"""Finds stored objects that nothing current refers to."""

from collections.abc import Iterator, Sequence

from datapipe_assets.commit.crawls import crawl_names
from datapipe_assets.commit.manifest import Manifest, Receipt, folder_of, load_record, scope_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.diff import named_version, stored_versions
from datapipe_assets.insight.status import newest

Objects = dict[str, int]
"""Sizes by path."""


def find_garbage(plan: Plan, dataset_versions: Sequence[str] = ()) -> Objects:
    """A partition that is not committed keeps all it has: its next run may build on any of it."""
    garbage: Objects = {}
    for stage in plan.stages:
        for manifest in plan.manifests(stage):
            garbage |= superseded(plan, stage, manifest)
    listings = {plan.crawl(name).listing_path for name in crawl_names(plan.store)}
    garbage |= {path: size for path, size in objects_in(plan, "listings").items() if path not in listings}
    for retired in set(crawl_names(plan.store)) - set(plan.crawls):
        folders = (scope_of("manifests", retired), scope_of("receipts", retired), scope_of("data", retired))
        garbage |= objects_in(plan, *folders)
    for name in dataset_versions:
        version, current = named_version(stored_versions(plan), name), newest(plan, "packed_dataset")
        if current and current.notes["folder"] == plan.store.address(version.folder):
            raise DatapipeError(f"{version.name} is the current dataset, so it is not removed.")
        garbage |= objects_in(plan, version.folder, f"reports/{version.name}")
    return garbage


def superseded(plan: Plan, stage: Stage, manifest: Manifest) -> Objects:
    """What lies in a partition's folders and is no part of its commit."""
    if not plan.files.intact(manifest):
        return {}
    needed = {file.path for file in manifest.files.values()}
    # A dataset's manifests are its history, and weigh nothing.
    history = [] if stage.name == "packed_dataset" else [folder_of("manifests", stage.name, manifest.partition)]
    found = objects_in(plan, folder_of("data", stage.name, manifest.partition), *history)
    found |= dict(_spent_receipts(plan, folder_of("receipts", stage.name, manifest.partition), needed))
    return {
        path: size
        for path, size in found.items()
        if path not in needed and path != plan.path(stage, manifest.partition)
    }


def objects_in(plan: Plan, *folders: str) -> Objects:
    return {path: stamp.size for folder in folders for path, stamp in plan.store.list(folder).items()}


def remove(plan: Plan, objects: Objects) -> None:
    """Records go before their files, so that none is left pointing at nothing."""
    for path in sorted(objects, key=lambda path: (not path.endswith(".json"), path)):
        plan.store.delete(path)


def _spent_receipts(plan: Plan, folder: str, needed: set[str]) -> Iterator[tuple[str, int]]:
    for path, size in objects_in(plan, folder).items():
        receipt = load_record(plan.store, path, Receipt)
        if receipt is None or any(file.path not in needed for file in receipt.files.values()):
            yield path, size
