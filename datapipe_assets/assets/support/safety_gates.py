"""The gates of `scrubbed`, and the counts that they judge."""

import polars as pl

from datapipe_assets.commit.gates import invariant, rate_gate
from datapipe_assets.commit.tally import Tally, count_of, count_values
from datapipe_assets.recipe.safety import PII_KINDS, Pii
from datapipe_assets.stages.scrub.scrubber import rescan


def count_findings(table: pl.DataFrame, pii: Pii) -> Tally:
    read_again, with_pii = rescan(table, pii)
    return {
        "redactions": {kind: int(table[f"redacted_{kind}"].sum()) for kind in PII_KINDS},
        "rescan": {"documents": read_again, "with_pii": with_pii},
        "benchmarks": count_values(table["benchmark"]),
        "scoring": {"scored": table["toxicity"].count(), "unscored": table["toxicity"].null_count()},
    }


def _toxic(tally: Tally) -> float:
    return count_of(tally, "fates", "toxic") + count_of(tally, "fates", "sensitive_words")


SAFETY_GATES = [
    invariant(
        "no_pii_on_rescan",
        "A second reading of the final texts finds no personal details.",
        lambda tally: count_of(tally, "rescan", "with_pii"),
        "documents still hold personal details. This is a fault in the redaction: please report it.",
    ),
    rate_gate(
        "toxic_rate",
        "A plausible share of the documents is toxic or holds listed words.",
        bound="max_toxic_rate",
        rates=lambda tally: {"the share dropped as toxic or sensitive": (_toxic(tally), count_of(tally, "fates"))},
        advice="Check `toxicity.threshold`, and look for a common word in `toxicity.word_files`.",
    ),
    rate_gate(
        "contaminated_rate",
        "A plausible share of the documents quotes a benchmark.",
        bound="max_contaminated_rate",
        rates=lambda tally: {"the share contaminated": (count_of(tally, "benchmarks"), count_of(tally, "fates"))},
        causes="benchmarks",
        advice="Check that the benchmark's `fields` hold its items, and not text that many pages share.",
    ),
]
