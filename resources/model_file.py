"""Finds a model's file: embedded, on disk, on the Hugging Face hub, or at a URL with a checksum."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from datapipe_assets.resources.errors import HostBlocked, ResourceError, TransientError
from datapipe_assets.resources.input_files import absolute, base_name, is_http, open_input, shown

EMBEDDED = Path(__file__).parent / "embedded"
DOWNLOADS = "~/.cache/datapipe/models"
_CHECKSUM_SUFFIX = re.compile(r"#sha256=([0-9a-fA-F]{64})$")


@dataclass(frozen=True)
class ModelFile:
    path: Path
    sha256: str


def locate(source: str, cache_folder: str = DOWNLOADS, what: str = "Model") -> ModelFile:
    """`source` is `embedded:FILE`, a path, `hf://OWNER/REPO[@REVISION]/FILE` or `https://...#sha256=HEX`."""
    suffix = _CHECKSUM_SUFFIX.search(source)
    name, expected = (source[: suffix.start()], suffix[1].lower()) if suffix else (source, None)
    try:
        path = _fetch(name, expected, cache_folder)
        status = path.stat()
        sha256 = _checksum(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError, HostBlocked) as error:
        raise ResourceError(f"{what} {shown(name)} cannot be read: {error}") from error
    except ResourceError as error:
        # Never InputMissing, which would pass for the loss of an input file.
        raise (TransientError if isinstance(error, TransientError) else ResourceError)(f"{what} {error}") from None
    if expected not in (None, sha256):
        raise ResourceError(f"{what} {shown(name)} has the checksum {sha256}, not {expected}.")
    return ModelFile(path, sha256)


@contextmanager
def hub_errors() -> Iterator[None]:
    """The hub's client raises errors of many kinds, its HTTP library's among them. Each becomes an OSError."""
    try:
        yield
    except Exception as error:
        # A download is redirected to a signed URL, which the message may quote.
        raise OSError(re.sub(r"\?\S+", "", " ".join(str(error).split()))) from None


def _fetch(name: str, sha256: str | None, cache_folder: str) -> Path:
    if name.startswith("embedded:"):
        return EMBEDDED / name.removeprefix("embedded:")
    if name.startswith("hf://"):
        return _fetch_from_hub(name)
    if is_http(name):
        if sha256 is None:
            raise ValueError("a URL needs its checksum: add #sha256=HEX")
        return _download(absolute(name), sha256, Path(cache_folder).expanduser())
    return Path(name).expanduser()


@cache
def _fetch_from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, parse_hf_uri

    with hub_errors():
        uri = parse_hf_uri(name)
        if not uri.path_in_repo:
            raise ValueError("write a hub name as hf://OWNER/REPO/FILE or hf://OWNER/REPO@REVISION/FILE")
        download = partial(hf_hub_download, uri.id, uri.path_in_repo, repo_type=uri.type, revision=uri.revision)
        try:
            return Path(download(local_files_only=True))
        except FileNotFoundError:
            return Path(download())


def _download(url: str, sha256: str, cache_folder: Path) -> Path:
    # The file keeps its name, since its ending tells its format.
    path = cache_folder / sha256 / (base_name(url).strip(".") or "model")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder) as folder:
            unchecked = Path(folder, "download")
            with open_input(url) as remote, unchecked.open("wb") as file:
                shutil.copyfileobj(remote, file)
            if (found := _checksum(unchecked, 0, 0)) != sha256:
                raise ValueError(f"the download has the checksum {found}, not {sha256}")
            unchecked.replace(path)
    return path


@cache
def _checksum(path: Path, _modified: int, _size: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
