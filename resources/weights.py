"""The file that our own models are stored in: NumPy arrays, with the model's kind and the format's version."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from datapipe_assets.resources.errors import ResourceError

_VERSION = 1


def save_weights(path: Path, kind: str, arrays: Mapping[str, Any], *, compressed: bool = True) -> None:
    save: Any = np.savez_compressed if compressed else np.savez
    with path.open("wb") as file:
        save(file, kind=kind, version=_VERSION, **arrays)


def load_weights(path: Path, kind: str, names: Sequence[str]) -> list[np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if arrays["kind"] != kind:
                raise ResourceError(f"Model {path} scores {arrays['kind']}, not {kind}.")
            if arrays["version"] != _VERSION:
                raise ResourceError(f"Model {path} has format {arrays['version']}, not {_VERSION}. Train it again.")
            return [arrays[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise ResourceError(f"Model {path} is damaged, or is not from `datapipe train {kind}`: {error}") from error
