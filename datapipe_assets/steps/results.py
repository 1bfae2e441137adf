"""Checks what a user's step returns, and puts it in the form that is stored."""

import re
from collections.abc import Collection

import polars as pl

from datapipe_assets.commit.stage import Stage
from datapipe_assets.errors import DatapipeError
from datapipe_assets.fates import KEPT, PENDING

_RESERVED = {
    "row",
    "id",
    "url",
    "file",
    "offset",
    "stage",
    "source",
    "crawl",
    "chunk",
    "removed_lines",
    "removed_spans",
}


def checked(step: Stage, given: pl.DataFrame, result: object, taken: Collection[str]) -> pl.DataFrame:
    """`fate`, `text` and the signals, as far as the step gave them. `taken` are the columns of later stages."""

    def fault(what: str) -> DatapipeError:
        return DatapipeError(f"The step {step.name} {what}")

    if not isinstance(result, pl.DataFrame):
        raise fault(f"returned {type(result).__name__}. It must return a polars DataFrame.")
    if result.height != given.height:
        raise fault(
            f"returned {result.height:,} rows for {given.height:,} documents. It must return a row for each, in order, "
            "and drop documents with a column called `drop`."
        )
    for name in sorted(set(result.columns) & set(given.columns)):
        if result[name].equals(given[name]):
            result = result.drop(name) if name in _RESERVED else result
        elif _is_reordered(result[name], given[name]):
            raise fault("returned the documents in another order. It must return a row for each, in order.")
    for name, dtype in result.schema.items():
        if name != "text" and (name in _RESERVED or name in taken or name.startswith("_") or not name.isidentifier()):
            raise fault(f"returned a column called `{name}`, which is taken or is no plain name. Rename it.")
        wanted = {"drop": pl.Boolean, "fate": pl.String, "text": pl.String}.get(name, dtype)
        if dtype == pl.Object or dtype not in (wanted, pl.Null):
            raise fault(f"returned `{name}` as {dtype}{'' if wanted == dtype else f', which must be {wanted}'}.")
    if not result.width:
        return given.select(fate=pl.repeat(KEPT, pl.len()))
    result = _with_fate(result.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String)), step.name)
    fates = result["fate"].unique().to_list() if "fate" in result.columns else []
    if any(fate == PENDING or not re.fullmatch(r"\w{1,60}", fate) for fate in fates):
        raise fault("returned a `fate` that is not a short name of letters, digits and underscores.")
    return result


def _is_reordered(returned: pl.Series, given: pl.Series) -> bool:
    return returned.dtype == given.dtype and returned.hash().sort().equals(given.hash().sort())


def _with_fate(result: pl.DataFrame, name: str) -> pl.DataFrame:
    reasons = []
    if "fate" in result.columns:
        reasons.append(pl.when(pl.col("fate").cast(pl.String) != KEPT).then("fate"))
    if "drop" in result.columns:
        reasons.append(pl.when(pl.col("drop").cast(pl.Boolean)).then(pl.lit(name)))
    if "text" in result.columns:
        result = result.cast({"text": pl.String})
        reasons.append(pl.when(pl.col("text").fill_null("").str.strip_chars() == "").then(pl.lit("empty")))
    if not reasons:
        return result
    return result.with_columns(fate=pl.coalesce(*reasons, pl.lit(KEPT))).drop("drop", strict=False)
