import tempfile
from pathlib import Path

import dagster as dg
import psutil
import pytest

from datapipe_assets.corpus import Corpus
from datapipe_assets.insight.status import status_of
from datapipe_assets.resources.object_store import ObjectStore
from deploy import services
from deploy.local_cluster import PROGRAMS, local_cluster
from deploy.services import wait_until
from tests.samples import dataset_bytes

redis = pytest.importorskip("redis")
pytest.importorskip("dagster_celery")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(services.find_program, PROGRAMS)), reason="needs Postgres, Redis and SeaweedFS"),
]

STEP = """
from datapipe_assets import step

@step(needs=["text"])
def length(documents):
    return documents.select(length=documents["text"].str.len_chars())
"""


@pytest.fixture
def cluster(monkeypatch):
    before = set(psutil.Process().children(recursive=True))
    # Postgres runs as its own user, who may not enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with local_cluster(Path(folder), services.free_port()) as cluster:
            for name, value in cluster.environment.items():
                monkeypatch.setenv(name, value)
            yield cluster
            started = set(psutil.Process().children(recursive=True)) - before
        assert not [
            each
            for each in psutil.wait_procs(started, 10)[1]
            if each.status() != psutil.STATUS_ZOMBIE and "extract" not in " ".join(each.cmdline())
        ]


@pytest.mark.timeout(1800)
def test_a_dump_on_s3_passes_a_step_and_reaches_the_dataset_though_a_worker_dies_in_mid_shard(
    cluster, demo_crawl, undisturbed
):
    landing = ObjectStore(url=f"s3://{services.BUCKET}/landing")
    for path in demo_crawl.iterdir():
        landing.put(f"pages/{path.name}", path)
    (cluster.home.folder / "mine.py").write_text(STEP)
    settings = f'automation = {{ settle_seconds = 0, landing_path = "{landing.url}" }}'
    cluster.home.recipe_file.write_text(f'{settings}\n[[steps]]\nuse = "mine.py:length"')
    instance = dg.DagsterInstance.get()
    broker = redis.Redis.from_url(cluster.environment["DATAPIPE_REDIS_URL"])
    shard_runs, frozen = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]), []

    def freeze_a_worker_in_mid_shard():
        for run in instance.get_runs(shard_runs):
            if "extract_and_filter" not in run.tags["datapipe/working_on"]:
                continue
            task = instance.run_launcher.celery.AsyncResult(run.tags["dagster-celery/task_id"])
            if task.state == "STARTED" and instance.all_logs(
                run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION
            ):
                frozen.append((run, task.id, psutil.Process(task.info["pid"])))
                return frozen[0][2].suspend() or True
        return False

    wait_until(freeze_a_worker_in_mid_shard, "a shard to be under way", 600)
    ((run, task_id, process),) = frozen
    # Redis delivers again only what is not acknowledged, so however long this run lasts, it is not delivered twice.
    assert not any(task_id.encode() in message for message in broker.hvals("unacked"))
    for each in [process.parent(), *process.children(), process]:
        each.kill()

    corpus, last = Corpus(cluster.home), dg.AssetCheckKey(dg.AssetKey("dataset_report"), "up_to_date")

    def is_shown_as_done():
        record = instance.get_latest_asset_check_evaluation_record(last)
        return record and record.status.name == "SUCCEEDED"

    wait_until(is_shown_as_done, "the report", 1200)
    assert dataset_bytes(status_of(corpus.plan()).dataset) == undisturbed
    assert [each.run_id for each in instance.get_runs() if each.is_failure] == [run.run_id]
    assert len(instance.get_materialized_partitions(dg.AssetKey("length"))) == 4
