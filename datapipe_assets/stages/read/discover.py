"""From what a user names to crawls and their parts."""

import gzip
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import xxhash

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Source
from datapipe_assets.resources.input_files import InputFile, absolute, base_name, list_inputs, open_input, shown
from datapipe_assets.stages.read.formats import KNOWN_ENDINGS, Format, ending_of, format_of, stem_of
from datapipe_assets.stages.read.licenses import nearest_license_files
from datapipe_assets.stages.read.part import Part

SNAPSHOT = re.compile(r"CC-MAIN-\d{4}-\d\d")
_IN_SNAPSHOT = re.compile(rf"(?:^|/)({SNAPSHOT.pattern})/(.+)")
_NOT_PAGES = re.compile(r"(^|/)(robotstxt|crawldiagnostics)/")
_PIECE_BYTES = 4 << 20
_MOST_PIECES = 16  # Each piece unpacks the whole file, and skips the others' records.
_BUNDLE_FILES, _BUNDLE_BYTES = 500, 8 << 20


class Found(NamedTuple):
    """One crawl's worth of an input."""

    name: str
    location: str
    parts: list[Part]
    skipped: list[str]
    """Files of no known format."""


def discover(source: Source, common_crawl: str) -> list[Found]:
    if SNAPSHOT.fullmatch(source.path) and not Path(source.path).exists():
        return [_published_snapshot(source, common_crawl.rstrip("/"))]
    location = absolute(source.path)
    found = crawls_in(location, list_inputs(location), source)
    if not found:
        hint = "For a tree of code, pass --kind code."
        raise DatapipeError(f"{shown(location)} has no file to read. Known endings: {KNOWN_ENDINGS}. {hint}")
    return found


def crawls_in(location: str, files: Sequence[InputFile], source: Source) -> list[Found]:
    """A crawl for each Common Crawl snapshot among the files, and one named after the location for the rest."""
    snapshots: dict[str, list[InputFile]] = {}
    others = []
    for file in files:
        is_lone = file.location == location
        inside = None if source.name or is_lone else _IN_SNAPSHOT.search(f"{base_name(location)}/{file.name}")
        if not inside:
            others.append(file)
        elif format_of(file.name) == "warc" and not _NOT_PAGES.search(file.name):
            snapshots.setdefault(inside[1], []).append(file._replace(name=inside[2]))
    found = [_found(name, location, _without_wet(own), source) for name, own in snapshots.items()]
    if snapshots:
        others = [file for file in others if format_of(file.name) in ("warc", "wacz")]
    found.append(_found(source.name or stem_of(base_name(location)), location, others, source))
    return [crawl for crawl in found if crawl.parts]


def crawl_name(text: str) -> str:
    """A name that is safe as a partition key and in a path."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:60] or "crawl"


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


def _without_wet(files: list[InputFile]) -> list[InputFile]:
    """WET files repeat the pages of the WARC files beside them."""
    return [file for file in files if ending_of(file.name) != ".wet"] or files


def _found(name: str, location: str, files: Sequence[InputFile], source: Source) -> Found:
    is_table = all(format_of(file.name) in ("jsonl", "csv", "parquet") for file in files)
    if source.kind == "code" and not is_table:
        parts = _bundles(location, files[: source.max_files], "code", nearest_license_files(f.name for f in files))
        return Found(crawl_name(name), location, parts, [])
    known = [(file, format) for file in files if (format := format_of(file.name))][: source.max_files]
    total = sum(file.size for file, _ in known)
    parts = [part for file, format in known if format != "documents" for part in _pieces(file, format, total)]
    parts += _bundles(location, [file for file, format in known if format == "documents"], "documents", {})
    return Found(crawl_name(name), location, parts, [file.name for file in files if not format_of(file.name)])


def _pieces(file: InputFile, format: Format, total: int) -> Iterable[Part]:
    """A table that is much of its crawl is dealt out over several shards. How many there are has no part in it."""
    pieces = max(min(round(_MOST_PIECES * file.size / max(total, 1)), file.size // _PIECE_BYTES), 1)
    if format in ("warc", "wacz"):  # Unpacking is too large a share of a page's cost to repeat.
        pieces = 1
    for piece in range(pieces):
        name = f"{file.name}#{piece}" if pieces > 1 else file.name
        size = file.size // pieces
        yield Part(
            name=name, location=file.location, size=size, version=file.stamp, format=format, piece=piece, pieces=pieces
        )


def _bundles(location: str, files: Sequence[InputFile], format: Format, licenses: dict[str, str]) -> list[Part]:
    """Small files are bundled by a hash of their name, so that a changed one redoes its own bundle only."""
    needed = max(len(files) / _BUNDLE_FILES, sum(file.size for file in files) / _BUNDLE_BYTES, 1)
    count = 2 ** math.ceil(math.log2(needed))
    stamps = {file.name: file.stamp for file in files}
    bundles: dict[str, list[InputFile]] = {}
    for file in files:
        number = xxhash.xxh3_64_intdigest(file.name.encode()) % count
        bundles.setdefault(file.name if file.location == location else f"files {number + 1} of {count}", []).append(
            file
        )
    parts = []
    for name, own in bundles.items():
        members = tuple(file.name for file in own)
        folders = sorted({str(PurePosixPath(member).parent) for member in members} & licenses.keys())
        covering = {folder: licenses[folder] for folder in folders}
        version = xxhash.xxh3_64_hexdigest(str([(n, stamps.get(n)) for n in [*members, *covering.values()]]).encode())
        size = sum(file.size for file in own)
        fields = {"format": format, "members": members, "licenses": covering}
        parts.append(
            Part.model_validate({"name": name, "location": location, "size": size, "version": version, **fields})
        )
    return parts
