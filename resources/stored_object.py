from typing import NamedTuple


class Stamp(NamedTuple):
    """What the store says of an object without reading it. The tag changes whenever the object is written."""

    size: int
    etag: str | None


class StoredObject(NamedTuple):
    path: str
    stamp: Stamp
    modified: float
    """Seconds since 1970."""
