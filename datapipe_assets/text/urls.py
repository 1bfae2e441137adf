"""URLs and domains in one spelling, so that lists match them however they are written."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

import polars as pl

_PARTS = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#@]*@)?([^/?#]*?)\.?(?::\d*)?([/?][^#]*)?(?:#.*)?", re.DOTALL)


def split_url(url: str) -> tuple[str, str]:
    """The host and what follows it, without scheme, port, `www.`, fragment, escapes, capitals or a last slash."""
    parts = _PARTS.fullmatch(url.strip().lower())
    assert parts
    host = parts[1].lstrip("*.").removeprefix("www.")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return host, unquote(parts[2] or "").lower().replace("/?", "?").rstrip("/")


def host_of(url: pl.Expr) -> pl.Expr:
    """Null for what is no web address, such as a file's path."""
    return url.str.to_lowercase().str.extract(r"^[a-z]+://(?:[^/?#@]*@)?(?:www\.)?([^/?#:]+)")


class UrlList:
    """A domain covers its subdomains. With `below`, a URL covers the paths and queries under it; else only itself."""

    def __init__(self, entries: Iterable[str], below: bool) -> None:
        self._below = below
        self._domains: set[str] = set()
        self._paths: dict[str, set[str]] = {}
        for entry in entries:
            host, path = split_url(entry)
            if path or (not below and "://" in entry):
                self._paths.setdefault(host, set()).add(path)
            else:
                self._domains.add(host)

    def __bool__(self) -> bool:
        return bool(self._domains or self._paths)

    def __contains__(self, url: str) -> bool:
        if not self:
            return False
        host, path = split_url(url)
        labels = host.split(".")
        if any(".".join(labels[start:]) in self._domains for start in range(len(labels))):
            return True
        paths = self._paths.get(host, ())
        ends = [cut.start() for cut in re.finditer("[/?&]", path)] if paths and self._below else []
        return path in paths or any(path[:end] in paths for end in ends)
