import polars as pl

from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_cutoff import quality_cutoff, read_cutoffs
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.support.safety_gates import SAFETY_GATES, count_findings
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.histogram import Histogram
from datapipe_assets.commit.stage import Column, Thresholds, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.by_language import without_paths
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.recipe.safety import PII_KINDS
from datapipe_assets.resources.toxicity import SafetyList, ToxicityModel
from datapipe_assets.stages.dedup.trim import trimmed
from datapipe_assets.stages.quality.decision import is_below_cutoff
from datapipe_assets.stages.scrub.benchmarks import name_of
from datapipe_assets.stages.scrub.scrubber import OUTRANKED, index_benchmarks, safety_bounds, safety_fate, scrub
from datapipe_assets.stages.scrub.word_lists import read_word_lists

_FROM_TEXT = {"extracted": ["text"], "deduplicated": ["removed_lines", "removed_spans"]}


def _models(recipe: Recipe) -> dict[str, str]:
    return recipe.toxicity.models if recipe.toxicity.enabled else {}


def _word_files(recipe: Recipe) -> tuple[str, ...]:
    return recipe.toxicity.word_files if recipe.toxicity.enabled else ()


def _measured_by(recipe: Recipe) -> object:
    search = recipe.decontamination
    benchmarks = [(name_of(benchmark), benchmark.fields) for benchmark in search.benchmarks]
    return recipe.pii, without_paths(_models(recipe)), search.model_dump(exclude={"benchmarks"}), benchmarks


@stage(
    group="safety",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted, language_tagged, quality_scored, quality_cutoff, deduplicated],
    settings=lambda recipe: (_measured_by(recipe), recipe.toxicity.model_dump(exclude={"models", "word_files"})),
    models={
        ToxicityModel: lambda recipe: list(_models(recipe).values()),
        SafetyList: lambda recipe: [*_word_files(recipe), *(each.path for each in recipe.decontamination.benchmarks)],
    },
    gates=SAFETY_GATES,
    thresholds=Thresholds(
        r"toxicity\.(threshold|kinds|max_listed_words)",
        lambda recipe, kind, language: safety_bounds(recipe.toxicity, kind),
        lambda table, recipe, kind: table.select(safety_fate(recipe.toxicity, kind, table["fate"] == OUTRANKED))[:, 0],
    ),
    histograms=[Histogram("toxicity", threshold=lambda recipe: recipe.toxicity.threshold)],
    columns={
        "text": Column(pl.String, "The final text, with personal details replaced.", _FROM_TEXT),
        "toxicity": Column(pl.Float32, "From 0 to 1, by its worst windows; null if unscored.", _FROM_TEXT),
        "listed_words": Column(pl.UInt32, "How often it holds an entry of the sensitive-word lists.", _FROM_TEXT),
        "benchmark": Column(pl.String, "The benchmark that it quotes, if any.", _FROM_TEXT),
        **{
            f"redacted_{kind}": Column(pl.UInt32, f"How often `[{kind.upper()}]` was put in.", _FROM_TEXT)
            for kind in PII_KINDS
        },
    },
)
def scrubbed(work: Work) -> Tally:
    """The final text: repeated lines and personal details out. Toxic and contaminated documents are dropped."""
    recipe, locate = work.recipe, work.model(SafetyList).locate
    models = {language: work.model(ToxicityModel).load(source) for language, source in _models(recipe).items()}
    listed = read_word_lists(locate(source).path for source in _word_files(recipe))
    search = recipe.decontamination
    index = index_benchmarks(search, tuple(locate(benchmark.path) for benchmark in search.benchmarks))
    is_outranked = is_below_cutoff(read_cutoffs(work))

    def measure(rows: pl.DataFrame) -> pl.DataFrame:
        documents = rows.with_columns(text=trimmed(rows))
        return scrub(documents, recipe.pii, models, listed, index)

    def decide(chunk: Chunk) -> pl.DataFrame:
        wanted = {extracted: ["text"], language_tagged: ["language"], quality_scored: ["quality"]}
        rows = chunk.rows({**wanted, deduplicated: ["removed_lines", "removed_spans"]})
        fate = safety_fate(recipe.toxicity, chunk.kind, rows.select(is_outranked).to_series())
        return chunk.measure(rows.drop("quality"), measure).with_columns(fate=fate)

    return work.map_chunks(decide, _measured_by(recipe), lambda table: count_findings(table, recipe.pii))
