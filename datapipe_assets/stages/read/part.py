from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from datapipe_assets.stages.read.formats import Format
from datapipe_assets.stages.read.record import Unread

Span = tuple[int, int]
"""From where, and up to where: in stored bytes, or in Parquet rows."""
NO_END = 1 << 62


class Piece(NamedTuple):
    """Which of a file's records to read: those that start in `span`, or without one, those dealt to it in turn."""

    number: int = 0
    among: int = 1
    span: Span | None = None

    def is_dealt(self, index: int) -> bool:
        return index % self.among == self.number


WHOLE = Piece()


class Part(BaseModel):
    """One unit of reading: an input file, a piece of a huge one, or a bundle of small ones."""

    model_config = ConfigDict(frozen=True)

    name: str
    """Unique in its crawl, and the same wherever the crawl lies."""
    location: str
    """The file's absolute path or URL; for a bundle, that of the crawl's folder."""
    size: int
    """Bytes of work, by which shards are balanced."""
    version: str
    """Changes when the file is written to."""
    format: Format = "warc"
    piece: int = 0
    pieces: int = 1
    span: Span | None = None
    members: tuple[str, ...] = ()
    """The files of a bundle, relative to `location`."""

    licenses: dict[str, str] = {}
    """For a bundle of code, the licence file that covers each of its folders."""
    unread: dict[str, Unread] = {}
    """For a bundle of files that are not read, each one's reason."""
    splits: tuple[str, ...] = ()
    """For a zip or tar file, the source's `splits`."""

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides what is read from it."""
        identity = (self.name, self.version, self.pieces, self.members)
        return (*identity, self.span) if self.span else identity

    @property
    def file(self) -> str:
        """The file's path inside its crawl."""
        return self.name.rpartition("#")[0] if self.pieces > 1 else self.name

    def location_of(self, member: str) -> str:
        # A lone file is a bundle that bears its name.
        return self.location if self.name == member else f"{self.location}/{member}"
