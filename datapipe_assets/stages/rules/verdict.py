from collections.abc import Iterable

import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.recipe.rules import Rules


def rule_fates(signals: pl.DataFrame, rules: Rules, kind: Kind) -> pl.Series:
    """`kept`, or the reason of the first rule that fails, from the signals, `language` and `license`."""
    languages = signals["language"].fill_null("")
    present = languages.unique().to_list()
    failures = []
    for rule in RULES:
        bounds = {language: rules.bound(rule, kind, language) for language in present}
        if any(bound is not None for bound in bounds.values()):
            signal, bound = pl.col(rule.name), pl.lit(languages.replace_strict(bounds, return_dtype=pl.Float64))
            fails = signal < bound if rule.key.startswith("min_") else signal > bound
            failures.append(pl.when(fails).then(pl.lit(rule.reason)))
    if kind == "code" and rules.enabled:
        refused = [each for each in signals["license"].drop_nulls().unique() if not _allows(rules.licenses, each)]
        failures.append(pl.when(pl.col("license").is_in(refused)).then(pl.lit("license_not_allowed")))
    return signals.with_columns(fate=pl.coalesce(*failures, pl.lit(KEPT)))["fate"]


def _allows(licenses: Iterable[str], expression: str) -> bool:
    from license_expression import ExpressionError, Licensing

    allowed = {name.lower() for name in licenses}

    def holds(term: object) -> bool:
        if operands := getattr(term, "args", ()):
            return (any if isinstance(term, licensing.OR) else all)(map(holds, operands))
        # An exception only grants more than its licence does.
        return str(getattr(term, "license_symbol", term)).lower() in allowed

    licensing = Licensing()
    try:
        return holds(licensing.parse(expression))
    except ExpressionError:
        return False
