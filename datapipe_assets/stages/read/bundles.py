"""Small files are read in bundles. A hash of its name picks a file's bundle, so a changed file redoes only that."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

import xxhash

from datapipe_assets.resources.input_files import InputFile
from datapipe_assets.stages.read.licenses import nearest_license_files
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import Unread

_BUNDLE_FILES, _BUNDLE_BYTES = 500, 8 << 20
_UNREAD_FILES = 20_000


def document_bundles(location: str, files: Sequence[InputFile]) -> list[Part]:
    return [
        Part(
            name=name,
            location=location,
            size=sum(file.size for file in own),
            version=_version([(file.name, file.stamp) for file in own]),
            format="documents",
            members=tuple(file.name for file in own),
        )
        for name, own in _bundled(location, files).items()
    ]


def code_bundles(location: str, files: Sequence[InputFile], max_files: int | None) -> list[Part]:
    licenses = nearest_license_files(file.name for file in files)
    stamps = {file.name: file.stamp for file in files}
    parts = []
    for part in document_bundles(location, files[:max_files]):
        folders = sorted({str(PurePosixPath(member).parent) for member in part.members} & licenses.keys())
        covering = {folder: licenses[folder] for folder in folders}
        version = _version([(name, stamps[name]) for name in [*part.members, *covering.values()]])
        parts.append(part.model_copy(update={"format": "code", "licenses": covering, "version": version}))
    return parts


def unread_bundles(location: str, unread: Mapping[str, Unread], label: str = "unread") -> list[Part]:
    count = _power_of_two(len(unread) / _UNREAD_FILES)
    bundles: dict[str, dict[str, Unread]] = {}
    for file in sorted(unread):
        bundles.setdefault(f"{label} {_bundle_name(file, count)}", {})[file] = unread[file]
    return [
        Part(
            name=name,
            location=location,
            size=0,
            version=_version(own.items()),
            format="unread",
            members=tuple(own),
            unread=own,
        )
        for name, own in bundles.items()
    ]


def _bundled(location: str, files: Sequence[InputFile]) -> dict[str, list[InputFile]]:
    count = _power_of_two(max(len(files) / _BUNDLE_FILES, sum(file.size for file in files) / _BUNDLE_BYTES))
    bundles: dict[str, list[InputFile]] = {}
    for file in files:
        name = file.name if file.location == location else _bundle_name(file.name, count)
        bundles.setdefault(name, []).append(file)
    return bundles


def _bundle_name(file: str, count: int) -> str:
    return f"files {xxhash.xxh3_64_intdigest(file.encode()) % count + 1} of {count}"


def _power_of_two(at_least: float) -> int:
    return 2 ** math.ceil(math.log2(max(at_least, 1)))


def _version(marks: Iterable[tuple[str, object]]) -> str:
    return xxhash.xxh3_64_hexdigest(str(list(marks)).encode())
