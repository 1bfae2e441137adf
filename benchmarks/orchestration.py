"""The sensors, the fan-in and the UI's pages on a large home: python -m benchmarks.orchestration

100 crawls of 256 shards are registered, each with 100,000 files. Three of them have every shard's manifests and events.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg
from datapipe_assets.graph.planning import plan_of, resources_of

from benchmarks.measure import DATAPIPE
from datapipe_assets.automation.advance import advance
from datapipe_assets.automation.build import build_definitions
from datapipe_assets.automation.landing import new_dumps
from datapipe_assets.automation.orders import place_order
from datapipe_assets.cli.printing import print_table
from datapipe_assets.commit.crawls import Crawl, save_crawl
from datapipe_assets.commit.manifest import Manifest, save_record
from datapipe_assets.home import Home, ensure_home
from datapipe_assets.insight.status import status_of
from datapipe_assets.partitions.definitions import to_key
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.stages.read.part import Part
from deploy.services import free_port, running

_CRAWLS, _SHARDS, _FILES, _WITH_HISTORY = 100, 256, 100_000, 3
_PAGES = {
    "lineage": ("asset-groups", "ingest"),
    "catalog": ("assets", "extracted"),
    "partitions": ("assets/extracted?view=partitions", "CC-MAIN-2001-01"),
}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return round(time.perf_counter() - started, 2)


def fill(home: Home, instance: dg.DagsterInstance) -> None:
    store, names = plan_of(home).store, [f"CC-MAIN-{2001 + number}-01" for number in range(_CRAWLS)]
    parts = [
        Part(name=f"{number}.warc.gz", location=f"/{number}.warc.gz", size=1, version="1") for number in range(_FILES)
    ]
    save_crawl(store, Crawl(name=names[0]), parts, _SHARDS)
    entry = store.get(f"crawls/{names[0]}.json")
    for name in names[1:]:
        store.put(f"crawls/{name}.json", entry.replace(names[0].encode(), name.encode(), 1))
    instance.add_dynamic_partitions("crawl", names)
    for stage in (stage for stage in plan_of(home).stages if stage.grain.per_crawl):
        plan = plan_of(home)
        for partition in plan.layout.partitions(stage.grain, names[:_WITH_HISTORY]):
            manifest = Manifest(stage=stage.name, partition=partition, fingerprint="", finished=datetime.now(UTC))
            save_record(store, plan.path(stage, partition), manifest)
            instance.report_runless_asset_event(
                dg.AssetMaterialization(stage.name, partition=to_key(stage.grain, partition))
            )


def time_sensors(home: Home, instance: dg.DagsterInstance) -> dict[str, float]:
    definitions, cursors = build_definitions(home), dict[str, str | None]()

    def tick(sensor: dg.SensorDefinition) -> float:
        context = dg.build_sensor_context(
            instance_ref=instance.get_ref(),
            cursor=cursors.get(sensor.name),
            definitions=definitions,
            resources=resources_of(home),
        )
        with context:
            return seconds(lambda: cursors.update({sensor.name: sensor.evaluate_tick(context).cursor}))

    times = {"advance, idle": tick(advance)}
    place_order(plan_of(home).store)
    times["advance, launching 128 runs"] = tick(advance)
    (landing := home.folder / "landing/dump").mkdir(parents=True)
    for number in range(_FILES):
        (landing / f"{number}.warc.gz").touch()
    home.recipe_file.write_text("automation.settle_seconds = 0")
    times |= {"new_dumps, 100,000 new files": tick(new_dumps), "new_dumps, 100,000 known files": tick(new_dumps)}
    shutil.rmtree(landing)
    plan_of(home).store.delete("order.json")
    return times


def time_pages(home: Home) -> dict[str, float]:
    from playwright.sync_api import sync_playwright

    port, times = free_port(), {}
    with (
        running([*DATAPIPE, "ui", "--port", port, "--home", home.folder], home.folder / "ui.log", port),
        sync_playwright() as driver,
    ):
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        time.sleep(20)
        for name, (path, text) in _PAGES.items():
            started = time.perf_counter()
            page.goto(f"http://127.0.0.1:{port}/{path}")
            page.get_by_text(text).first.wait_for(timeout=120_000)
            times[f"UI, {name}"] = round(time.perf_counter() - started, 2)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = ensure_home(Path(folder), _SHARDS, _SHARDS)
        instance = dg.DagsterInstance.from_config(str(home.dagster_folder))
        fill(home, instance)
        plan = plan_of(home)
        times = {
            "the dataset's fingerprint over all shards": seconds(
                lambda: plan.fingerprint(plan.stages[-1], Partition())
            ),
            "one crawl's fan-in, verified": seconds(
                lambda: plan_of(home).require(plan.stage("signatures"), Partition(plan.crawls[0]))
            ),
            "status": seconds(lambda: status_of(plan_of(home))),
            **time_sensors(home, instance),
            **time_pages(home),
        }
    print_table("Seconds", ["", "wall"], times.items())


if __name__ == "__main__":
    main()
