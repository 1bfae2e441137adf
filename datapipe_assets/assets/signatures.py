from collections.abc import Iterator

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.exchange import addressed, write_by_bucket
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.fates import KEPT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import PERMUTATIONS, Encoder
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.embedding import EmbeddingModel
from datapipe_assets.stages.dedup.addresses import addresses_of
from datapipe_assets.stages.dedup.keys import key_layout, key_records
from datapipe_assets.stages.dedup.recurring import levels_of, passage_records
from datapipe_assets.stages.dedup.semantic import embed
from datapipe_assets.stages.dedup.signatures import sign

_FROM_TEXT = {"extracted": ["text"], "rule_filtered": ["removed_lines"]}


def _encoders(recipe: Recipe) -> list[Encoder]:
    semantic = recipe.dedup.semantic
    return [semantic.english, semantic.multilingual] if recipe.dedup.enabled and semantic.enabled else []


@stage(
    group="deduplicate",
    grain=Grain.SHARD,
    version=1,
    inputs=[extracted, language_tagged, rule_filtered, quality_scored],
    settings=lambda recipe: (key_layout(recipe.dedup), levels_of(recipe.dedup, "web")),
    models={EmbeddingModel: lambda recipe: [file for encoder in _encoders(recipe) for _, file in encoder]},
    columns={
        "exact": Column(pl.UInt64, "A hash of the text.", _FROM_TEXT),
        "minhash": Column(pl.Array(pl.UInt32, PERMUTATIONS), "Of word 5-grams, in datasketch's form.", _FROM_TEXT),
        "simhash": Column(pl.UInt64, "Of word 5-grams.", _FROM_TEXT),
        "words": Column(pl.Int64, "How many there are. The longest copy survives.", _FROM_TEXT),
        "host": Column(pl.UInt64, "A hash of the URL's host.", {"extracted": ["url"]}),
        "line_hashes": Column(pl.List(pl.UInt64), "For each line or paragraph; 0 if it must stay.", _FROM_TEXT),
        "line_words": Column(pl.List(pl.UInt8), "Each line's words, up to 255.", _FROM_TEXT),
        "sentence_hashes": Column(pl.List(pl.UInt64), "For each run of three sentences, if wanted.", _FROM_TEXT),
        "embedding": Column(pl.List(pl.Int8), "The sentence embedding, if wanted.", _FROM_TEXT),
    },
)
def signatures(work: Work) -> Tally:
    """Each document's hashes, and their lookup keys ordered by bucket."""
    settings, levels = work.recipe.dedup, levels_of(work.recipe.dedup, work.kind)
    with_sentences = "sentence_runs" in levels
    encoders = [work.model(EmbeddingModel).encoder(each.model, each.tokenizer_file) for each in _encoders(work.recipe)]

    def measure(rows: pl.DataFrame) -> pl.DataFrame:
        embedding = embed(rows, *encoders) if encoders and work.kind != "code" else pl.lit([], pl.List(pl.Int8))
        return sign(rows, work.kind, with_sentences).with_columns(embedding=embedding)

    def decide(chunk: Chunk) -> pl.DataFrame:
        columns = {extracted: ["text", "url"], language_tagged: ["language"], rule_filtered: ["removed_lines"]}
        return chunk.measure(chunk.rows({**columns, quality_scored: []}), measure).with_columns(fate=pl.lit(KEPT))

    def tables(*columns: str) -> Iterator[tuple[int, pl.DataFrame]]:
        for address, chunk in addressed(work.chunks(), [work.crawl.name]).items():
            if chunk.documents:
                yield address, work.read_own(chunk, ["row", "id", *columns])

    tally = work.map_chunks(decide, measured_by=with_sentences)
    signed = tables("exact", "minhash", "simhash")
    write_by_bucket(work, "keys", (key_records(t, addresses_of(at, t["row"].to_numpy()), settings) for at, t in signed))
    for level in levels:
        passages = tables("host", "line_hashes", "line_words", "sentence_hashes")
        write_by_bucket(work, level, (passage_records(table, address, level) for address, table in passages))
    return tally
