"""A real Slurm of one node, with its own munge key, ports and folders."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from deploy.services import HOST, free_port, running, wait_until, write_private

pytestmark = pytest.mark.slow

STEP = """
import os, time
from pathlib import Path
from datapipe_assets import step

@step(needs=["text"])
def waits_once(documents, mark: str):
    if not Path(mark).exists():
        Path(mark).write_text("{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format(**os.environ))
        time.sleep(600)
    return documents.select(drop=documents["text"].is_null())
"""


@pytest.fixture(scope="module")
def slurm():
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))):
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as name:  # A short path, as a socket's must be.
        folder, node, ports = Path(name), socket.gethostname().partition(".")[0], (free_port(), free_port())
        write_private(folder / "key", secrets.token_hex(64))
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={node}({HOST})
            SlurmctldPort={ports[0]}
            SlurmdPort={ports[1]}
            SlurmUser=root
            AuthInfo=socket={folder}/munge
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
            KillWait=1
            NodeName={node} NodeAddr={HOST} CPUs=4 RealMemory=64000
            PartitionName=work Nodes=ALL Default=YES State=UP
        """)
        environment = {"SLURM_CONF": str(folder / "slurm.conf")}
        files = [
            f"--{option}={folder}/{file}"
            for option, file in [("socket", "munge"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed")]
        ]
        with running(["munged", "--foreground", "--force", *files], folder / "log"):
            wait_until((folder / "munge").exists, "munge")
            with (
                running(["slurmctld", "-D"], folder / "log", ports[0], environment),
                running(["slurmd", "-D"], folder / "log", ports[1], environment),
            ):
                yield environment


def test_a_run_on_slurm_outlives_a_killed_job(slurm, datapipe, demo_crawl, undisturbed, tmp_path):
    (tmp_path / "mine.py").write_text(STEP)
    mark, home = tmp_path / "mark", tmp_path / "home"
    (tmp_path / "recipe.toml").write_text(
        f'slurm.partition = "work"\n[[steps]]\nuse = "mine.py:waits_once"\nmark = "{mark}"'
    )
    arguments = ("run", demo_crawl, "--slurm", "--recipe", tmp_path / "recipe.toml", "--home", home, "--shards", 2)
    with datapipe.start(*arguments, env=slurm) as process:
        wait_until(
            lambda: process.poll() is not None or (mark.exists() and mark.read_text()), "a job to reach the step", 300
        )
        subprocess.run(["scancel", mark.read_text()], env={**os.environ, **slurm}, check=True)
        stderr = process.communicate()[1]
    assert process.returncode == 0, stderr
    assert datapipe.dataset(home) == undisturbed and len(list(home.glob("slurm/*"))) == 1


def test_a_refusal_names_its_cause(slurm, datapipe, demo_crawl, tmp_path):
    (tmp_path / "recipe.toml").write_text('[slurm]\nenabled = true\npartition = "nowhere"')
    refused = datapipe(
        "run", demo_crawl, "--recipe", tmp_path / "recipe.toml", "--home", tmp_path / "home", env=slurm, fails=True
    )
    assert "Slurm refused" in refused.stderr and "nvalid partition" in refused.stderr
