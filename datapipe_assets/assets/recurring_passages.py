from collections.abc import Iterator

import numpy as np
import polars as pl

from datapipe_assets.assets.clusters_checked import clusters_checked
from datapipe_assets.assets.duplicate_keys import duplicate_keys
from datapipe_assets.assets.support.clustering import ADDRESS, send_to_shards
from datapipe_assets.commit.exchange import bytes_to_receive, receive_records
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.stages.dedup.recurring import PASSAGE, Level, levels_of, to_remove
from datapipe_assets.stages.dedup.spill import regroup


class Passages(Summary):
    to_remove: dict[str, int] = {}


@stage(
    group="deduplicate",
    grain=Grain.BUCKET,
    inputs=[duplicate_keys, clusters_checked],
    columns={"document": ADDRESS, "number": Column(pl.UInt32, "The line, or the sentence, to remove from it.")},
)
def recurring_passages(work: Work, dedup: Dedup) -> Passages:
    """A site's template lines, and any repeated paragraphs or sentences to remove, in one range of hashes."""
    clusters = work.summary(clusters_checked)
    bits = np.frombuffer(work.files.read_bytes(work.file(clusters_checked, "duplicates")), np.uint8)

    def removed(level: Level) -> Iterator[np.ndarray]:
        records, size = (
            receive_records(work, duplicate_keys, level, PASSAGE),
            bytes_to_receive(work, duplicate_keys, level),
        )
        for batch in filter(len, regroup(records, PASSAGE, "key", size, work.scratch)):
            positions = clusters.positions(batch["document"])
            yield to_remove(batch, (bits[positions >> 3] >> (positions & 7) & 1) == 1, level, dedup)

    levels = levels_of(dedup, work.crawl.kind)
    return Passages(to_remove={level: send_to_shards(work, level, removed(level)) for level in levels})
