"""Two ways to run the pipeline in a test: `pipeline` in this process, and the real `datapipe`."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import settings

from datapipe_assets.commit.chunks import chunks_of
from datapipe_assets.corpus import Corpus
from datapipe_assets.demo.crawl import write_demo_crawl
from datapipe_assets.home import ensure_home
from datapipe_assets.insight.dataset import current_version
from datapipe_assets.insight.documents import ledger, scan_documents
from datapipe_assets.maintenance.intake import register_all
from datapipe_assets.recipe.sources import Source
from datapipe_assets.runner.build import Builder
from datapipe_assets.runner.tasks import Goal, execute
from deploy import services
from tests.samples import dataset_bytes

ROOT = Path(__file__).parents[1]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


class Pipeline:
    """A home, and the launcher that runs its tasks in this process."""

    def __init__(self, folder, shards=2, buckets=2, store=None):
        self.folder = folder
        self.home = ensure_home(folder / "home", shards, buckets, store)
        self.worked = []
        """The stages and partitions that the last `run` did not find committed."""
        self.said = []
        self.resources = {}

    @property
    def corpus(self):
        return Corpus(self.home, self.resources)

    @property
    def plan(self):
        return self.corpus.plan()

    @property
    def dataset(self):
        """The current version's folder."""
        return current_version(self.plan).address

    def recipe(self, toml):
        self.home.recipe_file.write_text(toml, encoding="utf-8")
        return self

    def add(self, path, **options):
        register_all(self.corpus, [Source(path=str(path), **options)], self.said.append)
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
        self.worked = []
        return Builder(self.corpus, SimpleNamespace(run=self._launch), self.said.append).build(Goal(until)).problems

    def _launch(self, corpus, tasks):
        for task in tasks:
            before = set(corpus.store.list("manifests"))
            result = execute(corpus, task)
            made = zip(task.stages, result.manifests, strict=False)
            self.worked += [(name, task.partition) for name, path in made if path not in before]
            yield task, result

    def manifests(self, name):
        plan = self.plan
        return plan.manifests(plan.pipeline[name])

    def table(self, name):
        """All of a stage's rows, with `crawl` and `url`."""
        plan = self.plan
        stage, first = plan.pipeline[name], plan.pipeline["extracted"]
        tables = [
            chunk.table(stage)
            .drop("url", strict=False)
            .join(chunk.table(first, ["row", "url"]), on="row", maintain_order="left")
            .with_columns(crawl=pl.lit(chunk.crawl))
            for chunk in chunks_of(plan.files, {each: plan.manifests(each) for each in (first, stage)})
            if stage in chunk.tables
        ]
        return pl.concat(tables, how="diagonal_relaxed")

    def ledger(self):
        return pl.concat(ledger(self.plan))

    def documents(self):
        return scan_documents(self.plan).collect()

    def texts(self):
        """The dataset's, by URL."""
        return dict(self.documents().filter(fate="kept").select("url", "text").rows())

    def stages_worked(self):
        return {name for name, _ in self.worked}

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

    def dataset(self, home):
        return dataset_bytes(self.status(home)["dataset"])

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


@pytest.fixture(scope="session")
def demo_crawl(tmp_path_factory):
    """Four WARC files. Tests that change them work on a copy."""
    return write_demo_crawl(tmp_path_factory.mktemp("crawl") / "pages")


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, demo_crawl):
    """The bytes of the dataset that `demo_crawl` gives under the default recipe."""
    pipeline = Pipeline(tmp_path_factory.mktemp("undisturbed"), shards=1, buckets=1).add(demo_crawl)
    assert pipeline.run() == []
    return dataset_bytes(pipeline.dataset)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not services.find_program("weed"):
        pytest.skip("needs SeaweedFS")
    with services.s3(tmp_path_factory.mktemp("s3")) as environment:
        yield {**environment, "AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture
def serve():
    """Starts a loopback server from a function of the request's handler, and gives its address."""
    with ExitStack() as stack:

        def start(answer):
            methods = dict.fromkeys(["do_GET", "do_HEAD", "do_PUT", "do_POST", "do_DELETE"], answer)
            handler = type("Handler", (Replying,), methods)
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start


class Replying(BaseHTTPRequestHandler):
    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def pytest_sessionfinish(session):
    """CI has every service and extra, so there a skipped test is a broken one."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("DATAPIPE_SKIP_NOTHING") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
