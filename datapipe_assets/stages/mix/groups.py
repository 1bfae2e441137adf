"""Sorts documents into the mixture's groups."""

import math
from fnmatch import fnmatchcase
from typing import get_args

import polars as pl

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.mixture import Group, Mixture, Range


def groups_of(mixture: Mixture) -> tuple[Group, ...]:
    """The recipe's groups, and those that it implies."""
    if not mixture.groups:
        return tuple(Group(name=kind, kinds=(kind,)) for kind in get_args(Kind))
    # No recipe can take this name.
    return mixture.groups if mixture.is_weighted else (*mixture.groups, Group.model_construct(name="(other)"))


def group_number(groups: tuple[Group, ...], source: str, kind: Kind) -> pl.Expr:
    """The first group that each of a source's documents fits by `Mixture.columns`, or null."""
    fits = [pl.when(_fits(group)).then(number) for number, group in enumerate(groups) if _takes(group, source, kind)]
    return pl.coalesce(*fits, None).cast(pl.UInt32)


def _takes(group: Group, source: str, kind: Kind) -> bool:
    is_named = any(fnmatchcase(source.lower(), pattern.lower()) for pattern in group.sources or ["*"])
    return is_named and kind in (group.kinds or [kind])


def _fits(group: Group) -> pl.Expr:
    fits, quality = pl.lit(True), pl.col("quality")
    if group.languages:
        fits &= pl.col("language").str.to_lowercase().is_in([language.lower() for language in group.languages])
    if group.min_quality is not None:
        fits &= quality >= group.min_quality
    if group.max_quality is not None:
        fits &= quality.is_not_null() if group.max_quality == 1 else quality < group.max_quality
    for name, condition in group.where.items():
        fits &= _meets(pl.col(name), condition)
    return fits


def _meets(column: pl.Expr, condition: Range | bool | int | str | tuple[int | str, ...]) -> pl.Expr:
    if isinstance(condition, Range):
        lowest, highest = condition.min, condition.max
        return column.is_between(
            -math.inf if lowest is None else lowest, math.inf if highest is None else highest, "left"
        )
    values = condition if isinstance(condition, tuple) else (condition,)
    return column.cast(pl.String).str.to_lowercase().is_in([str(value).lower() for value in values])
