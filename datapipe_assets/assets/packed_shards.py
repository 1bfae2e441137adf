from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.mixture import mixture_quotas
from datapipe_assets.assets.shuffled import layout_of, shuffled
from datapipe_assets.assets.special_tokens import special_tokens
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.exchange import receive
from datapipe_assets.commit.gates import invariant
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import FORMAT
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.stages.mix.realised import BySplitAndGroup, count_sequences
from datapipe_assets.stages.pack.exports import write_export
from datapipe_assets.stages.pack.megatron import SUFFIXES, count_faults, shard_prefix, write_shard
from datapipe_assets.stages.pack.shuffle import GatheredShard, gather_shards


class PackedShard(Summary):
    prefix: str
    split: str
    documents: int
    tokens: int


class Packed(Summary):
    version: str = ""
    shards: list[PackedShard] = []
    sequences: BySplitAndGroup = {}
    tokens: BySplitAndGroup = {}
    index_faults: int = 0


_INDEX_AGREES = invariant(
    "index_agrees_with_bin",
    "Read back, each .idx covers its .bin exactly, and each sequence ends at its only end token.",
    lambda packed: packed.index_faults,
    "sequences do not match their index. Check that `tokenizer.end_token` is not a token that text can turn into.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET_BUCKET,
    inputs=[tokenizer, special_tokens, mixture_quotas, shuffled],
    gates=[_INDEX_AGREES],
    columns={
        "id": Column(pl.String, "The id of the document that a sequence holds."),
        "chunk": Column(pl.UInt32, "Its chunk's number in chunks.npy."),
        "row": Column(pl.UInt32, "Its row in that chunk."),
        "copy": Column(pl.UInt32, "Which of its copies this is, from 0."),
        "group": Column(pl.UInt32, "Its group's number in dataset.json."),
    },
)
def packed_shards(work: Work, dataset: Dataset) -> Packed:
    """This bucket's share of the .bin and .idx files, each with a map from its sequences to their documents."""
    quotas = work.summary(mixture_quotas)
    # It names all that the folder will hold, and nothing of how the work was divided.
    described = [
        list(quotas.chunks_before),
        quotas.groups,
        work.file(tokenizer, "model").sha256,
        work.file(special_tokens, "config").sha256,
    ]
    version = digest(FORMAT, dataset, described, work.summary(shuffled).checksum)[:16]
    layout, method = layout_of(quotas, dataset.shard_tokens), work.plan.arguments.method(work.stage)
    receipts = [
        work.checkpoint(number, (method, version), partial(_pack, work, dataset, version, *layout.name(number), shard))
        for number, shard in gather_shards(receive(work, shuffled, "documents"), work.scratch)
    ]
    return Packed.total([*(receipt.summary for receipt in receipts), Packed(version=version)])


def dataset_path(dataset: Dataset, version: str) -> str:
    return f"datasets/{dataset.name}/{version}"


def _pack(work: Work, dataset: Dataset, version: str, split: str, number: int, shard: GatheredShard) -> Packed:
    model = work.summary(tokenizer)
    prefix, documents, dtype = shard_prefix(split, number, version), shard.documents(), np.dtype(model.dtype)
    write_shard(
        documents.with_columns(group="group_number"), shard.read("tokens", documents), dtype, work.scratch / prefix
    )
    faults = count_faults(work.scratch / prefix, work.summary(special_tokens).end.id, model.vocab_size)
    paths = {prefix + suffix: work.scratch / (prefix + suffix) for suffix in SUFFIXES}
    for form in set(dataset.exports):
        paths[f"{form}/{prefix}.{form}"] = path = work.scratch / f"{prefix}.{form}"
        write_export(shard, documents, form, dtype, path)
    for name, path in sorted(paths.items()):
        work.write(name, path, dataset_path(dataset, version))
        path.unlink()
    sequences, tokens = count_sequences(documents.with_columns(copies=1))
    own = PackedShard(prefix=prefix, split=split, documents=documents.height, tokens=sum(tokens[split].values()))
    return Packed(shards=[own], sequences=sequences, tokens=tokens, index_faults=faults)
