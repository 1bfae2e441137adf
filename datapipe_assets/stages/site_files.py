"""What a site tells crawlers besides robots.txt: its sitemaps, and its reservations of text and data mining (TDM)."""

import codecs
import json
import zlib
from typing import NamedTuple

from lxml import etree
from protego import Protego

from datapipe_assets.stages.read.responses import MAX_BODY_BYTES

# By the root's name, where a sitemap, an index, an RSS feed and an Atom feed hold their addresses, in any namespace.
_ADDRESSES = {"urlset": "*/{*}loc", "sitemapindex": "*/{*}loc", "rss": "*/{*}item/{*}link", "feed": "{*}entry/{*}link"}


class Sitemap(NamedTuple):
    urls: list[str]
    is_index: bool = False
    """Whether the addresses are those of other sitemaps."""


def read_sitemap(content: bytes) -> Sitemap:
    """XML, a feed, or text with an address on each line; plain or gzipped. Anything else is an empty sitemap."""
    if content.startswith(b"\x1f\x8b"):
        try:
            content = zlib.decompressobj(31).decompress(content, MAX_BODY_BYTES)
        except zlib.error:
            return Sitemap([])
    content = content.removeprefix(codecs.BOM_UTF8).strip()
    if not content.startswith(b"<"):
        lines = (line.strip() for line in content.decode(errors="ignore").splitlines())
        return Sitemap([line for line in lines if line.lower().startswith(("http://", "https://"))])
    root = etree.fromstring(content, etree.XMLParser(recover=True, resolve_entities=False))
    kind = "" if root is None else root.tag.rpartition("}")[2]
    if kind not in _ADDRESSES:
        return Sitemap([])
    links = (link for link in root.iterfind(_ADDRESSES[kind]) if link.get("rel", "alternate") == "alternate")
    urls = ((link.get("href") or link.text or "").strip() for link in links)
    return Sitemap([url for url in urls if url], kind == "sitemapindex")


class Reservations:
    """The rules of a `/.well-known/tdmrep.json`. Raises ValueError for one that is meant as such, but is damaged."""

    def __init__(self, content: bytes = b"") -> None:
        self._rules: list[tuple[Protego, bool]] = []
        if b"tdm-reservation" not in content or content.lstrip().startswith(b"<"):
            return  # Many sites answer every address with some page.
        try:
            rules = json.loads(content)
            for rule in rules if isinstance(rules, list) else [rules]:
                # A location is a pattern as in robots.txt.
                pattern = Protego.parse(f"User-agent: *\nDisallow: {rule['location']}")
                self._rules.append((pattern, rule.get("tdm-reservation") in (1, "1")))
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError("a rule has no location") from error

    def cover(self, url: str) -> bool:
        """The first rule that matches decides."""
        return next((is_reserved for pattern, is_reserved in self._rules if not pattern.can_fetch(url, "*")), False)
