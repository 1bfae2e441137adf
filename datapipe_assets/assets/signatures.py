from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import polars as pl

from datapipe_assets.commit.stage import Column
from datapipe_assets.recipe.dedup import PERMUTATIONS
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.resources.embedding import EmbeddingModel, encode
from datapipe_assets.stages.dedup.semantic import embed
from datapipe_assets.stages.dedup.signatures import sign
from datapipe_assets.steps.step import step

_Hash = partial(Column, internal=True)


@step(
    needs=["text", "url", "language"],
    group="deduplicate",
    section="dedup",
    drops=False,
    columns={
        "exact": _Hash(pl.UInt64, "A hash of the text."),
        "minhash": _Hash(pl.Array(pl.UInt32, PERMUTATIONS), "Of word 5-grams, in datasketch's form."),
        "simhash": _Hash(pl.UInt64, "Of word 5-grams."),
        "words": _Hash(pl.Int64, "How many there are. The longest copy survives."),
        "host": _Hash(pl.UInt64, "A hash of the URL's host."),
        "line_hashes": _Hash(pl.List(pl.UInt64), "For each line or paragraph; 0 if it must stay."),
        "line_words": _Hash(pl.List(pl.UInt8), "Each line's words, up to 255."),
        "sentence_hashes": _Hash(pl.List(pl.UInt64), "For each run of three sentences, if wanted."),
        "embedding": _Hash(pl.List(pl.Int8), "The sentence embedding, if wanted."),
    },
)
def signatures(
    documents: pl.DataFrame, kind: Kind, sentence_runs: bool, encoder_files: Annotated[Sequence[Any], EmbeddingModel]
) -> pl.DataFrame:
    """The hashes by which duplicates are found: of each document, and of its lines."""
    embedding: pl.Series | pl.Expr = pl.lit([], pl.List(pl.Int8))
    if encoder_files and kind != "code":
        embedding = embed(documents, partial(encode, *encoder_files[:2]), partial(encode, *encoder_files[2:]))
    return sign(documents, kind, sentence_runs).with_columns(embedding=embedding)
