"""Reads the rows that a user trains a model on, and holds some of them out."""

import re
import zlib
from collections.abc import Callable, Sequence

import polars as pl

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.read.rows import field_key, read_rows

_FEWEST_ROWS = 10
_YES_OR_NO = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "hq", "good", "high", "toxic", "spam"], True),
    **dict.fromkeys(["0", "0.0", "false", "no", "cc", "bad", "low", "clean", "ham"], False),
}


def _grade(label: str) -> float | None:
    return float(label) if re.fullmatch(r"[0-4](\.\d+)?|5(\.0+)?", label, re.A) else None


def _name(label: str) -> str | None:
    """`Art & Design` is `art_design`, since a fastText label holds no space."""
    return "_".join(re.findall(r"\w+", label)) or None


# For each kind of label: its usual fields, what it must be, and its value, which is None if it is not that.
_LABELS: dict[str, tuple[tuple[str, ...], str, Callable[[str], object]]] = {
    "yes_or_no": (("label",), "1 or 0", _YES_OR_NO.get),
    "educational": (("label", "educational"), "a number from 0 to 5", _grade),
    "topic": (("topic", "label"), "a name such as health", _name),
    "format": (("format", "label"), "a name such as tutorial", _name),
    "language": (
        ("language", "label"),
        "a code such as en",
        lambda code: code if re.fullmatch(r"[\w-]+", code) else None,
    ),
}


def read_examples(files: Sequence[str], text_field: str, label_field: str | None, kind: str) -> pl.DataFrame:
    """`text` and `label`. A kind with no labels gets the same one in every row."""
    texts, labels = [], []
    for file in files:
        for row in read_rows(file, [text_field]):
            label: object = True
            if kind in _LABELS:
                usual, expected, parse = _LABELS[kind]
                names = [field_key(label_field)] if label_field else usual
                given = next((row.fields[name] for name in names if row.fields.get(name) is not None), "")
                if (label := parse(str(given).strip().lower().removeprefix("__label__"))) is None:
                    raise DatapipeError(f'{shown(file)}, line {row.line}: its field "{names[0]}" must be {expected}.')
            texts.append(row.fields[field_key(text_field)])
            labels.append(label)
    return pl.DataFrame({"text": pl.Series(texts, dtype=pl.String), "label": labels})


def read_two_sides(positive: Sequence[str], negative: Sequence[str], text_field: str) -> pl.DataFrame:
    sides = [(positive, True), (negative, False)]
    return pl.concat(read_examples(files, text_field, None, "").with_columns(label=label) for files, label in sides)


def split(rows: pl.DataFrame, *, needs_two_labels: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Training and held-out rows: of the distinct texts of each label, one in five, whatever their order."""
    rows = rows.filter(pl.col("text").str.contains(r"[\p{L}\p{N}]")).unique("text", keep="first", maintain_order=True)
    if len(rows) < _FEWEST_ROWS:
        raise DatapipeError(f"Training needs {_FEWEST_ROWS} or more different texts, and the files hold {len(rows)}.")
    rows = rows.sort(pl.Series([zlib.crc32(text.encode()) for text in rows["text"]]), "text")
    groups = pl.col("label").round() if rows["label"].dtype.is_float() else pl.col("label")
    is_held_out = pl.int_range(pl.len()).over(groups) % 5 == 1
    training, held_out = rows.filter(~is_held_out), rows.filter(is_held_out)
    if needs_two_labels and held_out["label"].n_unique() < 2:
        raise DatapipeError("Training needs two or more labels, each on two or more different texts.")
    return training, held_out
