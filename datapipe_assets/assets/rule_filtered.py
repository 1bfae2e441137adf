import polars as pl

from datapipe_assets.commit.gates import retention_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import EDIT_COLUMNS, Column
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.rule_table import RULES, SIGNALS, Method
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_doubts, rule_fates
from datapipe_assets.steps.step import step

_MIN_WORDS = next(rule for rule in RULES if rule.key == "min_words")


def _decide(signals: pl.DataFrame, kind: Kind, rules: Rules) -> pl.DataFrame:
    return pl.DataFrame([rule_fates(signals, rules, kind), rule_doubts(signals, rules, kind)])


def _bounds(language: str | None, kind: Kind, rules: Rules) -> dict[str, float | None]:
    return {rule.key: rules.bound(rule, kind, language) for rule in RULES}


@step(
    needs=["text", "url", "language"],
    section="rules",
    decide=_decide,
    decided_with=["language", "license"],
    bounds=_bounds,
    crawl_gates=[retention_gate("min_rule_retention")],
    histograms=[Histogram("words", 10, 100_000, lambda recipe: recipe.rules.bound(_MIN_WORDS, "web", "en"), log=True)],
    columns={
        **EDIT_COLUMNS,
        **{name: Column(pl.Float64, rule.description) for name, rule in SIGNALS.items()},
        "doubt": Column(pl.String, "The first advisory rule that it fails. It goes unless the quality model vouches."),
    },
)
def rule_filtered(
    documents: pl.DataFrame, kind: Kind, enabled: bool, remove_lines: bool, method: Method
) -> pl.DataFrame:
    """The signals of the basic, Gopher, C4 and FineWeb rules, and of the rules for code, held against their bounds."""
    return measure_signals(documents, kind, enabled and remove_lines, method)
