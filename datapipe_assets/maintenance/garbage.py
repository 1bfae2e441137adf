"""Finds stored objects that nothing current refers to."""

from collections.abc import Iterable, Sequence

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.support.shard_reader import missing_file
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.manifest import Receipt, folder_of, load_record
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import latest_version, named_version, stored_versions
from datapipe_assets.loader.index import DESCRIPTION_FILE
from datapipe_assets.partitions.partition import Partition

Objects = dict[str, int]
"""Sizes by path."""

RETIRED = "retired"
"""Holds the id and URL of records whose tables are gone, so that a takedown can find them in older datasets."""

_AREAS = ("manifests", "receipts", "data")


def find_garbage(plan: Plan, dataset_versions: Sequence[str] = ()) -> Objects:
    """A partition that is not committed keeps all it has: its next run may build on any of it."""
    current = {_folder(stage.name, each) for stage in plan.pipeline.stages for each in plan.partitions(stage)}
    unfinished = {
        _folder(stage.name, partition)
        for stage in plan.pipeline.stages
        for partition in plan.partitions(stage)
        if not ((manifest := plan.manifest(stage, partition)) and plan.files.intact(manifest))
    }
    # A file that is gone may have been another shard's, and a stage that the recipe lacks may be back soon.
    busy = {folder.split("/")[0] for folder in unfinished if stage_of(f"data/{folder}") == extracted.name}
    is_finished = bool(plan.members) and plan.is_committed(packed_dataset, Partition())

    def is_spared(path: str) -> bool:
        folder = path.partition("/")[2].rpartition("/")[0]
        return folder in unfinished or folder.split("/")[0] in busy or not (folder in current or is_finished)

    garbage = {path: size for path, size in unreferenced(plan).items() if not is_spared(path)}
    for path in _only_copies(plan):
        garbage.pop(path, None)
    listings = {plan.register[name].listing_path for name in plan.register.all_names}
    garbage |= {
        path: size for path, size in objects_in(plan, "listings", "indexes", "tasks").items() if path not in listings
    }
    if is_finished:
        garbage |= unfinished_versions(plan)
    latest = latest_version(plan)
    for version in (named_version(stored_versions(plan), name) for name in dataset_versions):
        if latest and version.folder == latest.folder:
            raise DatapipeError(f"{version.name} is the current dataset, so it is not removed.")
        garbage |= objects_in(plan, version.folder, f"reports/{version.name}")
    return garbage


def unreferenced(plan: Plan) -> Objects:
    """What no current manifest needs. Tokenizers stay, or going back to a recipe would change its token ids."""
    needed = current_files(plan)
    stored = {path: size for path, size in objects_in(plan, *_AREAS).items() if path not in needed}
    for path in [path for path in stored if path.startswith("receipts/")]:
        receipt = load_record(plan.store, path, Receipt)
        if receipt and receipt.all_files() and all(file.path in needed for file in receipt.all_files()):
            del stored[path]
    # A dataset's manifests are its history, and weigh nothing.
    return {path: size for path, size in stored.items() if stage_of(path) not in (tokenizer.name, packed_dataset.name)}


def current_files(plan: Plan) -> set[str]:
    entries = (plan.entry(stage, each) for stage in plan.pipeline.stages for each in plan.partitions(stage))
    paths = [entry.path for entry in entries if entry]
    return {*paths, *(file.path for path in paths for file in plan.files.of(plan.catalog.load(path)))}


def unfinished_versions(plan: Plan) -> Objects:
    """What a killed run left of a dataset that is no longer being built."""
    stored, needed = objects_in(plan, "datasets"), current_files(plan)
    described = {path.rpartition("/")[0] for path in stored if path.endswith(f"/{DESCRIPTION_FILE}")}
    return {
        path: size
        for path, size in stored.items()
        if "/".join(path.split("/")[:3]) not in described and path not in needed
    }


def objects_in(plan: Plan, *folders: str) -> Objects:
    return {path: stamp.size for folder in folders for path, stamp in plan.store.list(folder).items()}


def stage_of(path: str) -> str:
    return path.split("/")[2]


def is_extracted_table(path: str) -> bool:
    return path.startswith("data/") and path.endswith(".parquet") and stage_of(path) == extracted.name


def remove(plan: Plan, paths: Iterable[str]) -> None:
    """Records go before their files, so that none is left pointing at nothing."""
    ordered = sorted(paths, key=lambda path: (not path.endswith(".json"), path))
    _retire(plan, list(filter(is_extracted_table, ordered)))
    for path in ordered:
        plan.store.delete(path)
    plan.store.remove_partial_writes()


def _folder(stage: str, partition: Partition) -> str:
    return folder_of("data", stage, partition).removeprefix("data/")


def _only_copies(plan: Plan) -> set[str]:
    """The text of inputs that the recipe leaves out for now, and that could not be read again."""
    spared = set()
    for name in plan.register.names:
        crawl = plan.register[name]
        if excluded := {each.file for each in crawl.excluded(plan.recipe.input.exclude)}:
            gone = {part.name for part in crawl.listing.parts if part.file in excluded and missing_file(part)}
            for path in plan.store.list(folder_of("receipts", extracted.name, Partition(name)).rpartition("/")[0]):
                if (receipt := load_record(plan.store, path, Receipt)) and gone.intersection(receipt.sources):
                    spared |= {path, *(file.path for file in receipt.all_files())}
    return spared


def _retire(plan: Plan, tables: list[str]) -> None:
    by_crawl: dict[str, list[str]] = {}
    for path in tables:
        by_crawl.setdefault(path.split("/")[1].removeprefix("crawl="), []).append(path)
    for crawl, paths in by_crawl.items():
        manifests = plan.manifests(extracted, crawl)
        current = [table.path for manifest in manifests for table in plan.files.tables(manifest).values()]
        records = scan_extracted(plan, paths, ["id", "url", "file", "offset"]).drop_nulls("url")
        if current:
            records = records.join(scan_extracted(plan, current, ["id"]), "id", "anti")
        if not (gone := records.drop("path").unique("id").collect()).is_empty():
            plan.files.write(gone, f"{RETIRED}/crawl={crawl}")


def scan_extracted(plan: Plan, paths: Sequence[str], columns: Sequence[str]) -> pl.LazyFrame:
    """These columns of extracted tables of any format, and the `path` of each."""
    schema = {name: extracted.all_columns[name].dtype for name in columns}
    scanned = plan.files.scan(
        *paths, schema=schema, extra_columns="ignore", missing_columns="insert", include_file_paths="path"
    )
    return scanned.with_columns(pl.col("path").str.strip_prefix(plan.store.address("")))
