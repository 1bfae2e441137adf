import io
import json

import numpy as np
import polars as pl

from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.packed_shards import dataset_path, packed_shards
from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.gates import invariant
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import CHUNKS_FILE, DESCRIPTION_FILE, FORMAT, SPLITS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.pack.megatron import blend_files

ALL_PACKED = invariant(
    "packed_as_mixed",
    "The shards hold exactly the sequences and tokens that the mixture gave each split and group.",
    lambda tally: count_of(tally, "faults", "miscounted"),
    "counts differ between the mixture and the shards. This is a fault in the code: please report it.",
)


@stage(
    group="dataset",
    grain=Grain.DATASET,
    version=1,
    inputs=[packed_shards, shuffled, mixture, tokenizer],
    settings=lambda recipe: recipe.dataset,
    columns={
        "prefix": Column(pl.String, "A shard's name, without .bin or .idx."),
        "split": Column(pl.String, "train, valid or test.", {"mixture": ["split"]}),
        "documents": Column(pl.Int64, "Its sequences: each is a copy of a document.", {"mixture": ["copies"]}),
        "tokens": Column(pl.Int64, "Its tokens, with the end tokens."),
    },
    gates=[ALL_PACKED],
)
def packed_dataset(work: Work) -> Tally:
    """The finished folder: the shards, the tokenizer, blend.json and dataset.json."""
    model, mixed, path = work.output(tokenizer), work.output(mixture), dataset_path(work)
    packed = add_up(manifest.tally for manifest in work.outputs(packed_shards))
    shards = [
        {"prefix": prefix, "split": split, "documents": count, "tokens": packed["shard_tokens"][prefix]}
        for split in SPLITS
        for prefix, count in sorted(packed.get("shard_sequences", {}).items())
        if prefix.startswith(split)
    ]
    description = {
        "format": FORMAT,
        "name": work.recipe.dataset.name,
        "version": work.output(shuffled).notes["version"],
        "crawls": work.plan.members,
        "tokenizer": {key: model.notes[key] for key in ("file", "vocab_size", "end_token_id")},
        "dtype": model.notes["dtype"],
        "groups": mixed.notes["plan"],
        "shards": shards,
    }
    folder = work.plan.store.address(path)
    files = {
        model.notes["file"]: work.read_bytes(model.files["model"]),
        CHUNKS_FILE: _chunk_names(work),
        **blend_files(shards, folder),
        # Last, so that a folder that has it is whole.
        DESCRIPTION_FILE: json.dumps(description, indent=2, ensure_ascii=False).encode() + b"\n",
    }
    tables = [f"{name}:{split}" for name in ("sequences", "tokens") for split in SPLITS]
    miscounted = sum(packed.get(table) != mixed.tally.get(table) for table in tables)
    for name, content in files.items() if not miscounted else ():
        work.write(name, content, path)
    work.note("folder", folder)
    work.note("crawls", work.plan.members)
    work.note("groups", mixed.notes["plan"])
    counts = {table: packed[table] for table in ["documents", *tables] if table in packed}
    return {**counts, "faults": {"miscounted": miscounted}}


def _chunk_names(work: Work) -> bytes:
    names = np.array([(chunk.crawl, chunk.name) for chunk in work.chunks()], str).reshape(-1, 2)
    buffer = io.BytesIO()
    np.save(buffer, names.view([("crawl", names.dtype), ("chunk", names.dtype)]).ravel())
    return buffer.getvalue()
