from functools import partial

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import retention_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, Thresholds, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.rule_table import RULES, SIGNALS
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_fates

_FROM_TEXT = {"extracted": ["text"], "language_tagged": ["language"]}
_MIN_WORDS = next(rule for rule in RULES if rule.key == "min_words")


@stage(
    group="filter",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted, language_tagged],
    settings=lambda recipe: (recipe.rules, [(rule.key, rule.bounds) for rule in RULES]),
    gates=[retention_gate("min_rule_retention")],
    histograms=[Histogram("words", 10, 100_000, lambda recipe: recipe.rules.bound(_MIN_WORDS, "web", "en"), log=True)],
    thresholds=Thresholds(
        r"rules\.(?!remove_lines)",
        lambda recipe, kind, language: {rule.key: recipe.rules.bound(rule, kind, language) for rule in RULES},
        lambda signals, recipe, kind: rule_fates(signals, recipe.rules, kind),
    ),
    columns={
        "removed_lines": Column(pl.List(pl.UInt32), "The lines that C4's line filter takes out.", _FROM_TEXT),
        **{name: Column(pl.Float64, rule.description, _FROM_TEXT) for name, rule in SIGNALS.items()},
    },
)
def rule_filtered(work: Work) -> Tally:
    """The signals of the basic, Gopher, C4 and FineWeb rules, and of the rules for code, held against their bounds."""
    rules = work.recipe.rules
    remove_lines = rules.enabled and rules.remove_lines

    def decide(chunk: Chunk) -> pl.DataFrame:
        rows = chunk.rows({extracted: ["text", "url", "license"], language_tagged: ["language"]})
        signals = chunk.measure(rows, partial(measure_signals, kind=chunk.kind, remove_lines=remove_lines))
        return signals.with_columns(rule_fates(signals.hstack(rows.select("language", "license")), rules, chunk.kind))

    return work.map_chunks(decide, measured_by=(remove_lines, list(SIGNALS)))
