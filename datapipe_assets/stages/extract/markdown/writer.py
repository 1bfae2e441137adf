"""Writes the kept blocks of a page, in the dialect that docs/extraction.md describes."""

import re
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.markdown import code
from datapipe_assets.stages.extract.markdown.formulas import APART
from datapipe_assets.stages.extract.markdown.frames import Frame, Frames, separator
from datapipe_assets.stages.extract.markdown.inline import Inline, in_backticks
from datapipe_assets.stages.extract.markdown.tables import pipe_table
from datapipe_assets.stages.extract.scan import tags

# Text that would turn what follows into code, or itself into a heading.
_FALSE_MARK = re.compile(r"^(?=#{1,6} |```+[^`\n]*$|~~~)", re.MULTILINE)
_LINE_BREAK = re.compile(r" *\n *")
_BLANK_LINES = re.compile(r"\n\n\n+")
_OWN_BULLET = re.compile(r"[•·▪●◦■*-] +")
_HOLDS_TEXT = (tags.P, tags.LI, tags.TD, tags.DT, tags.DD)
_EDIT_LINK = re.compile(r"\W*(?:edit|编辑|編輯|播报|播报 ?编辑)\W*", re.IGNORECASE)


class Block(NamedTuple):
    element: int
    start: int
    end: int
    kind: int
    level: int
    frame: int
    table: int
    is_marked: int
    number: int


def write_markdown(page: Layout, keep: np.ndarray) -> str:
    return _Writer(page).write(keep)


def block_texts(page: Layout) -> list[str]:
    """Each block's text on its own, without the marks of headings, lists, tables and code."""
    writer = _Writer(page)
    return [writer.text_of(block).replace(APART, " ") for block in _blocks(page, np.arange(len(page.blocks)))]


def _blocks(page: Layout, numbers: np.ndarray) -> list[Block]:
    columns = page.blocks.view(np.int32).reshape(-1, layout.BLOCK.itemsize // 4)[numbers, : len(Block._fields)]
    columns[:, -1] = numbers
    return list(map(Block._make, columns.tolist()))


class _Writer:
    def __init__(self, page: Layout) -> None:
        self._page, self._text, self._inline = page, page.text.tobytes(), Inline(page)
        self._frames = Frames(page, self._inline)
        self._out: list[str] = []
        self._last_frame: Frame | None = None
        self._labels: dict[int, str] = {}

    def write(self, keep: np.ndarray) -> str:
        listings = np.flatnonzero(keep & (self._page.blocks["kind"] == layout.CODE_BLOCK))
        if len(listings):
            keep = self._without_furniture(keep, listings.tolist())
        for table, blocks in groupby(_blocks(self._page, np.flatnonzero(keep)), key=attrgetter("table")):
            for block in self._write_table(table, list(blocks)) if table else blocks:
                self._write_block(block)
        return "".join(self._out[1:])

    def text_of(self, block: Block) -> str:
        text = self._text[block.start : block.end].decode(errors="ignore")
        if block.kind == layout.CODE_BLOCK:
            if chr(marks.LINE_NUMBER) in text:
                text = code.without_line_numbers(text)
            return self._inline.in_code(text) if block.is_marked else text
        text = self._inline.resolve(text, block.level > 0) if block.is_marked else self._inline.with_dollar_signs(text)
        if "\n" in text:
            text = _BLANK_LINES.sub("\n\n", _LINE_BREAK.sub("\n", text)).strip()
        return text

    def _write_block(self, block: Block) -> None:
        text = self.text_of(block)
        frame = self._frames.of(block.frame) if block.frame else None
        if block.kind == layout.CODE_BLOCK:
            language = code.language_of(self._page, self._inline.markup, block.element)
            if language or not code.is_prose(text):
                self._put_at_margin(code.fenced(text, language or self._labels.get(block.number, "")), frame)
                return
            text = _BLANK_LINES.sub("\n\n", _LINE_BREAK.sub("\n", text)).strip()
        if block.level:
            heading = " ".join(text.replace(APART, " ").split())
            self._put_at_margin(heading and f"{'#' * block.level} {heading}", frame)
        elif APART in text:
            for at, piece in enumerate(text.split(APART)):
                (self._put_at_margin if at % 2 else self._put)(piece.strip(), frame)
        elif (
            block.kind == layout.FORMULA_BLOCK
            and text.count("$") == 2
            and text[0] == "$"
            and not (frame and frame.list)
        ):
            self._put_at_margin(f"${text}$", frame)
        elif len(text) > 12 or not self._is_edit_link(block, text):
            self._put(text, frame)

    def _put(self, text: str, frame: Frame | None) -> None:
        if not text:
            return
        if "#" in text or "`" in text or "~" in text:
            text = _FALSE_MARK.sub(r"\\", text)
        self._out.append(separator(self._last_frame, frame))
        self._last_frame = frame
        if frame:
            first, rest = frame.prefixes()
            if first != rest and (bullet := _OWN_BULLET.match(text)):
                text = text[bullet.end() :]
            elif first != rest:
                text = text.removeprefix(first.lstrip())
            if "\n" in text:
                text = text.replace("\n\n", "\n").replace("\n", "\n" + rest)
            text = first + text
        self._out.append(text)

    def _put_at_margin(self, text: str, frame: Frame | None) -> None:
        if text:
            self._out += ["\n\n", text]
            self._last_frame = None
            while frame:
                frame.leave_indent()
                frame = frame.outer

    def _write_table(self, table: int, blocks: list[Block]) -> list[Block]:
        """Returns the blocks that are to be written as paragraphs instead."""
        texts: dict[int, str] = {}
        captions = []
        cells = self._page.elements["cell"][[block.element for block in blocks]].tolist()
        for block, cell in zip(blocks, cells, strict=True):
            if not cell:
                captions.append(block)
            elif text := self.text_of(block).replace(APART, " ").replace("\n", " ").strip():
                text = in_backticks(text) if block.kind == layout.CODE_BLOCK else text
                texts[cell] = f"{texts[cell]} {text}" if cell in texts else text
        written = pipe_table(self._page, self._inline.markup, table, texts)
        if not written:
            return blocks
        for caption in captions:
            self._write_block(caption)
        self._put_at_margin(written, self._frames.of(int(self._page.elements[table]["frame"])))
        return []

    def _without_furniture(self, keep: np.ndarray, listings: list[int]) -> np.ndarray:
        """Drops the buttons and the language's name beside each listing, and notes that name."""
        keep, blocks, elements = keep.copy(), self._page.blocks, self._page.elements
        for listing in listings:
            for step in (-1, 1):
                number = listing + step
                while 0 <= number < len(blocks) and abs(number - listing) <= 4:
                    element, start, end, kind, level = blocks[number].item()[:5]
                    if end - start > code.MAX_FURNITURE_BYTES or kind != layout.PROSE_BLOCK or level:
                        break
                    label = code.furniture(self._text[start:end].decode(errors="ignore"))
                    is_text = elements[element]["tag"] in _HOLDS_TEXT and not self._page.counts[number, layout.LINKED]
                    if label is None or is_text or (label and step > 0):
                        break
                    keep[number] = False
                    if label:
                        self._labels[listing] = label
                    number += step
        return keep

    def _is_edit_link(self, block: Block, text: str) -> bool:
        follows_heading = block.number and self._out and self._out[-1].startswith("#")
        return bool(follows_heading and _EDIT_LINK.fullmatch(text) and self._page.counts[block.number, layout.LINKED])
