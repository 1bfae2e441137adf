from collections.abc import Iterator

import polars as pl
from xxhash import xxh3_128

from datapipe_assets.assets.mixture import Quotas, chunk_names, mixture_quotas
from datapipe_assets.commit.exchange import send
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.stages.pack.exports import with_title
from datapipe_assets.stages.pack.shuffle import ShardLayout, batches, blocks_of, by_reference
from datapipe_assets.stages.scrub import redact_json, redact_urls


class Shuffled(Summary):
    sequences: int = 0
    checksum: int = 0
    """The sum of a hash of each chunk's part in the dataset, which is the same however the work is divided."""


def _needs(recipe: Recipe) -> list[str]:
    exported = ["language", "text", "url", "title", "metadata"] if recipe.dataset.exports else []
    return [
        "group",
        "split",
        "copies",
        "grouped.draw",
        "tokenized.tokens",
        "token_count",
        "tokenized.checksum",
        *exported,
    ]


def layout_of(quotas: Quotas, shard_tokens: int | None) -> ShardLayout:
    return ShardLayout.for_tokens(
        {split: sum(groups.values()) for split, groups in quotas.tokens.items()}, shard_tokens
    )


@stage(
    group="dataset",
    grain=Grain.SHARD,
    section=("dataset", "pii"),
    inputs=[mixture_quotas],
    needs=_needs,
    columns={
        "tokens": Column(pl.Binary, "One copy of a document."),
        "key": Column(pl.UInt64, "Its random place."),
        "shard": Column(pl.Int64, "The .bin that it will lie in, which decides the bucket."),
    },
)
def shuffled(work: Work, shard_tokens: int | None, exports: tuple[str, ...], enabled: bool) -> Shuffled:
    """Every copy of the shard's documents, dealt out by its random key to the bucket that will pack it."""
    quotas, crawl, summary = work.summary(mixture_quotas), work.crawl.name, Shuffled()
    layout, groups = layout_of(quotas, shard_tokens), {row["group"]: n for n, row in enumerate(quotas.groups)}
    numbers = {name: n for n, name in enumerate(chunk_names(work, crawl), quotas.chunks_before[crawl])}

    def copies() -> Iterator[pl.DataFrame]:
        for chunk in work.chunks():
            checksum = xxh3_128(f"{crawl}/{chunk.name}".encode())
            if chunk.alive:
                rows = work.documents(chunk)
                light = rows.drop("tokens", "text", strict=False)
                if exports:
                    light = _for_export(light, is_redacted=enabled)
                checksum.update(light.write_csv().encode())
                rows = by_reference(light.hstack([rows[name] for name in ("tokens", "text") if name in rows]))
                rows = rows.with_columns(chunk=pl.lit(numbers[chunk.name], pl.UInt32), source=pl.lit(crawl))
                yield from layout.place(rows.with_columns(group_number=pl.col("group").replace_strict(groups)))
            summary.checksum += checksum.intdigest()

    for batch in batches(copies(), work.layout.buckets):
        send(work, "documents", blocks_of(batch, work.layout.buckets))
        summary.sequences += batch.height
    return summary


def _for_export(rows: pl.DataFrame, is_redacted: bool) -> pl.DataFrame:
    rows = rows.with_columns(metadata=with_title(pl.col("metadata"), pl.col("title"))).drop("title")
    return rows.with_columns(redact_urls(rows["url"]), redact_json(rows["metadata"])) if is_redacted else rows
