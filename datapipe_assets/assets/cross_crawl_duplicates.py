from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from datapipe_assets.assets.duplicate_pairs import CrawlPairs, duplicate_pairs
from datapipe_assets.assets.scrubbed import safety_checked
from datapipe_assets.assets.support.clustering import PAIR_COLUMNS, Pairs, kind_rank, write_pairs
from datapipe_assets.commit.manifest import Manifest, Receipt, StoredFile
from datapipe_assets.commit.stage import stage
from datapipe_assets.commit.work import Work
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.stages.dedup.addresses import CRAWL_SHIFT, in_crawl
from datapipe_assets.stages.dedup.bloom import BloomFilter
from datapipe_assets.stages.dedup.key_index import holding, ranges_to_read
from datapipe_assets.stages.dedup.keys import KEY
from datapipe_assets.stages.dedup.pairs import by_key, candidate_pairs, shared_keys
from datapipe_assets.stages.dedup.spill import gathered, regroup, runs_of


class CrossCrawlPairs(Pairs):
    bloom_filter_bytes: int = 0


@stage(
    group="across_crawls",
    grain=Grain.DATASET_BUCKET,
    section="dedup",
    inputs=[duplicate_pairs],
    waits_for=[safety_checked],
    columns=PAIR_COLUMNS,
)
def cross_crawl_duplicates(work: Work, enabled: bool, index: str, mode: str) -> CrossCrawlPairs:
    """The documents of different crawls that share a key, in one range of hashes, from stored keys alone."""
    crawls = work.manifests(duplicate_pairs)
    if len(crawls) == 1:
        return CrossCrawlPairs()
    if enabled and index == "bloom":
        return _ask_bloom_filter(work, crawls)
    # Soft mode keeps a crawl's own copies too, and they must be clustered with the others.
    across_only, contents = mode != "soft", [f"{each.partition.crawl} {each.content}" for each in crawls]
    family = work.plan.arguments.method(work.stage)
    earlier = max(work.earlier(family), key=lambda each: len({*each.sources} & {*contents}), default=Receipt())
    compute = partial(_extend, work, crawls, contents, earlier, across_only)
    return CrossCrawlPairs.model_validate(work.checkpoint(family, contents, compute, contents).summary)


def _extend(work: Work, crawls: Sequence[Manifest], contents: list[str], earlier: Receipt, across_only: bool) -> Pairs:
    """Takes the shared keys of the crawls that were compared before, and looks up only the others' keys in them."""
    numbers = np.array([contents.index(each) if each in contents else -1 for each in earlier.sources])
    new = [number for number, content in enumerate(contents) if content not in earlier.sources]

    def known() -> Iterator[np.ndarray]:
        for file in _named(earlier, "shared/"):
            records = np.frombuffer(work.files.read_bytes(file), KEY)
            now = numbers[records["document"] >> CRAWL_SHIFT]
            yield in_crawl(records[now >= 0], now[now >= 0])

    def found() -> Iterator[np.ndarray]:
        keys = (batch for number in new for batch in _keys_of(work, crawls[number], number))
        size = sum(file.size for number in new for file in _named(crawls[number], "keys/"))
        for batch in map(by_key, filter(len, regroup(keys, KEY, "key", size, work.scratch))):
            sought = batch["key"][runs_of(batch["key"])[0]]
            matches = [each for old in numbers[numbers >= 0] for each in _look_up(work, crawls[old], old, sought)]
            yield shared_keys(by_key(np.concatenate([batch, *matches])) if matches else batch, across_only)

    def shared() -> Iterator[np.ndarray]:
        spilled = work.scratch / "shared"
        with spilled.open("wb") as file:
            file.writelines(batch.tobytes() for batch in chain(known(), found()))
        size, step = spilled.stat().st_size, 1 << 20
        batches = (np.fromfile(spilled, KEY, step, offset=start) for start in range(0, size, step * KEY.itemsize))
        for batch in map(by_key, filter(len, regroup(batches, KEY, "key", size, work.scratch))):
            yield shared_keys(batch[runs_of(batch)[0]], across_only)

    def stored() -> Iterator[np.ndarray]:
        for number, batch in enumerate(gathered(shared())):
            work.write(f"shared/{number}", batch.tobytes())
            yield batch

    return write_pairs(work, candidate_pairs(stored()))


def _named(record: Receipt, prefix: str) -> list[StoredFile]:
    return [file for name, file in record.files.items() if name.startswith(prefix)]


def _keys_of(work: Work, crawl: Manifest, number: int) -> Iterator[np.ndarray]:
    return (in_crawl(np.frombuffer(work.files.read_bytes(file), KEY), number) for file in _named(crawl, "keys/"))


def _look_up(work: Work, crawl: Manifest, number: int, sought: np.ndarray) -> Iterator[np.ndarray]:
    for keys, fences in zip(_named(crawl, "keys/"), _named(crawl, "fences/"), strict=True):
        for start, end in ranges_to_read(np.frombuffer(work.files.read_bytes(fences), np.uint64), sought):
            pages = work.files.read_range(keys, start * KEY.itemsize, min(end * KEY.itemsize, keys.size))
            yield in_crawl(holding(np.frombuffer(pages, KEY), sought), number)


def _ask_bloom_filter(work: Work, crawls: Sequence[Manifest]) -> CrossCrawlPairs:
    """Crawl by crawl, in an order that their arrival has no part in: how many of a document's keys are known?"""
    index = BloomFilter(sum(file.size for crawl in crawls for file in _named(crawl, "keys/")) // KEY.itemsize)
    hits = [pl.DataFrame(schema={"document": pl.UInt64, "keys": pl.UInt32})]
    for number in sorted(range(len(crawls)), key=lambda n: kind_rank(CrawlPairs(**crawls[n].summary).kind)):
        for keys in _keys_of(work, crawls[number], number):
            hits.append(pl.Series("document", keys["document"][index.holds(keys["key"])]).value_counts(name="keys"))
        for keys in _keys_of(work, crawls[number], number):
            index.add(keys["key"])
    work.write("hits", pl.concat(hits).sort("document", "keys"))
    return CrossCrawlPairs(bloom_filter_bytes=index.bits.nbytes)
