from functools import partial

import numpy as np
import polars as pl

from datapipe_assets.assets.mixture import mixture_quotas
from datapipe_assets.assets.shuffled import sections_of, shuffled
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
from datapipe_assets.recipe.mixture import Phase
from datapipe_assets.stages.mix.realised import BySplitAndGroup, count_sequences
from datapipe_assets.stages.pack.exports import write_export
from datapipe_assets.stages.pack.layout import Section, ShardLayout
from datapipe_assets.stages.pack.megatron import count_faults, write_best_fit_shard, write_shard
from datapipe_assets.stages.pack.shuffle import GatheredShard, gather_shards


class PackedShard(Summary):
    prefix: str
    split: str
    phase: str | None
    sequence_length: int | None
    documents: int
    tokens: int
    padding: int


class Packed(Summary):
    version: str = ""
    shards: list[PackedShard] = []
    sequences: BySplitAndGroup = {}
    tokens: BySplitAndGroup = {}
    index_faults: int = 0


_INDEX_AGREES = invariant(
    "index_agrees_with_bin",
    "Read back, each .idx covers its .bin exactly, and each document ends at its only end token.",
    lambda packed: packed.index_faults,
    "sequences do not match their index. Check that `tokenizer.end_token` is not a token that text can turn into.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET_BUCKET,
    section="mixture",
    inputs=[tokenizer, special_tokens, mixture_quotas, shuffled],
    gates=[_INDEX_AGREES],
    columns={
        "id": Column(pl.String, "The id of the document."),
        "chunk": Column(pl.UInt32, "Its chunk's number in chunks.npy."),
        "row": Column(pl.UInt32, "Its row in that chunk."),
        "copy": Column(pl.UInt32, "Which of its copies this is, from 0."),
        "group": Column(pl.UInt32, "Its group's number in dataset.json."),
    },
)
def packed_shards(work: Work, dataset: Dataset, phases: tuple[Phase, ...]) -> Packed:
    """This bucket's share of the .bin and .idx files, each with a map from its tokens to their documents."""
    quotas = work.summary(mixture_quotas)
    sections, model_files = (
        sections_of(quotas, dataset, phases),
        [work.file(tokenizer, "model"), work.file(special_tokens, "config")],
    )
    # It names all that the folder will hold, and nothing of how the work was divided.
    described = [list(quotas.chunks_before), quotas.groups, sections, [file.sha256 for file in model_files]]
    version = digest(FORMAT, dataset, described, work.summary(shuffled).checksum)[:16]
    layout, method = ShardLayout(sections, dataset.shard_tokens), work.plan.arguments.method(work.stage)
    receipts = []
    for number, shard in gather_shards(receive(work, shuffled, "documents"), work.scratch):
        pack = partial(_pack, work, dataset, version, layout.prefix(number, version), layout.section(number), shard)
        receipts.append(work.checkpoint(number, (method, version), pack))
    return Packed.total([*(receipt.summary for receipt in receipts), Packed(version=version)])


def dataset_path(dataset: Dataset, version: str) -> str:
    return f"datasets/{dataset.name}/{version}"


def _pack(work: Work, dataset: Dataset, version: str, prefix: str, section: Section, shard: GatheredShard) -> Packed:
    model, end_token_id = work.summary(tokenizer), work.summary(special_tokens).end.id
    documents, dtype, base = shard.documents(), np.dtype(model.dtype), work.scratch / prefix
    contents = documents.with_columns(group="group_number"), shard.read("tokens", documents), dtype, base
    if section.sequence_length:
        write_best_fit_shard(*contents, section.sequence_length, end_token_id)
    else:
        write_shard(*contents)
    faults = count_faults(base, end_token_id, model.vocab_size)
    paths = {path.name: path for path in work.scratch.glob(f"{prefix}.*")}
    size = paths[f"{prefix}.bin"].stat().st_size // dtype.itemsize
    for form in set(dataset.exports):
        paths[f"{form}/{prefix}.{form}"] = path = work.scratch / f"{prefix}.{form}"
        write_export(shard, documents, form, dtype, path)
    for name, path in sorted(paths.items()):
        work.write(name, path, dataset_path(dataset, version))
        path.unlink()
    sequences, tokens = count_sequences(documents.with_columns(copies=1))
    count = sum(tokens[section.split].values())
    own = PackedShard(
        prefix=prefix,
        split=section.split,
        phase=section.phase,
        sequence_length=section.sequence_length,
        documents=documents.height,
        tokens=count,
        padding=size - count,
    )
    return Packed(shards=[own], sequences=sequences, tokens=tokens, index_faults=faults)
