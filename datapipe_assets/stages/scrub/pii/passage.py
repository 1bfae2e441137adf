"""Where in a text a candidate stands: the same digits are a phone number in a sentence and a constant in code."""

import re
from functools import cached_property
from typing import Literal

import numpy as np

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.text.kernels import find, kernel
from datapipe_assets.text.markup.inline import CODE_SPAN, MATH_SPAN, NO_SPAN, read_span
from datapipe_assets.text.structure import LineKind, read_structure
from datapipe_assets.text.utf8 import Utf8

Source = Kind | Literal["url"]
"""What a whole text is: a document from a kind of source, or a URL by itself."""
Setting = Literal["prose", "table", "code", "formula"]

_REACH = 1000
"""How many characters of a line are read on either side of a position."""
_LINE_SETTINGS: dict[int, Setting] = {LineKind.CODE: "code", LineKind.FORMULA: "formula", LineKind.TABLE_ROW: "table"}
_SPAN_SETTINGS: dict[int, Setting] = {CODE_SPAN: "code", MATH_SPAN: "formula"}
_URL_SO_FAR = re.compile(r"(?:://|www\.)[\w.:@\-]*+[/?#][\w\-.~:/?#@!$&*+;=%\[\]]*+", re.A)
_CLOSED_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|(?<![a-z]{2})'(?:[^'\\]|\\.)*+'""")
_OPEN_STRING_OR_COMMENT = re.compile(r"""["'`#]|//|/\*|<!--|-- |^\s*[*;%]""")


class Passage:
    """A text, or a part of a long one. Few candidates ask for its structure, so that is read on demand."""

    def __init__(self, text: str, source: Source, line_kinds: np.ndarray | None = None) -> None:
        """`line_kinds` come with a part, which cannot tell by itself whether it begins inside a fence."""
        self.text = text
        self.source = source
        self._given_kinds = line_kinds
        self._position = self._line = 0

    def setting_at(self, position: int) -> Setting:
        if self.source == "code":
            return "code"
        if self.source == "url":
            return "prose"
        setting = _LINE_SETTINGS.get(self._line_kinds.item(self._line_at(position)), "prose")
        if setting in ("prose", "table"):
            head = self.line_before(position)
            if "`" in head or "$" in head or "\\" in head:
                line = np.frombuffer((head + self.line_after(position)).encode(), np.uint8)
                return _SPAN_SETTINGS.get(_inline_span_at(line, len(head.encode())), setting)
        return setting

    def is_in_url(self, position: int) -> bool:
        """In what follows the host."""
        if self.source == "url":
            return True
        first = max(0, position - _REACH)
        start = max(self.text.rfind("://", first, position), self.text.rfind("www.", first, position))
        return start >= 0 and _URL_SO_FAR.fullmatch(self.text, start, position) is not None

    def is_in_string_or_comment(self, position: int) -> bool:
        """For code in any language, so it goes by the line alone."""
        return _OPEN_STRING_OR_COMMENT.search(_CLOSED_STRING.sub("", self.line_before(position))) is not None

    def column_name(self, position: int) -> str:
        """The header above a cell of a table."""
        header = self._headers.get(self._line_at(position), [])
        column = len(_cells(self.line_before(position))) - 1
        return header[column].strip(" *") if column < len(header) else ""

    def line_before(self, position: int) -> str:
        first = max(0, position - _REACH)
        return self.text[max(first, self.text.rfind("\n", first, position) + 1) : position]

    def line_after(self, position: int) -> str:
        return self.text[position : position + _REACH].partition("\n")[0]

    def _line_at(self, position: int) -> int:
        """Counts on from the last position asked for, which is seldom far away."""
        if position >= self._position:
            self._line += self.text.count("\n", self._position, position)
        else:
            self._line -= self.text.count("\n", position, self._position)
        self._position = position
        return self._line

    @cached_property
    def _line_kinds(self) -> np.ndarray:
        if self._given_kinds is not None:
            return self._given_kinds
        data = np.frombuffer(self.text.encode(), np.uint8)
        return read_structure(Utf8(data, np.array([0, len(data)]))).kinds

    @cached_property
    def _headers(self) -> dict[int, list[str]]:
        """By the number of each row below one."""
        lines, headers = self.text.split("\n"), {}
        header: list[str] = []
        last = -2
        for number in np.flatnonzero(self._line_kinds[: len(lines)] == LineKind.TABLE_ROW).tolist():
            if number == last + 1:
                headers[number] = header
            else:
                header = _cells(lines[number])
            last = number
        return headers


def _cells(row: str) -> list[str]:
    return re.split(r"(?<!\\)\||\t", row)


@kernel
def _inline_span_at(line: np.ndarray, position: int) -> int:
    at = find(line, 0, position, "`$\\")
    while at < position:
        span, end = read_span(line, at)
        if span != NO_SPAN and end > position:
            return span
        at = find(line, end, position, "`$\\")
    return NO_SPAN
