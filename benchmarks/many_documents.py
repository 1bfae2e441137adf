"""The whole pipeline on generated documents, and on a tenth of them: python -m benchmarks.many_documents 20000000

It shows how much of the CPU for further documents lies in single processes, the memory of each job, and what a further
crawl and a takedown then cost. It needs about 3 GB of disk for each million documents.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.generated_rows import RECIPE, ROWS_IN_A_FILE, write_rows
from datapipe_assets.cli.printing import print_table, say
from datapipe_assets.corpus import Corpus
from datapipe_assets.home import ensure_home
from datapipe_assets.insight.status import status_of
from datapipe_assets.maintenance.takedown import new_takedown, request_takedown
from datapipe_assets.partitions.partition import Grain
from datapipe_assets.recipe.loading import load_recipe
from datapipe_assets.recipe.sources import Source
from datapipe_assets.runner.build import Builder
from datapipe_assets.runner.tasks import Goal, Result, Task, execute
from datapipe_assets.threads import SINGLE_THREADED, usable_cores

_DOCUMENTS_IN_A_SHARD, _PROJECTED = 1_000_000, 500_000_000
_PLANNING, _FIRST_OF_THE_SHUFFLE = "planning", "mix_and_shuffle"


def _watched(corpus: Corpus, task: Task) -> tuple[Result, float, float]:
    started, result = time.process_time(), execute(corpus, task)
    return result, time.process_time() - started, _peak_megabytes()


def _peak_megabytes() -> float:
    """Not `ru_maxrss`, which a child inherits."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


@dataclass
class Watch:
    """A launcher that gives each job new processes, so that their peak memory is that job's own."""

    cpu_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    peak_megabytes: dict[str, float] = field(default_factory=dict)

    def load_models(self, corpus: Corpus) -> None:
        corpus.load_models()

    def run(self, corpus: Corpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        for job in dict.fromkeys(task.job for task in tasks):
            own = [task for task in tasks if task.job == job]
            say(f"{job}: {len(own)}")
            with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
                for task, (result, seconds, peak) in zip(own, pool.map(partial(_watched, corpus), own), strict=True):
                    self.cpu_seconds[job] += seconds
                    self.peak_megabytes[job] = max(self.peak_megabytes.get(job, 0), peak)
                    yield task, result


def build(corpus: Corpus, *inputs: Path) -> Watch:
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of generating the rows.
    watch, started = Watch(), time.process_time()
    builder = Builder(corpus, watch, say)
    builder.take_in([Source(path=str(each)) for each in inputs], None)
    builder.build(Goal()).raise_problems()
    watch.cpu_seconds[_PLANNING], watch.peak_megabytes[_PLANNING] = time.process_time() - started, _peak_megabytes()
    return watch


@dataclass
class Measured:
    first: Watch
    central_jobs: list[str]
    duplicates: int
    further_crawl: Watch
    takedown: Watch
    takedown_megabytes: float


def measure_home(documents: int, folder: Path) -> Measured:
    (folder / "recipe.toml").write_text(RECIPE)
    shards = max(documents // _DOCUMENTS_IN_A_SHARD, 2)
    corpus = Corpus(ensure_home(folder / "home", shards, shards), recipe=load_recipe(folder / "recipe.toml"))
    first = build(corpus, write_rows(folder / "rows", documents))
    duplicates = sum(stage.reasons.get("near_duplicate", 0) for stage in status_of(corpus.plan()).stages)
    before = corpus.store.list("data")
    request_takedown(corpus.store, new_takedown(["never-crawled.example"]))
    takedown = build(corpus)
    written = sum(stamp.size for path, stamp in corpus.store.list("data").items() if path not in before)
    further_crawl = build(corpus, write_rows(folder / "further", 2 * ROWS_IN_A_FILE, seed=1))
    central = [job.name for job in corpus.pipeline.jobs if job.grain in (Grain.CRAWL, Grain.DATASET)]
    return Measured(first, [*central, _PLANNING], duplicates, further_crawl, takedown, written / 1e6)


def print_costs(sizes: Sequence[int], small: Measured, large: Measured) -> None:
    further, rows = sizes[1] - sizes[0], []
    for job in large.first.cpu_seconds:
        few, many = small.first.peak_megabytes[job], large.first.peak_megabytes[job]
        # A shard or bucket holds as many documents at any size, as long as their number follows the corpus.
        projected = many + max(many - few, 0) / further * (_PROJECTED - sizes[1]) if job in large.central_jobs else None
        rows.append((job, small.first.cpu_seconds[job], large.first.cpu_seconds[job], few, many, projected))
    headers = [f"{what}, {size / 1e6:g}M" for what in ("CPU s", "peak MB") for size in sizes]
    print_table("The first crawl", ["job", *headers, f"MB at {_PROJECTED / 1e6:g}M, if it grows so on"], rows)

    added = {job: many - few for job, few, many, *_ in rows}
    central = sum(added[job] for job in large.central_jobs)
    print(f"A further document costs {1e6 * sum(added.values()) / further:.1f} µs.")
    print(f"Of that, {central / sum(added.values()):.2%} lies in jobs with one partition and in planning.")

    def after(each: Measured) -> list[float]:
        seconds = each.further_crawl.cpu_seconds
        shuffle = sum(seconds[job] for job in list(seconds)[list(seconds).index(_FIRST_OF_THE_SHUFFLE) :])
        takedown = sum(each.takedown.cpu_seconds.values())
        return [each.duplicates, sum(seconds.values()) - shuffle, shuffle, takedown, each.takedown_megabytes]

    names = [
        "near duplicates found",
        f"a further crawl of {2 * ROWS_IN_A_FILE:,}: CPU s before the shuffle",
        "and from the shuffle on",
        "a takedown of a domain that was never crawled: CPU s",
        "and MB written",
    ]
    print_table(
        "Then", ["", *(f"{size / 1e6:g}M" for size in sizes)], zip(names, after(small), after(large), strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=int)
    sizes = [(documents := parser.parse_args().documents) // 10, documents]
    os.environ.update(SINGLE_THREADED)
    measured = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            measured.append(measure_home(size, Path(folder)))
    print_costs(sizes, *measured)


if __name__ == "__main__":
    main()
