"""Looks at single nodes of a tree from Python, for the few whose markup says more than their text."""

import re
from collections.abc import Iterator
from html import unescape

from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.stages.extract.scan.nodes import Tree

_NAME = re.compile(rb"</?([^\s/>]*)")
_ATTRIBUTE = re.compile(rb"""[\s/=]*+([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
_MAX_ATTRIBUTES = 64
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f]")


def decoded(html: bytes) -> str:
    return without_controls(unescape(html.decode(errors="ignore")))


def without_controls(text: str) -> str:
    """Text from the markup has not passed the kernel, which keeps a page from writing our marks."""
    return _CONTROL.sub("", text)


class Markup:
    def __init__(self, tree: Tree) -> None:
        self.html, self.tags = tree.html, tree.nodes["tag"]
        self._starts, self._stops, self._ends = tree.nodes["start"], tree.nodes["stop"], tree.nodes["end"]

    def source(self, node: int) -> bytes:
        return self.html[self._starts[node] : self._stops[node]]

    def name(self, node: int) -> str:
        """In lower case, and without a namespace."""
        found = _NAME.match(self.html, self._starts[node])
        return found[1].decode(errors="ignore").lower().rpartition(":")[2] if found else ""

    def attributes(self, node: int) -> dict[str, str]:
        values: dict[str, str] = {}
        found = _NAME.match(self.html, self._starts[node])
        for _ in range(_MAX_ATTRIBUTES):
            found = found and _ATTRIBUTE.match(self.html, found.end())
            if not found:
                break
            values.setdefault(
                found[1].decode(errors="ignore").lower(), decoded(found[2] or found[3] or found[4] or b"")
            )
        return values

    def children(self, node: int) -> Iterator[int]:
        """Elements only."""
        child, end = node + 1, self._ends[node]
        while child < end:
            if self.tags[child] != tags.TEXT:
                yield child
            child = int(self._ends[child])

    def descendants(self, node: int) -> range:
        return range(node + 1, self._ends[node])

    def text(self, node: int) -> str:
        return "".join(decoded(self.source(inner)) for inner in self.descendants(node) if self.tags[inner] == tags.TEXT)
