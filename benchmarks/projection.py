"""From two sizes of a real crawl, and two of generated documents, to a whole Common Crawl snapshot.

Jobs run one after another, so all lie on the critical path. The real pages give the cost of the work on text. They are
too few to show the work on duplicates and summaries, which the generated documents give.
"""

from math import ceil
from typing import NamedTuple

from benchmarks.job_costs import HomeCosts, JobCost
from datapipe_assets.assets.duplicate_clusters import AUDITED_PAIRS
from datapipe_assets.cli.printing import print_table
from datapipe_assets.insight.records import MOST_CHUNKS
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.spill import BATCH_BYTES
from datapipe_assets.stages.ingest import CHUNK_CHARACTERS, CHUNK_ROWS
from datapipe_assets.stages.pack.layout import USUAL_MOST_SHARDS
from datapipe_assets.stages.pack.shuffle import batch_bytes
from datapipe_assets.stages.tokenize.sample import MOST_SAMPLE_BYTES

PAGES, PARTITIONS, CORES = 2_160_000_000, 1_000, (100, 1_000)
_REQUEST_SECONDS = 0.02
_MOST_CHUNKS_READ = {"check_clusters": 2 * AUDITED_PAIRS, "finish_dataset": MOST_CHUNKS}
"""These jobs read a sample, so their cost levels off. `many_documents` shows what growth is left."""


class Growth(NamedTuple):
    few: HomeCosts
    many: HomeCosts

    def added(self, job: str) -> JobCost:
        few, many = self.few.jobs[job], self.many.jobs[job]
        seconds, requests = max(many.cpu_seconds - few.cpu_seconds, 0), max(many.requests - few.requests, 0)
        return JobCost(many.grain, seconds, requests, many.sent_bytes - few.sent_bytes)


class Projected(NamedTuple):
    job: str
    partitions: int
    cpu_seconds: float
    requests: float

    def minutes(self, start_up: float) -> list[float]:
        """On each number of cores."""
        partition_seconds = start_up + self.cpu_seconds / self.partitions
        return [ceil(self.partitions / cores) * partition_seconds / 60 for cores in CORES]


def project(job: str, real: Growth, generated: Growth) -> Projected:
    by_page = PAGES / (real.many.records - real.few.records)
    by_document = PAGES * real.many.signed / real.many.records / (generated.many.signed - generated.few.signed)
    on_text, on_documents, measured = real.added(job), generated.added(job), real.many.jobs[job]
    is_central = measured.grain in (Grain.CRAWL, Grain.DATASET)
    partitions = 1 if is_central else USUAL_MOST_SHARDS if job == "pack_shards" else PARTITIONS

    seconds = max(0 if is_central else on_text.cpu_seconds * by_page, on_documents.cpu_seconds * by_document)
    if job == "train_tokenizer":
        seconds = measured.cpu_seconds * MOST_SAMPLE_BYTES / real.many.sample_bytes
    if job in _MOST_CHUNKS_READ:
        seconds = generated.many.jobs[job].cpu_seconds * max(_MOST_CHUNKS_READ[job] / generated.many.chunks, 1)

    chunks = PAGES * max(1 / CHUNK_ROWS, real.many.characters / real.many.records / CHUNK_CHARACTERS)
    requests: float = measured.requests * partitions
    requests += 0 if is_central else on_text.requests / (real.many.chunks - real.few.chunks) * chunks
    for name in on_text.sent_bytes | on_documents.sent_bytes:  # Each file is written once, and read by each receiver.
        size = max(on_text.sent_bytes[name] * by_page, on_documents.sent_bytes[name] * by_document)
        is_shuffle = name.startswith("shuffled")
        files = max(partitions, size / (batch_bytes(PARTITIONS) if is_shuffle else BATCH_BYTES))
        requests += files * (1 + (USUAL_MOST_SHARDS if is_shuffle else PARTITIONS))
    return Projected(job, partitions, seconds, requests)


def print_projection(real: Growth, generated: Growth, start_up: float) -> None:
    """`start_up` is what any process spends before it works."""
    jobs = [project(job, real, generated) for job in real.many.jobs]
    rows = [
        (each.job, each.partitions, each.cpu_seconds / 3600, each.requests / 1e6, *each.minutes(start_up))
        for each in jobs
    ]
    total = ("all", None, *(sum(column) for column in list(zip(*rows, strict=True))[2:]))
    print_table(
        f"The critical path for {PAGES:,} pages in {PARTITIONS:,} shards and buckets, projected",
        ["job", "partitions", "core-hours", "million requests", *(f"minutes on {cores:,} cores" for cores in CORES)],
        [*rows, total],
    )
    waits = [sum(each.requests for each in jobs) * _REQUEST_SECONDS / cores / 60 for cores in CORES]
    print(
        f"Waiting {_REQUEST_SECONDS * 1000:.0f} ms for each request in turn would add {waits[0]:,.0f} and "
        f"{waits[1]:,.0f} minutes. Fetching the input and queueing for machines are not counted."
    )
