"""The header fields of WARC and HTTP. warcio's parser, which takes them line by line, costs several times as much."""

import re

Headers = dict[str, str]
"""By name in lower case."""

_FIELD = re.compile(r"\n([^:\n \t][^:\n]*):([^\n]*)")
_FOLD = re.compile(r"\r?\n(?=[ \t])")
END_OF_HEADERS = re.compile(rb"\n[ \t\r]*(?:\n|\Z)")


def header_fields(head: bytes) -> list[tuple[str, str]]:
    """From all lines but the first, which gives a version or a status."""
    try:
        text = head.decode()
    except UnicodeDecodeError:
        text = head.decode("latin-1")
    if "\n " in text or "\n\t" in text:
        text = _FOLD.sub("", text)
    return _FIELD.findall(text)


def by_name(fields: list[tuple[str, str]]) -> Headers:
    """Of two fields of one name, the first counts."""
    return {name.rstrip().lower(): value.strip() for name, value in reversed(fields)}
