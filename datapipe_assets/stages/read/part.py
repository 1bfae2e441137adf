from pydantic import BaseModel, ConfigDict

from datapipe_assets.stages.read.formats import Format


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
    members: tuple[str, ...] = ()
    """The files of a bundle, relative to `location`."""

    licenses: dict[str, str] = {}
    """For a bundle of code, the licence file that covers each of its folders."""

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides what is read from it."""
        return self.name, self.version, self.pieces, self.members

    @property
    def file(self) -> str:
        """The file's path inside its crawl."""
        return self.name.rpartition("#")[0] if self.pieces > 1 else self.name
