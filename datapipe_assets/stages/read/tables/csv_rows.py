"""CSV and TSV as people save them: with any usual separator, a title above the header, or a quote left open."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from datapipe_assets.stages.read.part import Piece
from datapipe_assets.stages.read.tables.lines import TOO_LONG, TextFile
from datapipe_assets.stages.read.tables.row import MAX_ROW_BYTES, Row, bad_row, field_key, row_of
from datapipe_assets.stages.read.unpack import Damage

_SEPARATORS = ",;\t|"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_BLANK = ',;\t\r\n "'
_LINES_ABOVE_HEADER = 30


class _Line(NamedTuple):
    number: int
    text: str
    is_sound: bool


class _Lines:
    """What `csv` reads from. It notes the lines that a row took, and can take them back."""

    def __init__(self, file: TextFile) -> None:
        self._unread = file.lines()
        self.ahead: deque[_Line] = deque()
        self.taken: list[_Line] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.taken.append(self.ahead.popleft() if self.ahead else self._decode(*next(self._unread)))
        return self.taken[-1].text

    def peek(self, count: int) -> list[_Line]:
        self.ahead.extend(self._decode(*line) for line in islice(self._unread, max(count - len(self.ahead), 0)))
        return list(islice(self.ahead, count))

    @staticmethod
    def _decode(number: int, line: bytes | None) -> _Line:
        if line is None:
            raise Damage(f"line {number} is {TOO_LONG}")
        try:
            return _Line(number, line.decode(), True)
        except UnicodeDecodeError:
            return _Line(number, line.decode(errors="replace"), False)


def csv_rows(stored: IO[bytes], piece: Piece, wanted: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW_BYTES)
    lines = _Lines(TextFile(stored))
    above, separator = _find_header([line.text for line in lines.peek(_LINES_ABOVE_HEADER)], wanted)
    for _ in range(above):
        next(lines)
    reader = csv.reader(lines, delimiter=separator, strict=True)
    names = [name.strip() for name in _next_cells(reader, lines, separator, 0) or []]
    index = -1
    while (cells := _next_cells(reader, lines, separator, len(names))) is not None:
        # In a table of one column, `""` is a row with an empty text.
        is_empty_text = len(names) == 1 and cells == [""]
        if not is_empty_text and not any(map(str.strip, cells)):
            continue
        index += not is_empty_text
        if not piece.is_dealt(index):
            continue
        start = lines.taken[0].number
        if not all(line.is_sound for line in lines.taken):
            yield bad_row(start, "it is not UTF-8, as the rows before it are; save the file as UTF-8")
        elif any(cells[len(names) :]):
            yield bad_row(start, f"it has {len(cells)} cells, and the header has {len(names)}")
        else:
            cells += [""] * (len(names) - len(cells))
            yield row_of(start, {name: cell for name, cell in zip(names, cells, strict=False) if name or cell})


def _find_header(lines: list[str], wanted: Sequence[str]) -> tuple[int, str]:
    """How many lines lie above it, and its separator. It names a wanted field, or else is as wide as the next line."""
    declared = next(filter(None, map(_DECLARED_SEPARATOR.fullmatch, lines)), None)
    candidates = []
    for above, line in enumerate(lines):
        if line.strip(_BLANK) and not _DECLARED_SEPARATOR.fullmatch(line):
            separator = declared[1] if declared else max(_SEPARATORS, key=line.count)
            candidates.append((above, separator, _cells_of_line(line, separator)))
    for above, separator, cells in candidates:
        if any(field_key(cell) in wanted for cell in cells):
            return above, separator
    for above, separator, cells in candidates:
        below = next((line for line in lines[above + 1 :] if line.strip(_BLANK)), "")
        if sum(map(bool, cells)) > 1 and (len(_cells_of_line(below, separator)) == len(cells) or below.count('"') % 2):
            return above, separator
    return candidates[0][:2] if candidates else (len(lines), ",")


def _next_cells(reader: Iterator[list[str]], lines: _Lines, separator: str, width: int) -> list[str] | None:
    lines.taken, fault = [], None
    try:
        cells = next(reader, None)
    except csv.Error as error:
        cells, fault = None, error
    if not fault and len(lines.taken) < 2:
        return cells
    first, *others = lines.taken
    # Many TSV files, and some CSV files, quote nothing, so that a quote which opens a cell is part of its text.
    unquoted = first.text.rstrip("\r\n").split(separator)
    if len(unquoted) == width and (width > 1 or (fault and not others)):
        following = others[:-1] if fault and len(others) > 1 else others or lines.peek(1)
        is_cut_off = fault and separator != "\t" and not following
        if not is_cut_off and all(_is_a_row(line.text, separator, unquoted) for line in following if line.text.strip()):
            lines.ahead.extendleft(reversed(others))
            lines.taken = [first]
            return unquoted
    if fault:  # Nobody can tell where the following rows start.
        raise Damage(f"the row at line {first.number} has a stray or open quote ({fault})")
    return cells


def _is_a_row(line: str, separator: str, like: list[str]) -> bool:
    """Whether the line is a row of its own, and no further line of a quoted cell."""
    if separator == "\t":
        cells = line.split(separator)
        return len(cells) == len(like) and bool(cells[0].strip() or not like[0].strip())
    # Prose has commas too, so the cells around the quoted one must look like those of the row before.
    cells = _cells_of_line(line, separator)
    if len(cells) != len(like) or any(cell.startswith(" ") for cell in cells):
        return False
    return all(_shape(cell) == _shape(other) for cell, other in zip(cells, like, strict=True) if '"' not in other)


def _shape(cell: str) -> str:
    """`a-9` for `doc-17`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()))


def _cells_of_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\r", "")], delimiter=separator), [])
