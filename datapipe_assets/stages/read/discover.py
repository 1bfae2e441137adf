"""From what a user names to crawls and their parts."""

import gzip
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.input_files import InputFile, absolute, base_name, list_inputs, open_input, shown
from datapipe_assets.stages.read import hub
from datapipe_assets.stages.read.bundles import code_bundles, document_bundles, unread_bundles
from datapipe_assets.stages.read.dataset_folders import MAX_CARD_BYTES, not_for_training, splits_named_in
from datapipe_assets.stages.read.formats import (
    CONTAINERS,
    KNOWN_ENDINGS,
    TABLES,
    Format,
    ending_of,
    format_of,
    stem_of,
    unknown_format,
)
from datapipe_assets.stages.read.opened import opened
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.pieces import pieces_of
from datapipe_assets.stages.read.programming import programming_language_of
from datapipe_assets.stages.read.record import HELD_OUT, NOT_DATA, UNKNOWN_FORMAT, Unread

SNAPSHOT = re.compile(r"CC-MAIN-\d{4}-\d\d")
_IN_SNAPSHOT = re.compile(rf"(?:^|/)({SNAPSHOT.pattern})/(.+)")
_NOT_PAGES = re.compile(r"(^|/)(robotstxt|crawldiagnostics)/")
_BESIDE_PAGES = Unread(NOT_DATA, "in Common Crawl's layout, only the archives of pages are read")
_REPEATS_PAGES = Unread(NOT_DATA, "it repeats the pages of the WARC files beside it")
_SMALL_XML_BYTES = 512 << 10  # Most XML files are no dump, and there may be thousands.


class Found(NamedTuple):
    """One crawl's worth of an input."""

    name: str
    location: str
    parts: list[Part]
    """Every file is in one of them, also those that are not read."""
    skipped: list[str]
    """Files of no known format."""


def discover(source: Source, common_crawl: str) -> list[Found]:
    if SNAPSHOT.fullmatch(source.path) and not Path(source.path).exists():
        return [_published_snapshot(source, common_crawl.rstrip("/"))]
    if source.path.startswith(hub.PREFIX):
        label, found = source.path, [_hub_dataset(source)]
    else:
        location = absolute(source.path)
        label, found = shown(location), _crawls(location, list_inputs(location), source)
    if readable := list(filter(_has_input, found)):
        return readable
    reasons = {name: why for crawl in found for part in crawl.parts for name, why in part.unread.items()}
    if held_out := next((name for name, why in reasons.items() if why.fate == HELD_OUT), None):
        raise DatapipeError(f"{label} has no file to read. {held_out} is held out: {reasons[held_out].problem}.")
    cause = "".join(f" {name}: {why.problem}." for name, why in list(reasons.items())[:1])
    hint = " For a tree of code, pass --kind code." if any(map(programming_language_of, reasons)) else ""
    raise DatapipeError(f"{label} has no file to read.{cause} Known endings: {KNOWN_ENDINGS}.{hint}")


def crawls_in(location: str, files: Sequence[InputFile], source: Source) -> list[Found]:
    """A crawl for each Common Crawl snapshot among the files, and one named after the location for the rest."""
    return list(filter(_has_input, _crawls(location, files, source)))


def crawl_name(text: str) -> str:
    """A name that is safe as a partition key and in a path."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:60] or "crawl"


def _has_input(crawl: Found) -> bool:
    return any(part.format != "unread" for part in crawl.parts)


def _crawls(location: str, files: Sequence[InputFile], source: Source) -> list[Found]:
    snapshots: dict[str, list[InputFile]] = {}
    others = []
    for file in files:
        is_lone = file.location == location
        inside = None if source.name or is_lone else _IN_SNAPSHOT.search(f"{base_name(location)}/{file.name}")
        if inside:
            snapshots.setdefault(inside[1], []).append(file._replace(name=inside[2]))
        else:
            others.append(file)
    name = source.name or stem_of(base_name(location))
    if not any(_holds_pages(file.name) for own in snapshots.values() for file in own):
        return [_found(name, location, files, source, _not_for_training(files, source.splits))]
    archives = [file for file in others if format_of(file.name) in ("warc", "wacz")]
    found = [_snapshot(each, location, own, source) for each, own in snapshots.items()]
    beside = {file.name: _BESIDE_PAGES for file in others if format_of(file.name) not in ("warc", "wacz")}
    next(filter(_has_input, found)).parts.extend(unread_bundles(location, beside, "other unread"))
    return [*found, _found(name, location, archives, source, {})]


def _snapshot(name: str, location: str, files: Sequence[InputFile], source: Source) -> Found:
    """Its files are many and of about one size, so none is split."""
    unread = _not_pages(files)
    pages = [file for file in files if file.name not in unread][: source.max_files]
    parts = [_whole(file, "warc", source) for file in pages]
    folder = files[0].location.removesuffix(f"/{files[0].name}")
    return Found(name, location, parts + unread_bundles(folder, unread), [])


def _holds_pages(name: str) -> bool:
    return format_of(name) == "warc" and not _NOT_PAGES.search(name)


def _not_pages(files: Sequence[InputFile]) -> dict[str, Unread]:
    unread = {file.name: _BESIDE_PAGES for file in files if not _holds_pages(file.name)}
    wet = [file.name for file in files if file.name not in unread and ending_of(file.name) == ".wet"]
    if len(unread) + len(wet) < len(files):
        unread |= dict.fromkeys(wet, _REPEATS_PAGES)
    return unread


def _published_snapshot(source: Source, endpoint: str) -> Found:
    listing = f"{absolute(endpoint)}/crawl-data/{source.path}/warc.paths.gz"
    try:
        with open_input(listing) as stored, gzip.open(stored, "rt", encoding="utf-8-sig") as lines:
            paths = [line.strip() for line in lines if line.strip()]
    except (gzip.BadGzipFile, EOFError, UnicodeDecodeError) as error:
        raise DatapipeError(f"{shown(listing)} is not a gzipped list of paths: {error}.") from None
    if any(".." in path.split("/") for path in paths):
        raise DatapipeError(f"{shown(listing)} lists a path that leads out of its folder.")
    # Published files never change and are all about one size, so none of them needs to be asked about.
    parts = [
        Part(
            name=path.split(f"{source.path}/")[-1], location=f"{absolute(endpoint)}/{path}", size=1, version="published"
        )
        for path in paths[: source.max_files]
    ]
    return Found(crawl_name(source.name or source.path), endpoint, parts, [])


def _hub_dataset(source: Source) -> Found:
    repository = hub.list_repository(source.path)
    files = list(filter(repository.matches, repository.files))
    if not files:
        examples = ", ".join(file.name for file in repository.files[:5])
        raise DatapipeError(f"{source.path} matches no file. The dataset has {examples or 'none'}.")
    splits = source.splits or splits_named_in(repository.pattern)
    unread = _not_for_training(repository.files, splits, is_dataset=True)
    return _found(source.name or repository.name, repository.location, files, source, unread)


def _not_for_training(files: Sequence[InputFile], splits: Sequence[str], is_dataset: bool = False) -> dict[str, Unread]:
    if len(files) == 1 and not is_dataset:  # Whoever names one file wants it read.
        return {}
    locations = {file.name: file.location for file in files}

    def read_card(name: str) -> bytes:
        with opened(locations[name]) as card:
            return card.stream.read(MAX_CARD_BYTES)

    return not_for_training(list(locations), read_card, splits, is_dataset)


def _found(
    name: str, location: str, files: Sequence[InputFile], source: Source, left_out: Mapping[str, Unread]
) -> Found:
    wanted = [file for file in files if file.name not in left_out]
    if source.kind == "code" and _is_tree(wanted, is_dataset=bool(left_out)):
        return Found(crawl_name(name), location, code_bundles(location, files, source.max_files), [])
    unread = {file.name: left_out[file.name] for file in files if file.name in left_out}
    unread |= {file.name: unknown_format(file.name) for file in wanted if not format_of(file.name)}
    known = [(file, format) for file in wanted if (format := format_of(file.name))][: source.max_files]
    total = sum(file.size for file, _ in known)
    parts, documents = [], []
    for file, format in known:
        if format == "documents" or (format == "wiki" and file.size < _SMALL_XML_BYTES):
            documents.append(file)
        else:
            parts += pieces_of(_whole(file, format, source), share_of_crawl=file.size / max(total, 1))
    parts += document_bundles(location, documents) + unread_bundles(location, unread)
    skipped = [name for name, why in unread.items() if why.fate == UNKNOWN_FORMAT]
    return Found(crawl_name(name), location, parts, skipped)


def _is_tree(files: Sequence[InputFile], is_dataset: bool) -> bool:
    """Whether code lies in files of its own, and not in tables or in zip or tar files."""
    others = [file.name for file in files if format_of(file.name) not in (*TABLES, *CONTAINERS)]
    if is_dataset:  # It may come with a script that loads it.
        return sum(programming_language_of(name) is not None for name in others) > 1
    return len(others) == len(files) or any(map(programming_language_of, others))


def _whole(file: InputFile, format: Format, source: Source) -> Part:
    whole = Part(name=file.name, location=file.location, size=file.size, version=file.stamp, format=format)
    if format not in CONTAINERS:
        return whole
    # Which of its members are read is decided later, so what decides that is part of its version.
    format = "packed_code" if source.kind == "code" else format
    version = " ".join([file.stamp, format, *source.splits])
    return whole.model_copy(update={"format": format, "splits": source.splits, "version": version})
