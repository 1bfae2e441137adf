"""The list items, definitions and quotes around a block, which decide what its lines begin with."""

import re
from dataclasses import dataclass
from functools import cached_property

from datapipe_assets.stages.extract.layout.layout import SIZE, Layout
from datapipe_assets.stages.extract.markdown.inline import Inline
from datapipe_assets.stages.extract.scan import flags, tags

_MAX_NESTING = 8
_MAX_ITEM_BLOCKS = 4
_MIN_OPENING_WORDS = 5
_INTEGER = re.compile(r"\s*(\d{1,8})")


@dataclass(slots=True, eq=False)
class Frame:
    outer: "Frame | None"
    marker: str
    """Begins the first line that is written in it, and is then replaced by `indent`."""
    indent: str
    tag: int
    list: int = 0
    """The outermost list that it is in. A list's lines follow each other with no blank line."""
    depth: int = 0

    def prefixes(self) -> tuple[str, str]:
        """For the next line, and for those after it."""
        first, rest = self.outer.prefixes() if self.outer else ("", "")
        first, self.marker = first + self.marker, self.indent
        return first, rest + self.indent

    def leave_indent(self) -> None:
        """After a block that had to start at the margin, indented text would read as code."""
        if self.tag == tags.LI and self.marker == self.indent:
            self.marker = self.indent = ""


def separator(before: Frame | None, after: Frame | None) -> str:
    """What stands between two blocks."""
    if not before or not after:
        return "\n\n"
    if before.list and before.list == after.list:
        return "\n"
    if before.tag == tags.DT and after.tag in (tags.DT, tags.DD) and before.outer is after.outer:
        return "\n"
    while before and after and before is not after:
        before, after = (before.outer, after) if before.depth > after.depth else (before, after.outer)
    return f"\n{before.prefixes()[1].rstrip()}\n" if before and after else "\n\n"


class Frames:
    def __init__(self, page: Layout, inline: Inline) -> None:
        self._page, self._inline = page, inline
        self._known: dict[int, Frame | None] = {0: None}
        self._offsets: dict[int, tuple[int, int]] = {}

    def of(self, element: int) -> Frame | None:
        waiting = []
        while element not in self._known:
            waiting.append(element)
            element = self._columns["frame"][self._columns["parent"][element]]
        frame = self._known[element]
        for inner in reversed(waiting):
            frame = self._known[inner] = self._make(inner, frame)
        return frame

    @cached_property
    def _columns(self) -> dict[str, memoryview]:
        names = ("tag", "parent", "frame", "depth", "first_block", "end_block", "number", "children", "node", "flags")
        return {name: self._page.elements[name].data for name in names}

    def _make(self, element: int, outer: Frame | None) -> Frame | None:
        tag_of, parent_of = self._columns["tag"], self._columns["parent"]
        tag, depth, outer_list = tag_of[element], outer.depth + 1 if outer else 0, outer.list if outer else 0
        if depth >= _MAX_NESTING and outer:
            return self._make(element, outer.outer) if tag == tags.LI else outer
        if tag == tags.BLOCKQUOTE:
            return Frame(outer, "> ", "> ", tag, outer_list, depth)
        if tag != tags.LI:
            return Frame(outer, "", "", tag, outer_list, depth)
        if not self._is_real_item(element):
            return outer
        holder = parent_of[element]
        marker = f"{self._number(element, holder)}. " if tag_of[holder] == tags.OL else "- "
        while tag_of[parent_of[holder]] in (tags.UL, tags.OL):  # A list right inside another, with no item between.
            holder = parent_of[holder]
            marker = ("   " if tag_of[holder] == tags.OL else "  ") * (len(marker) < 2 * _MAX_NESTING) + marker
        return Frame(outer, marker, " " * len(marker), tag, outer_list or holder or -1, depth)

    def _is_real_item(self, item: int) -> bool:
        """Lists also lay out forum threads and teasers. A real item is short, or starts with its own text."""
        columns = self._columns
        first, end = columns["first_block"][item], columns["end_block"][item]
        if end - first <= _MAX_ITEM_BLOCKS:
            return True
        opening, second = self._page.blocks[first : first + 2]
        holder = opening["element"]
        while not tags.TRAITS[columns["tag"][holder]] & tags.BLOCK:
            holder = columns["parent"][holder]
        is_child = columns["parent"][holder] == item
        is_paragraph = columns["tag"][holder] == tags.P or self._page.counts[first, SIZE] >= _MIN_OPENING_WORDS
        return holder == item or (is_child and is_paragraph) or second["frame"] != item

    def _number(self, item: int, holder: int) -> int:
        columns = self._columns
        if holder not in self._offsets:
            given = self._given(holder)
            step = -1 if "reversed" in given else 1
            start = _INTEGER.match(given.get("start", ""))
            first = int(start[1]) if start else columns["children"][holder] if step < 0 else 1
            self._offsets[holder] = first - step, step
        (offset, step), place = self._offsets[holder], columns["number"][item]
        if value := _INTEGER.match(self._given(item).get("value", "")):
            offset = int(value[1]) - step * place
            self._offsets[holder] = offset, step
        return max(offset + step * place, 0)

    def _given(self, element: int) -> dict[str, str]:
        if not self._columns["flags"][element] & flags.COUNTED:
            return {}
        return self._inline.markup.attributes(self._columns["node"][element])
