import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.read.licenses import is_allowed


def rule_fates(signals: pl.DataFrame, rules: Rules, kind: Kind) -> pl.Series:
    """`kept`, or the reason of the first rule that fails, from the signals, `language` and `license`."""
    languages = signals["language"].fill_null("")
    present = languages.unique().to_list()
    failures = []
    for rule in RULES:
        by_bound: dict[float | None, list[str]] = {}
        for language in present:
            by_bound.setdefault(rules.bound(rule, kind, language), []).append(language)
        for bound, own in by_bound.items():
            if bound is not None:
                fails = pl.col(rule.name) < bound if rule.key.startswith("min_") else pl.col(rule.name) > bound
                fails &= languages.is_in(own) if len(by_bound) > 1 else True
                failures.append((fails, rule.reason))
    if kind == "code" and rules.enabled:
        refused = [each for each in signals["license"].drop_nulls().unique() if not is_allowed(each, rules.licenses)]
        failures.append((pl.col("license").is_in(refused), "license_not_allowed"))
    numbers = (pl.when(fails).then(pl.lit(number, pl.UInt16)) for number, (fails, _) in enumerate(failures))
    first = signals.with_columns(first=pl.coalesce(*numbers, pl.lit(len(failures), pl.UInt16)))["first"]
    return pl.Series("fate", [*(reason for _, reason in failures), KEPT]).gather(first)
