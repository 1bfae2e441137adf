"""Finds a model's file: embedded, on disk, on the Hugging Face hub, or at a URL with a checksum."""

import hashlib
import re
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from datapipe_assets.resources.errors import ResourceError

EMBEDDED = Path(__file__).parent / "embedded"
DOWNLOADS = "~/.cache/datapipe/models"
_CHECKSUM_SUFFIX = re.compile(r"#sha256=([0-9a-fA-F]{64})$")


@dataclass(frozen=True)
class ModelFile:
    path: Path
    sha256: str


def locate(source: str, cache_folder: str = DOWNLOADS, what: str = "Model") -> ModelFile:
    """`source` is `embedded:FILE`, a path, `hf://OWNER/REPO/FILE` or `https://...#sha256=HEX`."""
    suffix = _CHECKSUM_SUFFIX.search(source)
    name, expected = (source[: suffix.start()], suffix[1].lower()) if suffix else (source, None)
    try:
        path = _fetch(name, expected, cache_folder)
        status = path.stat()
        sha256 = _checksum(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError) as error:
        raise ResourceError(f"{what} {name} cannot be read: {error}") from error
    if expected not in (None, sha256):
        raise ResourceError(f"{what} {name} has the checksum {sha256}, not {expected}.")
    return ModelFile(path, sha256)


def _fetch(name: str, sha256: str | None, cache_folder: str) -> Path:
    if name.startswith("embedded:"):
        return EMBEDDED / name.removeprefix("embedded:")
    if name.startswith("hf://"):
        return _fetch_from_hub(name.removeprefix("hf://"))
    if name.startswith(("http://", "https://")):
        if sha256 is None:
            raise ValueError("a URL needs its checksum: add #sha256=HEX")
        return _download(name, sha256, Path(cache_folder).expanduser())
    return Path(name).expanduser()


@cache
def _fetch_from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    if name.count("/") < 2:
        raise ValueError("write a hub name as hf://OWNER/REPO/FILE")
    owner, repository, file = name.split("/", 2)
    try:
        return Path(hf_hub_download(f"{owner}/{repository}", file, local_files_only=True))
    except FileNotFoundError:
        return Path(hf_hub_download(f"{owner}/{repository}", file))


def _download(url: str, sha256: str, cache_folder: Path) -> Path:
    path = cache_folder / sha256 / Path(url.split("?")[0]).name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder) as folder:
            partial = Path(folder, "download")
            with urllib.request.urlopen(url, timeout=60) as response, partial.open("wb") as file:
                shutil.copyfileobj(response, file)
            if (found := _checksum(partial, 0, 0)) != sha256:
                raise ValueError(f"the download has the checksum {found}, not {sha256}")
            partial.replace(path)
    return path


@cache
def _checksum(path: Path, _modified: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
