"""Writes the kept blocks of a page, in the dialect that docs/extraction.md describes.

Most blocks are plain, and a kernel copies them as they stand. Those that need care are first rewritten here.
"""

import re
from itertools import accumulate, compress, groupby

import numpy as np

from datapipe_assets.stages.extract.layout import layout, marks
from datapipe_assets.stages.extract.layout.layout import Block, Layout
from datapipe_assets.stages.extract.markdown import code
from datapipe_assets.stages.extract.markdown.formulas import APART
from datapipe_assets.stages.extract.markdown.inline import Inline, in_backticks
from datapipe_assets.stages.extract.markdown.lines import join_blocks
from datapipe_assets.stages.extract.markdown.tables import pipe_table
from datapipe_assets.stages.extract.scan import flags, tags

# Text that would turn what follows into code, or itself into a heading.
_FALSE_MARK = re.compile(f"(?:^|(?<={APART}))(?=#{{1,6}} |```+[^`\n]*$|~~~)", re.MULTILINE)
_LINE_BREAK = re.compile(r"(?<! ) *\n *")
_BLANK_LINES = re.compile(r"\n\n\n+")
_BREAKS = re.compile(f" ?[\n{APART}][ \n{APART}]*")
_AROUND_APART = re.compile(f"(?<![ \n])[ \n]*{APART}[ \n]*")
_BULLET = re.compile(r"[•·▪●◦■*-] +")
_INTEGER = re.compile(r"\s*(\d{1,6})")
_EDIT_LINK = re.compile(r"\W*(?:edit|编辑|編輯|播报|播报 ?编辑)\W*", re.IGNORECASE)
_HOLDS_TEXT = (tags.P, tags.LI, tags.TD, tags.DT, tags.DD)
_MAX_FURNITURE_BLOCKS = 4


def write_markdown(page: Layout, keep: np.ndarray) -> str:
    numbers, text = page.elements["number"].copy(), page.text
    if page.tree.facts["has_counted_list"]:
        _renumber(page, numbers)
    starts, ends = page.blocks["start"].copy(), page.blocks["end"].copy()
    [careful] = (keep * (page.blocks["needs_care"] + page.blocks["table"])).nonzero()
    if len(careful):
        rewritten = _Rewriter(page, numbers).rewrite(careful)
        pieces, changed = [piece.encode() for piece in rewritten.values()], np.array(list(rewritten))
        bounds = np.array(list(accumulate(map(len, pieces), initial=len(text))))
        starts[changed], ends[changed] = bounds[:-1], bounds[1:]
        text = np.frombuffer(bytearray().join([text.data, *pieces]), np.uint8)
    return join_blocks(page, keep, text, starts, ends, numbers)


def block_texts(page: Layout) -> list[str]:
    """Each block's text on its own, without the marks of headings, lists, tables and code."""
    rewriter = _Rewriter(page, page.elements["number"])
    return [rewriter.text_of(Block._make(row)).replace(APART, " ") for row in page.blocks.tolist()]


def _renumber(page: Layout, numbers: np.ndarray) -> None:
    """Applies `start`, `reversed` and `value` to the numbers of list items."""
    elements, markup = page.elements, Inline(page).markup

    def given(element: np.void) -> dict[str, str]:
        return markup.attributes(element["node"]) if element["flags"] & flags.COUNTED else {}

    counts: dict[int, tuple[int, int]] = {}  # By list: the number of an item before its first, and the step.
    for item in np.flatnonzero((elements["tag"] == tags.LI) & (elements["tag"][elements["parent"]] == tags.OL)):
        holder, place = elements[item]["parent"], int(numbers[item])
        if holder not in counts:
            step = -1 if "reversed" in given(elements[holder]) else 1
            start = _INTEGER.match(given(elements[holder]).get("start", ""))
            counts[holder] = (int(start[1]) if start else elements[holder]["children"] if step < 0 else 1) - step, step
        offset, step = counts[holder]
        if value := _INTEGER.match(given(elements[item]).get("value", "")):
            counts[holder] = offset, step = int(value[1]) - step * place, step
        numbers[item] = max(offset + step * place, 0)


def _on_one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip(" ") if "\n" in text or APART in text else text


def _tidy_lines(text: str) -> str:
    return _BLANK_LINES.sub("\n\n", _LINE_BREAK.sub("\n", text)).strip(" \n")


class _Rewriter:
    def __init__(self, page: Layout, numbers: np.ndarray) -> None:
        self._page, self._numbers, self._text, self._inline = page, numbers, page.text.tobytes(), Inline(page)
        self._rows = page.blocks.view(np.int32).reshape(-1, len(Block._fields))  # Quicker to read than records.
        self._rewritten: dict[int, str] = {}

    def rewrite(self, chosen: np.ndarray) -> dict[int, str]:
        """By block, its new text. What must start at the margin stands between two APART marks."""
        numbered = zip(chosen.tolist(), map(Block._make, self._rows[chosen].tolist()), strict=True)
        for table, run in groupby(numbered, lambda pair: pair[1].table):
            blocks = dict(run)
            if table:
                self._rewrite_table(table, blocks)
            for number, block in blocks.items():
                if number not in self._rewritten:
                    self._rewritten[number] = self._rewrite_block(number, block)
        return self._rewritten

    def text_of(self, block: Block) -> str:
        text = self._text[block.start : block.end].decode(errors="ignore")
        if not block.needs_care:
            return text
        if block.kind == layout.CODE_BLOCK:
            if chr(marks.LINE_NUMBER) in text:
                text = code.without_line_numbers(text)
            return self._inline.in_code(text) if block.is_marked else text
        text = self._inline.resolve(text, block.level > 0) if block.is_marked else self._inline.with_dollar_signs(text)
        return _tidy_lines(text) if "\n" in text else text

    def _block(self, number: int) -> Block:
        return Block._make(self._rows[number].tolist())

    def _rewrite_block(self, number: int, block: Block) -> str:
        text = self.text_of(block)
        if block.kind == layout.CODE_BLOCK:
            language = code.language_of(self._page, self._inline.markup, block.element)
            if language or not code.is_prose(text):
                label = self._remove_furniture(number)
                return f"{APART}{code.fenced(text, language or label)}{APART}"
            text = _tidy_lines(text)
        if block.level:
            return _on_one_line(text)
        if _EDIT_LINK.fullmatch(text) and number and self._block(number - 1).level:
            return "" if self._page.counts[number, layout.LINKED] else text
        elements = self._page.elements
        in_item = block.frame and elements["tag"][block.frame] == tags.LI
        if in_item and elements["first_block"][block.frame] == number:  # The page may spell out the item's marker.
            bullet = _BULLET.match(text)
            text = text[bullet.end() :] if bullet else text.removeprefix(f"{self._numbers[block.frame]}. ")
        if block.kind == layout.FORMULA_BLOCK and not in_item and text[:1] == "$" and text.count("$") == 2:
            return f"{APART}${text}${APART}"
        if APART in text:
            text = _AROUND_APART.sub(APART, text)
        return _FALSE_MARK.sub(r"\\", text) if "#" in text or "`" in text or "~" in text else text

    def _rewrite_table(self, table: int, blocks: dict[int, Block]) -> None:
        """Its first cell's block takes the whole table, unless too little of it is kept to make one."""
        texts: dict[int, str] = {}
        cells = self._page.elements["cell"][[block.element for block in blocks.values()]].tolist()
        for block, cell in zip(blocks.values(), cells, strict=True):
            if cell and (text := _on_one_line(self.text_of(block))):
                text = in_backticks(text) if block.kind == layout.CODE_BLOCK else text
                texts[cell] = f"{texts[cell]} {text}" if cell in texts else text
        if written := pipe_table(self._page, self._inline.markup, table, texts):
            in_cells = list(compress(blocks, cells))
            self._rewritten |= dict.fromkeys(in_cells, "") | {in_cells[0]: f"{APART}{written}{APART}"}

    def _remove_furniture(self, listing: int) -> str:
        """Empties the buttons and the language's name beside a listing, and returns that name."""
        language = ""
        for step in (-1, 1):
            for number in range(listing + step, listing + step * (_MAX_FURNITURE_BLOCKS + 1), step):
                block = self._block(number) if 0 <= number < len(self._page.blocks) else None
                if (
                    not block
                    or block.end - block.start > code.MAX_FURNITURE_BYTES
                    or block.kind != layout.PROSE_BLOCK
                    or block.level
                ):
                    break
                label = code.furniture(self.text_of(block))
                is_text = self._page.elements[block.element]["tag"] in _HOLDS_TEXT
                if label is None or (is_text and not self._page.counts[number, layout.LINKED]) or (label and step > 0):
                    break
                self._rewritten[number], language = "", label or language
        return language
