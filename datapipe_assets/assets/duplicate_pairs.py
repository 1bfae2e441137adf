from collections.abc import Iterator

import numpy as np

from datapipe_assets.assets.duplicate_keys import duplicate_keys
from datapipe_assets.assets.filters import filters_checked
from datapipe_assets.assets.support.clustering import PAIR_COLUMNS, Pairs, write_pairs
from datapipe_assets.commit.exchange import bytes_to_receive, receive_records
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.stages.dedup.key_index import fences_of
from datapipe_assets.stages.dedup.keys import KEY
from datapipe_assets.stages.dedup.pairs import by_key, candidate_pairs, shared_keys
from datapipe_assets.stages.dedup.spill import regroup


class CrawlPairs(Pairs):
    kind: Kind = "web"


@stage(
    group="deduplicate",
    grain=Grain.BUCKET,
    section="dedup",
    inputs=[duplicate_keys],
    waits_for=[filters_checked],
    columns=PAIR_COLUMNS,
)
def duplicate_pairs(work: Work, enabled: bool) -> CrawlPairs:
    """The documents that share a key, in one range of hashes. The keys are kept in order, for other crawls."""
    keys, size = receive_records(work, duplicate_keys, "keys", KEY), bytes_to_receive(work, duplicate_keys, "keys")

    def shared() -> Iterator[np.ndarray]:
        for number, ordered in enumerate(map(by_key, filter(len, regroup(keys, KEY, "key", size, work.scratch)))):
            work.write(f"keys/{number}", ordered.tobytes())
            work.write(f"fences/{number}", fences_of(ordered).tobytes())
            if enabled:
                yield shared_keys(ordered, across_crawls=False)

    return CrawlPairs(pairs=write_pairs(work, candidate_pairs(shared())).pairs, kind=work.crawl.kind)
