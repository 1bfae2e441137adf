from itertools import groupby

import numpy as np
import polars as pl

from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally
from datapipe_assets.commit.work import Work
from datapipe_assets.errors import DatapipeError
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.resources.tokenizer import TokenizerModel
from datapipe_assets.resources.tokenizer_model import load_codec
from datapipe_assets.stages.mix.groups import group_number, groups_of
from datapipe_assets.stages.tokenize.encode import token_type
from datapipe_assets.stages.tokenize.sample import draw_passages, sampling_rates
from datapipe_assets.stages.tokenize.train import train_tokenizer

_SURVEYED_CHUNKS = 256
"""Of each crawl, so that training costs the same however large the crawl."""


@stage(
    group="tokenize",
    grain=Grain.DATASET,
    version=1,
    inputs=[scrubbed, language_tagged, quality_scored],
    settings=lambda recipe: recipe.tokenizer.model_dump(exclude={"model", "subword_sampling"}),
    models={TokenizerModel: lambda recipe: [recipe.tokenizer.model] if recipe.tokenizer.model else []},
    columns={"model": Column(pl.Binary, "A SentencePiece model or a tokenizer.json.", {"scrubbed": ["text"]})},
    frozen=True,
)
def tokenizer(work: Work) -> Tally:
    """The user's tokenizer, or one trained on a sample that follows the mixture. It stays as crawls are added."""
    settings = work.recipe.tokenizer
    if settings.model:
        codec = work.model(TokenizerModel).load(settings.model)
    else:
        passages = _sample(work)
        codec = load_codec(train_tokenizer(passages, settings))
        work.note("sample_bytes", sum(len(passage.encode()) for passage in passages))
    work.write("model", codec.content)
    work.note("file", codec.file_name)
    work.note("vocab_size", codec.vocab_size)
    work.note("dtype", token_type(codec.vocab_size).name)
    work.note("end_token_id", codec.end_token(settings.end_token)[1])
    return {"rows": {"pieces": codec.vocab_size}}


def _sample(work: Work) -> list[str]:
    settings, groups = work.recipe.tokenizer, groups_of(work.recipe.mixture)

    def read(chunk: Chunk) -> pl.DataFrame:
        rows = chunk.rows({scrubbed: ["text"], language_tagged: ["language"], quality_scored: ["quality"]})
        return rows.with_columns(group=group_number(groups, chunk.crawl, chunk.kind)).drop_nulls("group")

    surveyed, corpus_bytes = [], np.zeros(len(groups))
    for _, of_crawl in groupby((chunk for chunk in work.chunks() if chunk.documents), lambda chunk: chunk.crawl):
        chunks = sorted(of_crawl, key=lambda chunk: digest(settings.seed, chunk.name))
        chosen = chunks[:_SURVEYED_CHUNKS]
        tables = read_ahead(read, chosen)
        sizes = sum(np.bincount(rows["group"], rows["text"].str.len_bytes(), len(groups)) for rows in tables)
        scale = sum(chunk.documents for chunk in chunks) / sum(chunk.documents for chunk in chosen)
        surveyed += [(chunk, scale) for chunk in chosen]
        corpus_bytes += sizes * scale
    if not surveyed:
        raise DatapipeError("No document passed the filters. `datapipe status` and `datapipe ledger` show why.")
    rates = sampling_rates(settings, work.recipe.mixture, corpus_bytes)
    drawn = read_ahead(lambda each: draw_passages(read(each[0]), rates * each[1], settings.seed), surveyed)
    passages = [text for texts in drawn for text in texts]
    if not passages:
        raise DatapipeError("No document fits a group of `mixture.groups`, so there is no text to train on.")
    return passages
