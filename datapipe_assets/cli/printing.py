"""Terminal output. Text from a crawl is shown as text: no markup is read, and no control character gets through."""

import io
import re
import sys
from collections.abc import Iterable, Sequence

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else _CONTROLS.sub("\ufffd", str(value))
    return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def say(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def print_json_lines(table: pl.DataFrame) -> None:
    # Written by Python, so that a closed pipe is a BrokenPipeError.
    lines = io.BytesIO()
    table.write_ndjson(lines)
    sys.stdout.buffer.write(lines.getbuffer())


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rows = list(rows)
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for number, header in enumerate(headers):
        numeric = all(isinstance(row[number], int | float | None) for row in rows)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160).print(table)
