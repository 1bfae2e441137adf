"""Holds the stored signals against their bounds."""

from collections.abc import Callable

import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES, Rule
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.read.licenses import is_allowed

_Failure = tuple[pl.Expr, str]
_IS_MOSTLY_PROSE = pl.col("code_share") + pl.col("math_share") + pl.col("table_share") < 0.5


def rule_fates(signals: pl.DataFrame, rules: Rules, kind: Kind) -> pl.Series:
    """`kept`, or the reason of the first rule that drops, from the signals, `language` and `license`."""
    failures = _failures(signals, rules, kind, rules.bound)
    if kind == "code" and rules.enabled:
        refused = [each for each in signals["license"].drop_nulls().unique() if not is_allowed(each, rules.licenses)]
        failures.append((pl.col("license").is_in(refused), "license_not_allowed"))
    return _first_reason(signals, failures).fill_null(KEPT).alias("fate")


def rule_doubts(signals: pl.DataFrame, rules: Rules, kind: Kind) -> pl.Series:
    """The reason of the first advisory rule that fails, or null, from the signals and `language`."""
    return _first_reason(signals, _failures(signals, rules, kind, rules.advisory_bound)).alias("doubt")


def _failures(
    signals: pl.DataFrame, rules: Rules, kind: Kind, bound_of: Callable[[Rule, Kind, str], float | None]
) -> list[_Failure]:
    languages = signals["language"].cast(pl.String).fill_null("")
    present = languages.unique().sort()
    numbers = present.search_sorted(languages)
    failures = []
    for rule in RULES:
        bounds = pl.Series([bound_of(rule, kind, language) for language in present], dtype=pl.Float64)
        if bounds.count():
            bound = pl.lit(bounds.gather(numbers))
            fails = pl.col(rule.name) < bound if rule.key.startswith("min_") else pl.col(rule.name) > bound
            if rule.needs_prose and rules.method == "prose" and kind != "code":
                fails &= _IS_MOSTLY_PROSE
            failures.append((fails, rule.reason))
    return failures


def _first_reason(signals: pl.DataFrame, failures: list[_Failure]) -> pl.Series:
    numbers = (pl.when(fails).then(pl.lit(number, pl.UInt16)) for number, (fails, _) in enumerate(failures))
    first = signals.with_columns(first=pl.coalesce(*numbers, pl.lit(len(failures), pl.UInt16)))["first"]
    return pl.Series([*(reason for _, reason in failures), None], dtype=pl.String).gather(first)
