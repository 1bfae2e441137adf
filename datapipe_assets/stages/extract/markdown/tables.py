"""Writes a table of data as a pipe table, with every row as wide as the others."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter

import numpy as np

from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.markdown.markup import Markup
from datapipe_assets.stages.extract.scan import flags, tags

_MAX_COLUMNS = 200
_MAX_REPEATED_LENGTH = 200
_MAX_GROWTH = 20


def pipe_table(page: Layout, markup: Markup, table: int, texts: Mapping[int, str]) -> str | None:
    """`texts` holds the kept cells by element. None if they make no table of two rows and two columns."""
    elements = page.elements
    inside = elements[table : bisect_left(elements["node"], elements["until"][table], table)]
    numbers = np.flatnonzero((inside["table"] == table) & (inside["cell"] == np.arange(table, table + len(inside))))
    has_spans = (inside["flags"][numbers] & flags.COUNTED).tolist()
    cells = zip(inside["parent"][numbers].tolist(), (numbers + table).tolist(), has_spans, strict=True)

    filled = 0
    rows: list[dict[int, str]] = []
    spanning: dict[int, tuple[int, str]] = {}  # By column: the last row that a cell from above covers, and its text.
    for number, (_, group) in enumerate(groupby(cells, key=itemgetter(0))):
        own = list(group)
        spanning = {column: span for column, span in spanning.items() if span[0] >= number}
        row, column = {column: text for column, (_, text) in spanning.items()}, 0
        for _, element, has_span in own:
            while column in row:
                column += 1
            row[column] = text = texts.get(element, "").replace("|", r"\|")
            if has_span and column < _MAX_COLUMNS:
                given = markup.attributes(elements[element]["node"])
                width, height = min(_span(given.get("colspan")), _MAX_COLUMNS - column), _span(given.get("rowspan"))
                repeated = text if len(text) <= _MAX_REPEATED_LENGTH else ""
                names_columns = len(own) > 1 and (elements[element]["tag"] != tags.TD or not number)
                for covered in range(column, column + width):
                    row.setdefault(covered, repeated if names_columns else "")
                    if height > 1:
                        spanning[covered] = (number + height - 1, repeated if row[covered] else "")
        if any(element in texts for _, element, _ in own):
            rows.append(row)
            filled += len(row)
        if filled > _MAX_GROWTH * (len(numbers) + _MAX_COLUMNS):
            return None

    columns = sorted({column for row in rows for column, text in row.items() if text})
    if len(rows) < 2 or len(columns) < 2 or len(rows) * len(columns) > _MAX_GROWTH * len(numbers):
        return None
    lines = [f"| {' | '.join([row.get(column, '') for column in columns])} |" for row in rows]
    return "\n".join([lines[0], "| --- " * len(columns) + "|", *lines[1:]])


def _span(value: str | None) -> int:
    digits = (value or "").strip()[:4]
    return max(int(digits), 1) if digits.isdecimal() else 1
