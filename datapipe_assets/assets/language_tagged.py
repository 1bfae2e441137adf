import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.gates import rate_gate
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, Thresholds, stage
from datapipe_assets.commit.tally import Tally, count_of, count_values
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.resources.language import LanguageModel
from datapipe_assets.stages.language.detection import (
    CODE,
    check_languages,
    detect_languages,
    language_fate,
    least_score,
)

_RETENTION = rate_gate(
    "retention",
    "A plausible share of the documents is in a wanted language.",
    bound="min_language_retention",
    rates=lambda tally: {"the share kept": (count_of(tally, "fates", KEPT), count_of(tally, "fates"))},
    causes="languages_dropped",
    advice="To keep a language, add it to `language.thresholds`.",
)


@stage(
    group="filter",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted],
    settings=lambda recipe: recipe.language.model_dump(exclude={"model"}),
    models={LanguageModel: lambda recipe: [recipe.language.model]},
    columns={
        "language": Column(pl.String, "The most likely language; `code` for source code.", {"extracted": ["text"]}),
        "language_score": Column(pl.Float32, "That language's probability.", {"extracted": ["text"]}),
    },
    gates=[_RETENTION],
    thresholds=Thresholds(
        r"language\.(thresholds|enabled)",
        lambda recipe, kind, language: {"min_language_score": least_score(recipe.language, kind, language)},
        lambda signals, recipe, kind: signals.with_columns(fate=language_fate(recipe.language, kind))["fate"],
    ),
    histograms=[Histogram("language_score")],
)
def language_tagged(work: Work) -> Tally:
    """Each document's language, by fastText. Those in unwanted or uncertain languages are dropped."""
    settings = work.recipe.language
    model = work.model(LanguageModel).load(settings.model)
    check_languages(settings, model)

    def tag(chunk: Chunk) -> pl.DataFrame:
        if chunk.kind == "code":
            tagged = chunk.rows({extracted: []}).with_columns(language=pl.lit(CODE), language_score=1.0)
        else:
            rows = chunk.rows({extracted: ["text"]})
            tagged = chunk.measure(rows, lambda new: detect_languages(new["text"], model, settings.excerpt_bytes))
        return tagged.with_columns(fate=language_fate(settings, chunk.kind))

    return work.map_chunks(tag, measured_by=settings.excerpt_bytes, tally=_count_languages)


def _count_languages(table: pl.DataFrame) -> Tally:
    dropped = table.filter(pl.col("fate") != KEPT)
    tally = {"languages_in": count_values(table["language"]), "languages_dropped": count_values(dropped["language"])}
    for (language,), documents in table.group_by("language", maintain_order=True):
        tally[f"fates:{language}"] = count_values(documents["fate"])
    return tally
