from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl
from xxhash import xxh3_128

from datapipe_assets.assets.mixture import Quotas, chunk_names, mixture_quotas
from datapipe_assets.commit.exchange import send
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.loader.index import SPLITS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.recipe.mixture import Phase
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.stages.mix.realised import phase_of
from datapipe_assets.stages.pack.exports import with_title
from datapipe_assets.stages.pack.layout import Section, ShardLayout
from datapipe_assets.stages.pack.shuffle import batches, blocks_of, by_reference
from datapipe_assets.stages.scrub import redact_json, redact_urls


class Shuffled(Summary):
    sequences: int = 0
    checksum: int = 0
    """The sum of a hash of each chunk's part in the dataset, which is the same however the work is divided."""


_NEEDS = ["split", "copies", "phases", "mixture.groups", "grouped.draw", "token_count", "tokenized.checksum"]


def _needs(recipe: Recipe) -> list[str]:
    exported = ["language", "text", "url", "title", "metadata"] if recipe.dataset.exports else []
    return [*_NEEDS, "tokenized.tokens", *exported]


def sections_of(quotas: Quotas, dataset: Dataset, phases: Sequence[Phase]) -> list[Section]:
    """Documents are held out from all phases together."""
    lengths = {phase.name: phase.sequence_length for phase in phases}
    tokens = Counter[tuple[str, str]]()
    for split in SPLITS:
        for group in (each.group for each in quotas.groups):
            tokens[split, phase_of(group) if split == SPLITS[0] else ""] += quotas.tokens.get(split, {}).get(group, 0)
    return [
        Section(split, phase or None, lengths.get(phase) or dataset.sequence_length, count)
        for (split, phase), count in tokens.items()
    ]


@stage(
    group="dataset",
    grain=Grain.SHARD,
    section=("mixture", "pii"),
    inputs=[mixture_quotas],
    needs=_needs,
    columns={
        "tokens": Column(pl.Binary, "One copy of a document."),
        "key": Column(pl.UInt64, "Its random place."),
        "shard": Column(pl.Int64, "The .bin that it will lie in, which decides the bucket."),
    },
)
def shuffled(work: Work, dataset: Dataset, phases: tuple[Phase, ...], enabled: bool) -> Shuffled:
    """Every copy of the shard's documents, dealt out by its random key to the bucket that will pack it."""
    quotas, crawl, summary = work.summary(mixture_quotas), work.crawl.name, Shuffled()
    layout = ShardLayout(sections_of(quotas, dataset, phases), dataset.shard_tokens)
    groups = {each.group: number for number, each in enumerate(quotas.groups)}
    numbers = {name: n for n, name in enumerate(chunk_names(work, crawl), quotas.chunks_before[crawl])}

    def copies() -> Iterator[pl.DataFrame]:
        for chunk in work.chunks():
            checksum = xxh3_128(f"{crawl}/{chunk.name}".encode())
            if chunk.alive:
                rows = work.documents(chunk)
                light = rows.drop("tokens", "text", strict=False)
                if dataset.exports:
                    light = _for_export(light, is_redacted=enabled)
                checksum.update(light.with_columns(pl.col("phases", "groups").list.join(" ")).write_csv().encode())
                rows = by_reference(light.hstack([rows[name] for name in ("tokens", "text") if name in rows]))
                rows = rows.with_columns(chunk=pl.lit(numbers[chunk.name], pl.UInt32), source=pl.lit(crawl))
                for copy, placed in enumerate(layout.place(rows)):
                    group = placed["groups"].list.get(copy).rename("group")
                    number = group.replace_strict(groups).rename("group_number")
                    yield placed.drop("phases", "groups").hstack([group, number])
            summary.checksum += checksum.intdigest()

    for batch in batches(copies(), work.layout.buckets):
        send(work, "documents", blocks_of(batch, work.layout.buckets))
        summary.sequences += batch.height
    return summary


def _for_export(rows: pl.DataFrame, is_redacted: bool) -> pl.DataFrame:
    rows = rows.with_columns(metadata=with_title(pl.col("metadata"), pl.col("title"))).drop("title")
    return rows.with_columns(redact_urls(rows["url"]), redact_json(rows["metadata"])) if is_redacted else rows
