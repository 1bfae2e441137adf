"""Turns a group's conditions into expressions, and refuses those that do not fit their column's type."""

import json

import polars as pl
from polars.datatypes import DataTypeClass

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.language_codes import chinese_script, language_code
from datapipe_assets.recipe.mixture import Condition, Group, Range, Value

_TEXT, _NUMBERS, _TRUTH = "text", "numbers", "true or false"


def fits(group: Group, schema: pl.Schema) -> pl.Expr:
    """By the document's own columns. Its source and its quantile are the caller's concern."""
    conditions, quality = [pl.lit(True)], pl.col("quality")
    if group.languages:
        conditions.append(pl.any_horizontal(map(_is_in_language, group.languages)))
    if group.min_quality is not None:
        conditions.append(quality >= group.min_quality)
    if group.max_quality is not None:
        conditions.append(quality.is_not_null() if group.max_quality == 1 else quality < group.max_quality)
    if group.is_ranked:
        conditions.append(score(group, schema).is_not_nan())
    conditions += [_meets(group, name, condition, schema) for name, condition in group.where.items()]
    return pl.all_horizontal(conditions).fill_null(False)


def score(group: Group, schema: pl.Schema) -> pl.Expr:
    """What the group's documents are ranked by."""
    return _column(group, group.ranked_by, _NUMBERS, schema).cast(pl.Float32)


def stratum(group: Group, schema: pl.Schema) -> pl.Expr:
    """The values of the columns within which it ranks, as one text."""
    values = (_column(group, name, None, schema).cast(pl.String).fill_null("") for name in group.within)
    return pl.concat_str(pl.lit(""), *values, separator="\0")


def _is_in_language(name: str) -> pl.Expr:
    is_language, script = pl.col("language") == language_code(name), chinese_script(name)
    return is_language & (pl.col("script") == script) if script else is_language


def _meets(group: Group, name: str, condition: Condition, schema: pl.Schema) -> pl.Expr:
    if isinstance(condition, Range):
        values = [bound for bound in (condition.min, condition.max) if bound is not None]
    else:
        values = list(condition) if isinstance(condition, tuple) else [condition]
    if len(kinds := set(map(_kind_of_value, values))) > 1:
        raise DatapipeError(f"The group {group.name} mixes {' and '.join(sorted(kinds))} in its condition on `{name}`.")
    kind, dtype = next(iter(kinds), None), schema.get(name)
    if isinstance(dtype, pl.List):  # Any of its items may meet the condition.
        item = _checked(group, name, pl.element(), dtype.inner, kind)
        return pl.col(name).list.eval(_compare(item, condition, values)).list.any()
    return _compare(_column(group, name, kind, schema), condition, values)


def _compare(column: pl.Expr, condition: Condition, values: list[Value]) -> pl.Expr:
    if isinstance(condition, Range):
        above = pl.lit(True) if condition.min is None else column >= pl.lit(condition.min)
        below = pl.lit(True) if condition.max is None else column < pl.lit(condition.max)
        return column.is_not_null() & above & below
    if all(isinstance(value, str) for value in values):
        return column.cast(pl.String).str.to_lowercase().is_in([str(value).lower() for value in values])
    return pl.any_horizontal(column == value for value in values)


def _column(group: Group, name: str, kind: str | None, schema: pl.Schema) -> pl.Expr:
    if name in schema:
        return _checked(group, name, pl.col(name), schema[name], kind)
    # Rows differ in their fields, so one that is missing or of another type only fails the condition.
    path = "$" + "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in name.split(".")[1:])
    field = pl.col("metadata").str.json_path_match(path)
    if kind == _TRUTH:
        return field.replace_strict({"true": True, "false": False}, default=None)
    return field.cast(pl.Float64, strict=False) if kind == _NUMBERS else field


def _checked(group: Group, name: str, column: pl.Expr, dtype: pl.DataType | DataTypeClass, kind: str | None) -> pl.Expr:
    """The column as a type that values of this kind compare with."""
    if dtype == pl.Null:
        return column.cast({_NUMBERS: pl.Float64, _TRUTH: pl.Boolean}.get(kind or _TEXT, pl.String))
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
        raise DatapipeError(f"The group {group.name} selects by `{name}`, but no condition fits a column of {dtype}.")
    holds = _NUMBERS if dtype.is_numeric() else _TRUTH if dtype == pl.Boolean else _TEXT
    if kind not in (None, holds):
        example = {_NUMBERS: "3 or { min = 0.5 }", _TRUTH: "true", _TEXT: '"a" or ["a", "b"]'}[holds]
        raise DatapipeError(
            f"The group {group.name} takes `{name}` for a column of {kind}, but it holds {holds}. "
            f"A condition on it looks like {example}."
        )
    if dtype.is_float():
        return column.fill_nan(None)  # Polars sorts NaN above every number.
    return column.cast(pl.String) if holds == _TEXT else column


def _kind_of_value(value: Value) -> str:
    return _TRUTH if isinstance(value, bool) else _TEXT if isinstance(value, str) else _NUMBERS
