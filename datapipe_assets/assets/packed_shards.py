from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.gates import invariant
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.mix.realised import count_sequences
from datapipe_assets.stages.pack.exports import write_export
from datapipe_assets.stages.pack.megatron import SUFFIXES, count_faults, shard_prefix, write_shard
from datapipe_assets.stages.pack.shuffle import GatheredShard, ShardLayout, gather_shards

INDEX_AGREES = invariant(
    "index_agrees_with_bin",
    "Read back, each .idx covers its .bin exactly, and each sequence ends at its only end token.",
    lambda tally: count_of(tally, "faults", "index"),
    "sequences do not match their index. Check that `tokenizer.end_token` is not a token that text can turn into.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET_BUCKET,
    version=1,
    inputs=[shuffled, tokenizer],
    settings=lambda recipe: recipe.dataset,
    columns={
        "id": Column(pl.String, "The id of the document that a sequence holds."),
        "chunk": Column(pl.UInt32, "Its chunk's number in chunks.npy."),
        "row": Column(pl.UInt32, "Its row in that chunk."),
        "copy": Column(pl.UInt32, "Which of its copies this is, from 0."),
        "group": Column(pl.UInt32, "Its group's number in dataset.json."),
    },
    gates=[INDEX_AGREES],
)
def packed_shards(work: Work) -> Tally:
    """This bucket's share of the .bin and .idx files, each with a map from its sequences to their documents."""
    layout = ShardLayout(work.output(shuffled).notes["shards"])
    return add_up(
        work.checkpoint((work.key, number), partial(_pack, work, *layout.name(number), shard)).tally
        for number, shard in gather_shards(_blocks(work), work.scratch)
    )


def dataset_path(work: Work) -> str:
    return f"datasets/{work.recipe.dataset.name}/{work.output(shuffled).notes['version']}"


def _blocks(work: Work) -> Iterator[bytes]:
    files = work.output(shuffled).files
    for table in (work.read(file) for name, file in files.items() if name.startswith("blocks/")):
        for run, _, start, end in table.filter(bucket=work.bucket).iter_rows():
            yield work.read_range(files[run], start, end)


def _pack(work: Work, split: str, number: int, shard: GatheredShard) -> Tally:
    model, prefix = work.output(tokenizer).notes, shard_prefix(split, number, work.output(shuffled).notes["version"])
    documents, dtype, local = shard.documents(), np.dtype(model["dtype"]), work.scratch / prefix
    write_shard(documents.with_columns(group="group_number"), shard.tokens(documents), dtype, local)
    faults = count_faults(local, model["end_token_id"], model["vocab_size"])
    paths = {prefix + suffix: work.scratch / (prefix + suffix) for suffix in SUFFIXES}
    for form in set(work.recipe.dataset.exports):
        paths[f"{form}/{prefix}.{form}"] = path = work.scratch / f"{prefix}.{form}"
        write_export(documents, shard.tokens(documents), form, dtype, path)
    for name, path in sorted(paths.items()):
        work.write(name, path, dataset_path(work))
        path.unlink()
    return {
        "documents": {"out": documents.height},
        "faults": {"index": faults},
        "shard_sequences": {prefix: documents.height},
        "shard_tokens": {prefix: int(documents["token_count"].cast(pl.Int64).sum())},
        **count_sequences(documents.with_columns(copies=1)),
    }
