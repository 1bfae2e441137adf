import hashlib
from collections.abc import Iterator
from functools import partial

import polars as pl

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.tokenized import tokenized
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.chunks import Chunk
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.read_ahead import read_ahead
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.tally import Tally, add_up, count_of
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import FORMAT, SPLITS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.pack.shuffle import ShardLayout, batches, write_run

_CHUNKS_PER_CHECKPOINT = 500


@stage(
    group="dataset",
    grain=Grain.DATASET,
    version=1,
    inputs=[mixture, tokenized, tokenizer, scrubbed, extracted],
    settings=lambda recipe: recipe.dataset,
    columns={
        "run": Column(pl.String, "A file of documents, with a block for each bucket.", {"tokenized": ["tokens"]}),
        "bucket": Column(pl.UInt32, "The bucket that packs the block.", {"mixture": ["draw", "split", "copies"]}),
        "start": Column(pl.Int64, "The block's first byte."),
        "end": Column(pl.Int64, "The byte after its last."),
    },
)
def shuffled(work: Work) -> Tally:
    """Every copy of every document, dealt out by its random key to the bucket that will pack it."""
    mixed, chunks = work.output(mixture), list(enumerate(work.chunks()))
    tokens = {split: count_of(mixed.tally, f"tokens:{split}") for split in SPLITS}
    layout = ShardLayout.for_tokens(tokens, work.recipe.dataset.shard_tokens)
    tallies, contents = [], []
    for start in range(0, len(chunks), _CHUNKS_PER_CHECKPOINT):
        deal = partial(_deal, work, layout, chunks[start : start + _CHUNKS_PER_CHECKPOINT])
        receipt = work.checkpoint((work.key, start), deal)
        tallies.append(receipt.tally)
        contents.append(receipt.notes["_content"])
    # Names all that the folder will hold, and nothing of how the work was divided.
    described = [work.plan.members, mixed.notes["plan"], work.output(tokenizer).files["model"].sha256]
    version = digest(FORMAT, work.recipe.dataset, described, work.output(tokenizer).notes["end_token_id"], contents)
    work.note("_content", digest(contents))
    work.note("version", version[:16])
    work.note("shards", layout.counts)
    return add_up(tallies)


def _deal(work: Work, layout: ShardLayout, chunks: list[tuple[int, Chunk]]) -> Tally:
    groups = {row["group"]: number for number, row in enumerate(work.output(mixture).notes["plan"])}
    wanted = {mixture: ["group", "split", "copies", "draw"], tokenized: ["tokens", "token_count", "checksum"]}
    if work.recipe.dataset.exports:
        wanted |= {tokenized: [*wanted[tokenized], "language"], scrubbed: ["text"], extracted: ["url"]}
    content = hashlib.sha256()

    def copies() -> Iterator[pl.DataFrame]:
        tables = read_ahead(lambda chunk: chunk.rows(wanted) if chunk.documents else None, (c for _, c in chunks))
        for (number, chunk), rows in zip(chunks, tables, strict=True):
            content.update(digest(chunk.crawl, chunk.name).encode())
            if rows is not None:
                content.update(rows.drop("tokens", "text", strict=False).write_csv().encode())
                rows = rows.with_columns(chunk=pl.lit(number, pl.UInt32), source=pl.lit(chunk.crawl))
                yield from layout.place(rows.with_columns(group_number=pl.col("group").replace_strict(groups)))

    blocks, sequences, first = [], 0, chunks[0][0]
    for number, batch in enumerate(batches(copies(), work.layout.buckets)):
        name, path = f"runs/{first}-{number}", work.scratch / "run"
        blocks += [(name, *block) for block in write_run(batch, work.layout.buckets, path)]
        work.write(name, path)
        sequences += batch.height
    schema = {name: column.dtype for name, column in work.stage.columns.items()}
    work.write(f"blocks/{first}", pl.DataFrame(blocks, schema, orient="row"))
    work.note("_content", content.hexdigest())
    return {"rows": {"sequences": sequences}}
