"""Stages store what they take out of a text, not the text again. This makes those edits."""

import polars as pl

from datapipe_assets.text.lines import without_lines

EDITS = ("removed_lines", "removed_spans")


def edited(texts: pl.Series, edits: pl.DataFrame) -> pl.Series:
    """The texts less their `removed_lines`, and less any `removed_spans`, which are starts and ends in bytes."""
    if (
        "removed_spans" not in edits.columns
        or (touched := (edits["removed_spans"].list.len() > 0).arg_true()).is_empty()
    ):
        return without_lines(texts, edits["removed_lines"])
    pairs = zip(texts.gather(touched), edits["removed_spans"].gather(touched).to_list(), strict=True)
    shortened, emptied = zip(*(_without_spans(text, bounds) for text, bounds in pairs), strict=True)
    removed = edits["removed_lines"].to_list()
    for number, lines in zip(touched, emptied, strict=True):
        removed[number] = sorted({*removed[number], *lines})
    return without_lines(texts.clone().scatter(touched, list(shortened)), pl.Series(removed, dtype=pl.List(pl.UInt32)))


def _without_spans(text: str, bounds: list[int]) -> tuple[str, list[int]]:
    """The text, and the numbers of the lines of which nothing is left. No span holds a line break."""
    data = text.encode()
    left = b"".join(data[start:end] for start, end in zip([0, *bounds[1::2]], [*bounds[::2], None], strict=True))
    pairs = zip(text.split("\n"), left.decode().split("\n"), strict=True)
    lines = [(after, False) if after == before else (after.rstrip(), True) for before, after in pairs]
    return "\n".join(line for line, _ in lines), [n for n, (line, is_cut) in enumerate(lines) if is_cut and not line]
