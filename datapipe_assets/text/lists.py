"""Lists that users write, one entry a line."""

from pathlib import Path

from datapipe_assets.errors import DatapipeError


def read_list(path: str | Path) -> list[str]:
    """The entries in order, trimmed and in their own letter case, without blank lines and `#` comment lines."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DatapipeError(f"Cannot read the list {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DatapipeError(f"The list {path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    if "\0" in text:
        raise DatapipeError(f"The list {path} is not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    entries = (line.strip() for line in text.splitlines())
    return [entry for entry in entries if entry and not entry.startswith("#")]
