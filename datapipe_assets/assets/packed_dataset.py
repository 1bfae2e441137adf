import io
import json

import numpy as np
import polars as pl

from datapipe_assets.assets.mixture import chunk_names, mixture, mixture_quotas
from datapipe_assets.assets.packed_shards import dataset_path, packed_shards
from datapipe_assets.assets.special_tokens import special_tokens
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.gates import invariant
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import CHUNKS_FILE, DESCRIPTION_FILE, FORMAT, SPLITS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.resources.tokenizer_model import CONFIG_FILE
from datapipe_assets.stages.pack.megatron import blend_files


class PackedDataset(Summary):
    folder: str = ""
    """Within the store, so that a home can be moved."""
    crawls: list[str] = []
    documents: int = 0
    tokens: dict[str, int] = {}
    groups: list[dict[str, str | int | float]] = []
    miscounted: int = 0


_ALL_PACKED = invariant(
    "packed_as_mixed",
    "The shards hold exactly the sequences and tokens that the mixture gave each split and group.",
    lambda dataset: dataset.miscounted,
    "counts differ between the mixture and the shards. This is a fault in the code: please report it.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET,
    inputs=[tokenizer, special_tokens, mixture_quotas, mixture, packed_shards],
    external=lambda plan, partition: plan.store.url,  # Megatron's files hold absolute paths.
    gates=[_ALL_PACKED],
    columns={
        "prefix": Column(pl.String, "A shard's name, without .bin or .idx."),
        "split": Column(pl.String, "train, valid or test."),
        "documents": Column(pl.Int64, "Its copies of documents."),
        "tokens": Column(pl.Int64, "Its tokens, with the end tokens and without padding."),
    },
)
def packed_dataset(work: Work, dataset: Dataset) -> PackedDataset:
    """The finished folder: the shards, the tokenizer, blend.json and dataset.json."""
    model, quotas = work.summary(tokenizer), work.summary(mixture_quotas)
    special = work.summary(special_tokens)
    mixed, packed = work.summary(mixture), work.summary(packed_shards)
    if miscounted := (packed.sequences != mixed.sequences) + (not packed.tokens == mixed.tokens == quotas.tokens):
        return PackedDataset(miscounted=miscounted)
    shards = [dict(shard) for shard in sorted(packed.shards, key=lambda each: (SPLITS.index(each.split), each.prefix))]
    crawls, folder = list(quotas.chunks_before), dataset_path(dataset, packed.version)
    description = {
        "format": FORMAT,
        "name": dataset.name,
        "version": packed.version,
        "crawls": crawls,
        "tokenizer": {
            "file": model.file,
            "vocab_size": model.vocab_size,
            "end_token_id": special.end.id,
            "begin_token_id": special.begin.id if special.begin else None,
            "needs_config": special.needs_config,
        },
        "dtype": model.dtype,
        "groups": quotas.rows(),
        "shards": shards,
    }
    files = {
        model.file: work.files.read_bytes(work.file(tokenizer, "model")),
        CONFIG_FILE: work.files.read_bytes(work.file(special_tokens, "config")),
        CHUNKS_FILE: _chunks_file([(crawl, name) for crawl in crawls for name in chunk_names(work, crawl)]),
        **blend_files(shards, work.plan.store.address(folder)),
        # Last, so that a folder that has it is whole.
        DESCRIPTION_FILE: json.dumps(description, indent=2, ensure_ascii=False).encode() + b"\n",
    }
    for name, content in files.items():
        work.write(name, content, folder)
    tokens = {split: sum(groups.values()) for split, groups in packed.tokens.items()}
    return PackedDataset(folder=folder, crawls=crawls, documents=mixed.kept, tokens=tokens, groups=quotas.rows())


def _chunks_file(chunks: list[tuple[str, str]]) -> bytes:
    names, buffer = np.array(chunks, str).reshape(-1, 2), io.BytesIO()
    np.save(buffer, names.view([("crawl", names.dtype), ("chunk", names.dtype)]).ravel())
    return buffer.getvalue()
