"""After each fault, one more run gives the bytes of an undisturbed one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from random import Random

import psutil
import pytest

from datapipe_assets.runner import lease
from datapipe_assets.runner.lease import Lease, exclusive
from deploy.services import wait_until
from tests.samples import dataset_bytes, files_under

LAYOUT = ("--shards", 2, "--buckets", 1, "--workers", 2)
MOMENTS = sorted(Random(7).sample(range(1, 90), 20))
"""As counts of receipts and manifests in the store, of which a whole run writes a few more."""


def records(home):
    return [name for _, _, names in os.walk(home / "store") for name in names if name.endswith(".json")]


def start_and_wait(datapipe, crawl, home, moment):
    process = datapipe.start("run", crawl, "--home", home, *LAYOUT)
    while len(records(home)) < moment:
        assert process.poll() is None, f"The run ended after {len(records(home))} records."
        time.sleep(0.003)
    return process, psutil.Process(process.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "moment", [*MOMENTS[::7], *(pytest.param(each, marks=pytest.mark.slow) for each in MOMENTS[1::2])]
)
def test_kill_9(datapipe, demo_crawl, undisturbed, tmp_path, moment):
    process, family = start_and_wait(datapipe, demo_crawl, tmp_path, moment)
    process.kill()
    process.communicate()
    wait_until(lambda: not any(map(is_alive, family)), "the workers to follow their parent", 20)
    receipts = [json.loads(path.read_text()) for path in tmp_path.glob("store/receipts/*/extracted/*/*.json")]
    finished = {tmp_path / "store" / file["path"] for receipt in receipts for file in receipt["tables"].values()}
    before = {path: changed for path, changed in files_under(tmp_path / "store").items() if path in finished}
    datapipe("run", demo_crawl, "--home", tmp_path, *LAYOUT)
    assert before.items() <= files_under(tmp_path / "store").items()
    assert datapipe.dataset(tmp_path) == undisturbed


def test_ctrl_c(datapipe, demo_crawl, undisturbed, tmp_path):
    process, family = start_and_wait(datapipe, demo_crawl, tmp_path, 8)
    process.send_signal(signal.SIGINT)
    stderr = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in stderr
    assert not any(map(is_alive, family))
    datapipe("run", demo_crawl, "--home", tmp_path)
    assert datapipe.dataset(tmp_path) == undisturbed


def test_a_killed_worker(datapipe, demo_crawl, undisturbed, tmp_path):
    process, family = start_and_wait(datapipe, demo_crawl, tmp_path, 8)
    family[0].terminate()  # As the pool does to the others when one dies. Neither may add to the message.
    *progress, last = process.communicate()[1].splitlines()
    assert "A worker was killed" in last and all(line[0].isdigit() for line in progress) and process.returncode == 1
    datapipe("run", demo_crawl, "--home", tmp_path)
    assert datapipe.dataset(tmp_path) == undisturbed


def test_two_runs_at_once(datapipe, demo_crawl, undisturbed, tmp_path):
    both = [datapipe.start("run", demo_crawl, "--home", tmp_path, *LAYOUT) for _ in range(2)]
    logs = [process.communicate()[1] for process in both]
    assert [process.returncode for process in both] == [0, 0], logs
    assert sum("Nothing to do" in log for log in logs) == 1 and datapipe.dataset(tmp_path) == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize("full", ["home/store", "home"])
def test_a_full_disk(demo_crawl, undisturbed, tmp_path, full):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*private, f"mount -t tmpfs small {tmp_path}"], check=False).returncode
    ):
        pytest.skip("needs a private mount, for a small disk")
    (tmp_path / full).mkdir(parents=True)
    run = f"{sys.executable} -m datapipe_assets.cli.main run {demo_crawl} --home {tmp_path}/home --shards 2"
    script = f"""
        mount -t tmpfs -o size=300k small {tmp_path / full}
        if {run} 2>{tmp_path}/log; then exit 9; fi
        mount -o remount,size=200m small {tmp_path / full}
        {run}
        cp -r {tmp_path}/home/store/datasets/*/* {tmp_path}/dataset
    """
    subprocess.run([*private, script], check=True)
    log = (tmp_path / "log").read_text()
    assert ("No space left" in log or "disk is full" in log) and "Traceback" not in log, log
    assert dataset_bytes(tmp_path / "dataset") == undisturbed


def test_deleted_and_damaged_files_are_rebuilt(datapipe, demo_crawl, undisturbed, tmp_path):
    datapipe("run", demo_crawl, "--home", tmp_path, *LAYOUT)
    store = tmp_path / "store"
    next(store.glob("data/*/extracted/*/*")).unlink()
    next(store.glob("manifests/*/signatures/*/*")).write_text("{")
    for path in (next(store.glob("data/*/tokenized/*/*")), next(store.glob("datasets/*/*/train*.bin"))):
        path.write_bytes(path.read_bytes()[::-1])
    datapipe("run", "--home", tmp_path)
    assert datapipe.dataset(tmp_path) == undisturbed and len(datapipe.lines("ledger", "--home", tmp_path)) == 39


def test_damage_that_leaves_no_trace_in_size_or_time_is_found_by_checksum(datapipe, demo_crawl, undisturbed, tmp_path):
    datapipe("run", demo_crawl, "--home", tmp_path, *LAYOUT)
    for path in (
        next(tmp_path.glob("store/data/*/scrubbed/*/*")),
        next(tmp_path.glob("store/datasets/*/*/train*.bin")),
    ):
        was = path.stat()
        path.write_bytes(path.read_bytes()[::-1])
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert "missing or damaged" in datapipe("export", "--home", tmp_path, fails=True).stderr
    datapipe("run", "--verify", "--home", tmp_path)
    assert datapipe.dataset(tmp_path) == undisturbed and datapipe.lines("export", "--home", tmp_path)


def test_another_home_on_the_same_store_waits_and_says_why(new_pipeline, monkeypatch):
    first = new_pipeline()
    second, said = new_pipeline(store=first.home.store_url), []
    held = Lease(first.corpus, os.getpid())
    assert held.acquire() is None
    with exclusive(second.corpus, lambda message: (said.append(message), held.release())):
        assert str(second.home.folder) in str(held.acquire())
    assert f"A command of {first.home.folder}" in said[0] and held.acquire() is None
    monkeypatch.setattr(lease.time, "time", lambda: 1e12)
    assert Lease(second.corpus, None).acquire() is None
