import traceback
from collections.abc import Sequence
from pathlib import Path


class DatapipeError(Exception):
    """A fault that the user can mend. The message names the file or key and the cause, and is shown as it is."""


class NotReady(DatapipeError):
    """An input is missing, outdated or has failed. Nothing is wrong with the stage that asked for it."""


class DamagedFile(DatapipeError):
    """A stored file is missing or has the wrong checksum. Making its partition again mends that."""


class BadInputs(DatapipeError):
    """Some of a crawl's input files cannot be read."""

    def __init__(self, message: str, files: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.files = files


def describe(error: BaseException) -> str:
    """An error that nobody foresaw, with the last place in this package that it passed."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "datapipe_assets" in frame.filename]
    place = f" (at {Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{place}"
