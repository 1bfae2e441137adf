"""The sensors, planning and a fan-in on a large home: python -m benchmarks.orchestration [CRAWLS]

Each crawl has 100,000 files in 256 shards, and a manifest for every partition, with a table for each file.
Nothing is computed, so the tables do not exist. Requests are counted as S3 would: a listing takes one for 1,000 keys.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg

from datapipe_assets import build_definitions
from datapipe_assets.cli.printing import print_table
from datapipe_assets.commit.crawls import Crawl
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import Manifest, Table
from datapipe_assets.commit.work import Work
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.orders import Order
from datapipe_assets.home import ensure_home
from datapipe_assets.resources.object_store import ObjectStore, Stamp
from datapipe_assets.runner.tasks import Goal, next_tasks, plan_for
from datapipe_assets.stages.read.part import Part

_SHARDS, _FILES = 256, 100_000
_requests = Counter[str]()


class CountingStore(ObjectStore, frozen=True):
    def _using(self, verb: str, path: str) -> Any:
        _requests[verb] += 1
        return super()._using(verb, path)

    def list(self, folder: str) -> dict[str, Stamp]:
        found = super().list(folder)
        _requests["list"] += len(found) // 1000
        return found


def add_crawl(corpus: Corpus, name: str) -> None:
    names = (f"segments/1/warc/{name}-{number:05d}.warc.gz" for number in range(_FILES))
    parts = [Part(name=each, location=f"/{each}", size=1, version="published") for each in names]
    corpus.register().save(Crawl(name=name), parts)


def pretend_to_build(corpus: Corpus, until: str | None = None) -> None:
    plan, now = corpus.plan(), datetime.now(UTC)
    table = Table(path=f"data/{'0' * 80}", sha256="0" * 64, size=10**8, etag="0" * 32, kept=10_000)
    tables = plan.files.write(plan.files.table_list({digest(n): table for n in range(_FILES // _SHARDS)}), "tables")
    for stage in plan.pipeline.stages:
        if stage.name == until:
            return
        summary = stage.summary.model_construct().model_dump(mode="json") | (
            {"received": 8_000_000} if stage.per_document else {}
        )
        for partition in plan.partitions(stage):
            if (fingerprint := plan.fingerprint(stage, partition)) and not plan.entry(stage, partition):
                fields = {"stage": stage.name, "partition": partition, "fingerprint": fingerprint, "finished": now}
                stored = {
                    "content": fingerprint,
                    "summary": summary,
                    "table_list": tables if stage.per_document else None,
                }
                plan.catalog.save(Manifest.model_validate(fields | stored))


def read_inputs_of_next_task(corpus: Corpus) -> Callable[[], object]:
    """What one bucket's worker reads to find the files of all 256 shards."""
    task = next(next_tasks(corpus.plan(), Goal()))

    def read() -> object:
        plan = plan_for(corpus, task)
        stage = plan.pipeline[task.stages[0]]
        plan.entry(stage, task.partition)
        work = Work(plan, stage, task.partition, task.inputs, Path())
        return [work.manifests(each) for each in plan.pipeline.inputs[stage]]

    return read


def main() -> None:
    crawls, rows = int(sys.argv[1]) if sys.argv[1:] else 10, []

    def measure(what: str, work: Callable[[], object]) -> None:
        _requests.clear()
        started, cpu = time.perf_counter(), time.process_time()
        work()
        rows.append(
            (what, round(time.perf_counter() - started, 2), round(time.process_time() - cpu, 2), _requests.total())
        )

    with tempfile.TemporaryDirectory() as folder:
        home = ensure_home(Path(folder), _SHARDS, _SHARDS)
        home.recipe_file.write_text("automation.settle_seconds = 0")
        corpus = Corpus(home, {"object_store": CountingStore(url=home.store_url)})
        instance, definitions = (
            dg.DagsterInstance.from_config(str(home.dagster_folder)),
            build_definitions(home, corpus.resources),
        )
        cursors: dict[str, str | None] = {}

        def tick(name: str) -> Callable[[], object]:
            def evaluate() -> None:
                with dg.SensorEvaluationContext(
                    instance.get_ref(),
                    time.time(),
                    cursor=cursors.get(name),
                    definitions=definitions,
                    resources=definitions.resources,
                ) as context:
                    cursors[name] = definitions.resolve_sensor_def(name).evaluate_tick(context).cursor

            return evaluate

        for number in range(crawls):
            add_crawl(corpus, f"CC-MAIN-{2001 + number}-01")
        for name in ("advance", "mirror_store", "mirror_store"):
            tick(name)()
        measure("`mirror_store`, with no sign of change", tick("mirror_store"))
        pretend_to_build(corpus)
        measure("planning the whole home", lambda: list(next_tasks(corpus.plan(), Goal())))
        measure("`advance`, idle", tick("advance"))
        del cursors["mirror_store"]
        measure("`mirror_store`, with everything unheard", tick("mirror_store"))

        (landing := home.folder / "landing/dump").mkdir(parents=True)
        for number in range(_FILES):
            (landing / f"{number}.warc.gz").touch()
        measure("`new_dumps`, 100,000 new files", tick("new_dumps"))
        measure("`new_dumps`, 100,000 known files", tick("new_dumps"))
        pretend_to_build(corpus, until="extracted")
        Order().place(corpus.store)
        measure("`advance`, launching 128 runs", tick("advance"))
        pretend_to_build(corpus, until="duplicate_pairs")
        measure("a bucket's fan-in from 256 shards", read_inputs_of_next_task(corpus))
    print_table(f"{crawls} crawls", ["", "seconds", "CPU seconds", "store requests"], rows)


if __name__ == "__main__":
    main()
