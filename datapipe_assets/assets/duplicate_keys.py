import numpy as np
import polars as pl

from datapipe_assets.assets.support.clustering import ADDRESS, first_addresses, with_addresses
from datapipe_assets.commit.exchange import send_records
from datapipe_assets.commit.stage import Column, stage
from datapipe_assets.commit.summary import Summary
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.dedup import PERMUTATIONS, Dedup
from datapipe_assets.stages.dedup import spill
from datapipe_assets.stages.dedup.clusters import as_records
from datapipe_assets.stages.dedup.keys import key_records
from datapipe_assets.stages.dedup.recurring import levels_of, passage_records

PROBE = np.dtype([("id", "S32"), ("document", np.uint64), ("minhash", np.uint32, PERMUTATIONS)])
PROBE_CANDIDATES = 400
"""The documents with the smallest ids, of which some survivors are later sought in the whole crawl."""

_HASHES = ("exact", "minhash", "simhash", "host", "line_hashes", "line_words", "sentence_hashes")


class Signed(Summary):
    by_shard: dict[int, int] = {}


@stage(
    group="deduplicate",
    grain=Grain.SHARD,
    needs=[f"signatures.{name}" for name in _HASHES],
    columns={"key": Column(pl.UInt64, "A hash of a text, of a MinHash band or of a passage."), "document": ADDRESS},
)
def duplicate_keys(work: Work, dedup: Dedup) -> Signed:
    """Each document's lookup keys, sent to the bucket of their range."""
    levels, buckets = levels_of(dedup, work.crawl.kind), work.layout.buckets
    pending: dict[str, list[np.ndarray]] = {name: [] for name in ("keys", *levels)}
    probes, count = np.empty(0, PROBE), 0

    def flush(least_bytes: int) -> None:
        for name, arrays in pending.items():
            if sum(array.nbytes for array in arrays) > least_bytes:
                records, pending[name] = np.concatenate(arrays), []
                send_records(work, name, records, spill.bucket_of(records["key"], buckets), buckets)

    for chunk, first in first_addresses(work.chunks()).items():
        if chunk.alive:
            rows, count = with_addresses(work, chunk, first), count + chunk.alive
            pending["keys"].append(key_records(rows, dedup))
            for level in levels:
                pending[level].append(passage_records(rows, level))
            probes = smallest_ids(
                np.concatenate(
                    [probes, as_records(rows.select(PROBE.names).bottom_k(PROBE_CANDIDATES, by="id"), PROBE)]
                )
            )
            flush(spill.BATCH_BYTES)
    flush(0)
    work.write("probes", probes.tobytes())
    return Signed(by_shard={work.partition.shard or 0: count})


def smallest_ids(probes: np.ndarray) -> np.ndarray:
    return probes[np.lexsort((probes["document"], probes["id"]))[:PROBE_CANDIDATES]]
