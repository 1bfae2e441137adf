"""Puts the safety checks of a recipe together."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import polars as pl

from datapipe_assets.fates import KEPT
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.safety import Decontamination, Pii, Toxicity
from datapipe_assets.resources.linear_model import LinearModel
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.stages.scrub.benchmarks import name_of, read_items
from datapipe_assets.stages.scrub.contamination import BenchmarkIndex
from datapipe_assets.stages.scrub.pii.redaction import find_pii, redact_and_count
from datapipe_assets.stages.scrub.toxicity import score_toxicity
from datapipe_assets.stages.scrub.word_lists import count_listed_words

OUTRANKED = "below_top_share"


def scrub(
    documents: pl.DataFrame,
    pii: Pii,
    models: Mapping[str, LinearModel],
    listed: list[str],
    index: BenchmarkIndex | None,
    source_kind: Kind = "web",
) -> pl.DataFrame:
    """Takes `text`, `language` and, if the text was edited, the `extracted_text` that it was made from.

    Looks at the text before it is redacted, as a benchmark may hold an address.
    """
    texts, originals = documents["text"], documents.get_column("extracted_text", default=None)
    return redact_and_count(texts, pii.kinds_for(source_kind), source_kind, originals).with_columns(
        toxicity=score_toxicity(texts, documents["language"], models),
        listed_words=count_listed_words(texts, listed),
        benchmark=index.find(texts) if index else pl.lit(None, pl.String),
    )


def safety_fate(settings: Toxicity, kind: Kind, is_outranked: pl.Expr | pl.Series) -> pl.Expr:
    """The ledger shows a contaminated document's fate as `contaminated_NAME`."""
    return (
        pl.when(is_outranked)
        .then(pl.lit(OUTRANKED))
        .when(pl.col("benchmark").is_not_null())
        .then("contaminated_" + pl.col("benchmark").str.to_lowercase().str.replace_all(r"\W+", "_"))
        .when((pl.col("toxicity") > settings.threshold) & (kind in settings.kinds))
        .then(pl.lit("toxic"))
        .when(pl.col("listed_words") > settings.max_listed_words)
        .then(pl.lit("sensitive_words"))
        .otherwise(pl.lit(KEPT))
    )


def safety_bounds(settings: Toxicity, kind: Kind) -> dict[str, float | None]:
    threshold = settings.threshold if kind in settings.kinds else None
    return {"max_toxicity": threshold, "max_listed_words": settings.max_listed_words}


def rescan(table: pl.DataFrame, pii: Pii, source_kind: Kind = "web") -> tuple[int, int]:
    """How many final texts were read again, and how many still hold personal details.

    It reads those that had any, where a fault would show, and the sixteenth of the others whose `id` starts with 0.
    """
    if not (kinds := pii.kinds_for(source_kind)):
        return 0, 0
    details = table[[name for name in table.columns if name.startswith("redacted_")]].sum_horizontal()
    texts = table["text"].filter((details > 0) | table["id"].str.starts_with("0"))
    return len(texts), len(find_pii(texts, kinds, source_kind))


@lru_cache(maxsize=1)
def index_benchmarks(settings: Decontamination, files: Sequence[ModelFile]) -> BenchmarkIndex | None:
    """Kept for the process's next shard. `files` are the benchmarks', in order."""
    items: dict[str, list[pl.Series]] = {}
    for benchmark, file in zip(settings.benchmarks, files, strict=True):
        items.setdefault(name_of(benchmark), []).append(read_items(benchmark, file.path))
    return BenchmarkIndex({name: pl.concat(parts) for name, parts in items.items()}, settings) if items else None
