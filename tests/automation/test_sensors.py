import json
import os
import shutil
from dataclasses import dataclass, field

import dagster as dg
import pytest
from datapipe_assets.graph.planning import resources_of

from datapipe_assets.assets import extracted
from datapipe_assets.automation.advance import advance
from datapipe_assets.automation.build import build_definitions
from datapipe_assets.automation.failures import report_failure
from datapipe_assets.automation.landing import new_dumps
from datapipe_assets.automation.orders import standing_order
from datapipe_assets.demo.articles import ARTICLES
from datapipe_assets.demo.crawl import article_page, write_warc
from datapipe_assets.insight.status import status_of
from datapipe_assets.resources.errors import ResourceError
from tests.samples import dataset_bytes


@dataclass
class Daemon:
    """Ticks the sensors and executes what they ask for, as Dagster's daemon does."""

    home: object
    instance: dg.DagsterInstance
    cursors: dict = field(default_factory=dict)
    would_retry: dict = field(default_factory=dict)
    run_keys: set = field(default_factory=set)

    def __post_init__(self):
        self.definitions = build_definitions(self.home)

    def tick(self, sensor):
        # Closed at once: left to the garbage collector, a context can crash Python 3.11 (cpython#148891).
        with dg.build_sensor_context(
            instance_ref=self.instance.get_ref(),
            cursor=self.cursors.get(sensor.name),
            definitions=self.definitions,
            resources=resources_of(self.home),
        ) as context:
            result = sensor.evaluate_tick(context)
        self.cursors[sensor.name] = result.cursor
        for request in result.dynamic_partitions_requests:
            self.instance.add_dynamic_partitions(request.partitions_def_name, request.partition_keys)
        return result.run_requests

    def launch(self, job, **options):
        result = self.definitions.resolve_job_def(job).execute_in_process(
            instance=self.instance, raise_on_error=False, **options
        )
        if not result.success:
            tags = self.instance.get_run_by_id(result.run_id).tags
            self.would_retry[tags["dagster/partition/crawl"]] = tags.get("dagster/will_retry") == "true"
            self.instance.add_run_tags(result.run_id, {"dagster/will_retry": "false"})  # As after the last retry.
            context = dg.build_run_status_sensor_context(
                "report_failure",
                result.get_run_failure_event(),
                self.instance,
                self.instance.get_run_by_id(result.run_id),
                resources=resources_of(self.home),
            )
            with context.for_run_failure() as failure:
                report_failure(failure)
        return result

    def settle(self):
        """The jobs that ran."""
        self.tick(new_dumps)
        ran = []
        while requests := self.tick(advance):
            for request in requests:
                assert request.run_key not in self.run_keys
                self.run_keys.add(request.run_key)
                self.launch(request.job_name, partition_key=request.partition_key, tags=request.tags)
                ran.append(request.job_name)
        return ran


@pytest.fixture
def daemon(pipeline):
    with dg.DagsterInstance.from_config(str(pipeline.home.dagster_folder)) as instance:
        yield Daemon(pipeline.home, instance)


def land(pipeline, crawl, name="pages"):
    folder = shutil.copytree(crawl, pipeline.home.folder / "landing" / name)
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    return folder


def test_a_dump_flows_to_the_dataset_and_a_late_file_redoes_one_shard(pipeline, daemon, demo_crawl, undisturbed):
    folder = land(pipeline.recipe("automation.settle_seconds = 3600"), demo_crawl)
    late = write_warc(folder / "late.warc.gz", [article_page(ARTICLES[0], "late.example")])
    (folder / "more.warc.gz.part").write_text("half")
    assert daemon.settle().count("make_signatures") == 2
    assert dataset_bytes(pipeline.dataset) == undisturbed
    assert daemon.settle() == [] and standing_order(pipeline.plan.store) is None
    os.utime(late, (1, 1))
    assert daemon.settle().count("make_signatures") == 1 and pipeline.ledger().height == 40


def test_an_edited_recipe_waits_for_the_backfill(pipeline, daemon, demo_crawl):
    land(pipeline, demo_crawl)
    daemon.settle()
    pipeline.recipe("toxicity.threshold = 0.7")
    assert daemon.settle() == [] and not status_of(pipeline.plan).is_current
    daemon.launch(daemon.definitions.resolve_schedule_def("scheduled_backfill").job_name)
    assert "make_signatures" not in daemon.settle() and status_of(pipeline.plan).is_current


def test_failed_crawls_are_held_and_only_passing_faults_are_retried(pipeline, daemon, demo_crawl, serve, monkeypatch):
    posts, read_part = [], extracted.read_part
    hook = serve(
        lambda request: (
            posts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"])))),
            request.reply(200),
        )
    )
    monkeypatch.setenv("DATAPIPE_WEBHOOK_URL", hook)

    def flaky(part, *arguments):
        if "/flaky/" in part.location:
            raise ResourceError("The network is down.")
        return read_part(part, *arguments)

    pipeline.recipe("gates.min_documents = 20")
    land(pipeline, demo_crawl), land(pipeline, demo_crawl, "flaky")
    (rows := pipeline.home.folder / "landing/bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 30)
    os.utime(rows, (1, 1))
    with monkeypatch.context() as patch:
        patch.setattr(extracted, "read_part", flaky)
        daemon.settle()
    states = {crawl.name: crawl.state for crawl in status_of(pipeline.plan).crawls}
    assert states == {"bad": "held", "flaky": "held", "pages": "done"}
    assert pipeline.manifests("packed_dataset")[0].notes["crawls"] == ["pages"]
    assert sorted("Gate bad_records" in post["text"] for post in posts) == [False, False, True]
    assert daemon.would_retry == {"bad": False, "flaky": True}

    daemon.launch("backfill")
    assert daemon.settle().count("make_signatures") == 2 and len(posts) == 3
    assert pipeline.manifests("packed_dataset")[0].notes["crawls"] == ["flaky", "pages"]


def test_the_data_leads_jobs(pipeline, daemon, demo_crawl, tmp_path):
    def answer(job, op, **config):
        result = daemon.launch(job, run_config={"ops": {op: {"config": config}}})
        (output,) = (event for event in result.all_events if event.is_successful_output)
        return {name: value.value for name, value in output.step_output_data.metadata.items()}

    land(pipeline, demo_crawl)
    daemon.settle()
    url = next(iter(pipeline.texts()))
    assert answer("explain", "explain_document", url_or_id=url)["documents"][0]["fate"] == "kept"
    (tmp_path / "new.toml").write_text("rules.min_words = 9999")
    assert (
        answer("preview", "preview_recipe", recipe_file=str(tmp_path / "new.toml"))["preview"]["changes"][0]["lost"]
        > 20
    )
    assert answer("takedown", "record_takedown", urls_or_domains=[url])["takedown"]["documents"][0]["url"] == url
    assert daemon.settle() == []
    answer("takedown", "record_takedown", urls_or_domains=[url], dry_run=False)
    assert daemon.settle()[-1] == "purge" and url not in pipeline.texts()
