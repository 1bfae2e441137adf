"""Two ways to run the pipeline in a test: `pipeline` in this process without Dagster runs, and the real `datapipe`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

from datapipe_assets.automation.intake import register_all
from datapipe_assets.automation.phases import Phase
from datapipe_assets.commit.chunks import chunks_of
from datapipe_assets.commit.protocol import commit
from datapipe_assets.graph.planning import plan_of
from datapipe_assets.home import ensure_home
from datapipe_assets.recipe.sources import Source

ROOT = Path(__file__).parents[1]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


class Pipeline:
    """A home whose stages are committed one by one."""

    def __init__(self, folder, shards=2, buckets=2, store=None):
        self.folder = folder
        self.home = ensure_home(folder / "home", shards, buckets, store)
        self.worked = []
        """The stages and partitions that the last `run` did not find committed."""

    @property
    def plan(self):
        return plan_of(self.home)

    def recipe(self, toml):
        self.home.recipe_file.write_text(toml, encoding="utf-8")
        return self

    def add(self, path, **options):
        register_all(self.plan, [Source(path=str(path), **options)], say=print)
        return self

    def add_rows(self, name, rows, files=1, **options):
        """A crawl of JSON Lines. A row is a dict, or a text, whose URL is then https://NAME-N.example/."""
        rows = [
            {"text": row, "url": f"https://{name}-{n}.example/"} if isinstance(row, str) else row
            for n, row in enumerate(rows)
        ]
        (self.folder / name).mkdir(exist_ok=True)
        for number in range(files):
            lines = (json.dumps(row) + "\n" for row in rows[number::files])
            (self.folder / name / f"{number}.jsonl").write_text("".join(lines))
        return self.add(self.folder / name, **options)

    def run(self, until=None):
        """Returns the problems of what failed."""
        self.worked, problems = [], []
        for stage in self.plan.stages:
            plan = self.plan
            for partition in list(Phase((stage,)).ready(plan, plan.crawls)):
                manifest, reused = commit(self.plan, stage, partition)
                problems += manifest.problems
                self.worked += [] if reused else [(stage.name, partition)]
            if stage.name == until:
                break
        return problems

    def manifests(self, name):
        plan = self.plan
        return plan.manifests(plan.stage(name))

    def table(self, name):
        """All of a stage's rows, with `crawl` and `url`."""
        plan = self.plan
        stage, first = plan.stage(name), plan.stage("extracted")
        tables = [
            chunk.table(stage)
            .drop("url", strict=False)
            .join(chunk.table(first, ["row", "url"]), on="row", maintain_order="left")
            .with_columns(crawl=pl.lit(chunk.crawl))
            for chunk in chunks_of(plan, {each: plan.manifests(each) for each in (stage, first)})
            if stage in chunk.files
        ]
        return pl.concat(tables, how="diagonal_relaxed")

    def fates(self, name):
        """By URL."""
        return dict(self.table(name).select("url", "fate").rows())


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path)


@pytest.fixture
def new_pipeline(tmp_path_factory):
    return lambda **layout: Pipeline(tmp_path_factory.mktemp("pipeline"), **layout)


class Command:
    """The `datapipe` command in a process of its own."""

    def start(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "datapipe_assets.cli.main", *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(ROOT), **(env or {})}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, text=True, **{**pipes, **options})

    def __call__(self, *arguments, fails=False, **options):
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate()
        assert bool(process.returncode) == fails, stderr
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, **options).stdout.split("\n") if line]

    def status(self, home, **options):
        return json.loads(self("status", "--json", "--home", home, **options).stdout)


@pytest.fixture(scope="session")
def datapipe():
    return Command()


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory, datapipe):
    """A home on which `datapipe demo` has run. Tests share it, so they only read it."""
    home = tmp_path_factory.mktemp("demo") / "home"
    datapipe("demo", "--home", home)
    return home
