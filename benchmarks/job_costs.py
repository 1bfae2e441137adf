"""What each job of a finished home has cost, from its manifests."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.chunks import chunks_of
from datapipe_assets.corpus import Corpus
from datapipe_assets.home import open_home
from datapipe_assets.partitions.partition import Grain


@dataclass(frozen=True)
class JobCost:
    grain: Grain
    cpu_seconds: float
    requests: int
    sent_bytes: Counter[str]
    """By exchange, each named after its stage."""


@dataclass(frozen=True)
class HomeCosts:
    jobs: dict[str, JobCost]
    records: int
    characters: int
    """Of all extracted text."""
    chunks: int
    signed: int
    """The documents that reached deduplication."""
    sample_bytes: int
    """What the tokenizer was trained on."""


def costs_of(home: Path) -> HomeCosts:
    plan, jobs = Corpus(open_home(home)).plan(), {}
    for job in plan.pipeline.jobs:
        manifests, sent = [each for stage in job.stages for each in plan.manifests(stage)], Counter[str]()
        for manifest in manifests:
            for name, files in manifest.exchanges.items():
                # An exchange that is addressed to a crawl bears its name.
                label = manifest.stage if name in plan.register.names else f"{manifest.stage}.{name}"
                sent[label] += sum(file.size for file in files)
        cpu_seconds = sum(each.cpu_seconds for each in manifests)
        jobs[job.name] = JobCost(job.grain, cpu_seconds, sum(each.store_requests for each in manifests), sent)
    chunks = chunks_of(plan.files, {extracted: plan.manifests(extracted)})
    return HomeCosts(
        jobs=jobs,
        records=plan.summary(extracted).received,
        characters=sum(int(chunk.table(extracted, ["text"])["text"].str.len_chars().sum()) for chunk in chunks),
        chunks=len(chunks),
        signed=plan.summary(signatures).kept,
        sample_bytes=plan.summary(tokenizer).sample_bytes,
    )


def engines_of(home: Path) -> dict[str, int]:
    return Corpus(open_home(home)).plan().summary(extracted).engines
