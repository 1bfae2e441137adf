from collections.abc import Mapping
from typing import Annotated

import polars as pl

from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.quality_cutoff import Cutoffs, quality_cutoff
from datapipe_assets.assets.support.checks import crawl_checks
from datapipe_assets.commit.gates import invariant, rate_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column
from datapipe_assets.commit.summary import Counts, count_values
from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.safety import PII_KINDS, Decontamination, Pii, Toxicity
from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.toxicity import SafetyList, ToxicityModel
from datapipe_assets.stages.quality.decision import is_below_cutoff
from datapipe_assets.stages.scrub.scrubber import index_benchmarks, rescan, safety_bounds, safety_fate, scrub
from datapipe_assets.stages.scrub.word_lists import read_word_lists
from datapipe_assets.steps.running import Output
from datapipe_assets.steps.step import step
from datapipe_assets.text.utf8 import byte_sizes


class SafetyCounts(Counts):
    redactions: dict[str, int] = {}
    read_again: int = 0
    with_details_left: int = 0
    benchmarks: dict[str, int] = {}
    unscored: dict[str, int] = {}
    """Kept documents for whose language there is no model of toxicity."""
    text_bytes: int = 0
    """Of the documents kept."""


_NO_PII = invariant(
    "no_pii_on_rescan",
    "A second reading of the final texts finds no personal details.",
    lambda counts: counts.with_details_left,
    "documents still hold personal details. This is a fault in the redaction: please report it.",
)
_TOXIC_RATE = rate_gate(
    "toxic_rate",
    "A plausible share of the documents is toxic or holds listed words.",
    bound="max_toxic_rate",
    rates=lambda counts: {
        "the share dropped as toxic or sensitive": (
            counts.fates.get("toxic", 0) + counts.fates.get("sensitive_words", 0),
            counts.received,
        )
    },
    advice="Check `toxicity.threshold`, and look for a common word in `toxicity.word_files`.",
)
_CONTAMINATED_RATE = rate_gate(
    "contaminated_rate",
    "A plausible share of the documents quotes a benchmark.",
    bound="max_contaminated_rate",
    rates=lambda counts: {"the share contaminated": (sum(counts.benchmarks.values()), counts.received)},
    causes=lambda counts: counts.benchmarks,
    advice="Check that the benchmark's `fields` hold its items, and not text that many pages share.",
)


def _decide(signals: pl.DataFrame, kind: Kind, toxicity: Toxicity, quality_cutoff: Output[Cutoffs]) -> pl.DataFrame:
    return signals.select(fate=safety_fate(toxicity, kind, is_below_cutoff(quality_cutoff.summary.cutoffs)))


def _bounds(language: str | None, kind: Kind, toxicity: Toxicity) -> dict[str, float | None]:
    return safety_bounds(toxicity, kind)


def _count(table: pl.DataFrame, kind: Kind, pii: Pii, enabled: bool) -> SafetyCounts:
    read_again, with_details_left = rescan(table, pii, kind)
    kept = table[["language", "toxicity"]].with_columns(size=byte_sizes(table["text"])).filter(table["fate"] == KEPT)
    unscored = kept["language"].filter(kept["toxicity"].is_null())
    return SafetyCounts(
        redactions={name: count for name in PII_KINDS if (count := int(table[f"redacted_{name}"].sum()))},
        read_again=read_again,
        with_details_left=with_details_left,
        benchmarks=count_values(table["benchmark"]),
        unscored=count_values(unscored) if enabled and kind != "code" else {},
        text_bytes=int(kept["size"].sum()),
    )


@step(
    needs=["text", "extracted.text", "language"],
    group="safety",
    section=("toxicity", "decontamination"),
    inputs=[quality_cutoff],
    decide=_decide,
    decided_with=["language", "quality"],
    bounds=_bounds,
    count=_count,
    gates=[_NO_PII],
    crawl_gates=[_TOXIC_RATE, _CONTAMINATED_RATE],
    histograms=[Histogram("toxicity", threshold=lambda recipe: recipe.toxicity.threshold)],
    columns={
        "text": Column(pl.String, "The final text, with personal details replaced."),
        "toxicity": Column(pl.Float32, "From 0 to 1; null if unscored."),
        "listed_words": Column(pl.UInt32, "How often it holds an entry of the sensitive-word lists."),
        "benchmark": Column(pl.String, "The benchmark that it quotes, if any."),
        **{f"redacted_{kind}": Column(pl.UInt32, f"How often `[{kind.upper()}]` was put in.") for kind in PII_KINDS},
    },
)
def scrubbed(
    documents: pl.DataFrame,
    kind: Kind,
    pii: Pii,
    enabled: bool,
    models: Annotated[Mapping[str, LinearModel], ToxicityModel],
    word_files: Annotated[tuple[ModelFile, ...], SafetyList],
    decontamination: Decontamination,
    benchmark_files: Annotated[tuple[ModelFile, ...], SafetyList],
) -> pl.DataFrame:
    """The final text, without personal details. Toxic and contaminated documents are dropped."""
    listed = read_word_lists(file.path for file in word_files) if enabled else []
    index = index_benchmarks(decontamination, benchmark_files)
    return scrub(documents, pii, models if enabled else {}, listed, index, kind)


safety_checked = crawl_checks(
    "safety_checked",
    "The rates of duplicates left, toxic text and benchmark text over the whole crawl, held against their bounds.",
    [deduplicated, scrubbed],
)
