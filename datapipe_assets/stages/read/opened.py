"""An input file as readers take it, whether it lies on a disk, on a server or inside another file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from datapipe_assets.recipe.sources import Fields
from datapipe_assets.resources.input_files import open_input, shown
from datapipe_assets.stages.read import hub
from datapipe_assets.stages.read.unpack import Unpacked

REPLACE_OR_EXCLUDE = "Replace the file, or add it to `input.exclude` in the recipe."
_SPOOLED_IN_MEMORY = 32 << 20


class Opened(NamedTuple):
    stream: IO[bytes]
    file: str
    """Its path in the crawl."""
    label: str
    """What messages call it. It holds no secret, and every error about the file starts with it."""
    is_member: bool = False
    """Of a zip or tar file."""


class Options(NamedTuple):
    """What the recipe says about reading."""

    fields: Fields
    respect_opt_out: bool
    crawled_pdfs: bool


@contextmanager
def opened(location: str, file: str = "") -> Iterator[Opened]:
    with hub.open_file(location) if location.startswith(hub.PREFIX) else open_input(location) as stream:
        yield Opened(stream, file, shown(location))


@contextmanager
def spooled(content: IO[bytes] | Unpacked) -> Iterator[IO[bytes]]:
    """A copy in which one can seek. If it is large, it lies in a temporary file that has no name."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as copy:
        while block := content.read(1 << 20):
            copy.write(block)
        copy.seek(0)
        yield copy
