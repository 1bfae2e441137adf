import shutil
import tempfile
from collections import Counter
from pathlib import Path

import dagster as dg
import psutil
import pytest
from datapipe_assets.graph.planning import plan_of

from datapipe_assets.insight.status import status_of
from deploy import services
from deploy.local_cluster import PROGRAMS, local_cluster
from deploy.services import wait_until
from tests.samples import dataset_bytes

redis = pytest.importorskip("redis")
pytest.importorskip("dagster_celery")
pytestmark = pytest.mark.skipif(
    not all(map(services.find_program, PROGRAMS)), reason="needs Postgres, Redis and SeaweedFS"
)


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
def test_a_dump_reaches_the_dataset_though_a_worker_dies_in_mid_shard(cluster, demo_crawl, undisturbed):
    cluster.home.recipe_file.write_text("automation.settle_seconds = 2")
    shutil.copytree(demo_crawl, cluster.home.folder / "landing/pages")
    instance = dg.DagsterInstance.get()
    broker = redis.Redis.from_url(cluster.environment["DATAPIPE_REDIS_URL"])
    shard_runs, frozen = dg.RunsFilter(job_name="make_signatures", statuses=[dg.DagsterRunStatus.STARTED]), []

    def freeze_a_worker_in_mid_shard():
        for run in instance.get_runs(shard_runs):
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

    wait_until(lambda: status_of(plan_of(cluster.home)).report, "the report", 1200)
    assert dataset_bytes(status_of(plan_of(cluster.home)).dataset) == undisturbed
    runs = instance.get_runs()
    assert instance.get_run_by_id(run.run_id).is_failure and [each for each in runs if each.parent_run_id == run.run_id]
    assert set(
        Counter((each.job_name, each.tags.get("dagster/partition")) for each in runs if each.is_success).values()
    ) == {1}
