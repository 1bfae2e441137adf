import gzip
import json
import os
import shutil

import dagster as dg
import pytest
from filelock import FileLock

from datapipe_assets.assets import extracted
from datapipe_assets.corpus import Corpus
from datapipe_assets.home import ensure_home
from datapipe_assets.resources.errors import TransientError
from datapipe_assets.runner.lease import Lease
from tests.automation.daemon import RECIPE, cause
from tests.samples import ENGLISH, dataset_bytes, files_under

STEP = """
from datapipe_assets import step

@step(needs=["text", "url"])
def first_goes(documents):
    return documents.select(drop=documents["url"].str.contains("-0"))

@step(needs=["text", "url"])
def quotes(documents):
    raise ValueError(documents["url"][0] + documents["text"][0])
"""


def land(daemon, name, texts, lines=""):
    path = daemon.home.folder / "landing" / name
    path.parent.mkdir(exist_ok=True)
    rows = [{"text": text, "url": f"https://{path.stem}-{number}.example/"} for number, text in enumerate(texts)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows) + lines)
    os.utime(path, (1, 1))
    return path


def cancel(daemon, request):
    daemon.instance.add_run(dg.DagsterRun(request.job_name, tags=request.tags, status=dg.DagsterRunStatus.CANCELED))


def test_a_dump_flows_to_the_dataset_and_a_late_file_redoes_one_shard(pipeline, daemon, demo_crawl, undisturbed):
    pipeline.recipe("automation.settle_seconds = 3600")
    folder = shutil.copytree(demo_crawl, pipeline.home.folder / "landing/pages")
    (folder.parent / "more.warc.gz.part").write_text("half")
    for path in folder.parent.rglob("*"):
        os.utime(path, (1, 1))
    (late := land(daemon, "pages/late.jsonl", ENGLISH[:1])).touch()
    said = daemon.tick("new_dumps").skip_message
    assert all(
        each in said for each in ("took demo-00000", "Waiting for pages/late.jsonl", "Ignoring more.warc.gz.part")
    )
    assert daemon.settle() == ["carry_on", "extract_and_filter", "extract_and_filter", "carry_on"]
    assert dataset_bytes(pipeline.dataset) == undisturbed
    assert (
        daemon.settle() == [] and not pipeline.corpus.store.list("orders") and not pipeline.corpus.store.list("leases")
    )
    os.utime(late, (1, 1))
    assert daemon.settle().count("extract_and_filter") == 1
    assert "late.jsonl" in [row.data["file"] for row in daemon.metadata("extracted")["input_files"].records]


def test_large_work_gets_a_run_for_each_partition(pipeline, daemon):
    pipeline.recipe(RECIPE + "automation.max_documents_in_one_run = 0")
    land(daemon, "web.jsonl", ENGLISH[:3])
    assert daemon.settle() == [
        "carry_on",
        *(job.name for job in pipeline.corpus.pipeline.jobs[1:] for _ in pipeline.plan.partitions(job.stages[0])),
    ]
    assert daemon.outdated() == set()


def test_dagster_follows_edits_and_commands(pipeline, daemon):
    pipeline.add_rows("web", ENGLISH, files=2).run()
    first = pipeline.dataset
    assert daemon.outdated() == set() and daemon.metadata("packed_dataset")["folder"] == first
    (rows,) = daemon.instance.fetch_observations(dg.AssetKey("extracted"), 1).records
    assert rows.asset_observation.metadata["dagster/row_count"].value == len(ENGLISH)

    pipeline.recipe("quality.threshold = 0.85")
    assert daemon.settle() == [] and {"rule_filtered", "quality_scored", "tokenizer"} & daemon.outdated() == {
        "quality_scored"
    }
    assert daemon.check("packed_dataset").severity == dg.AssetCheckSeverity.ERROR
    assert daemon.materialize("packed_dataset", "dataset_report").success
    assert daemon.outdated() == set() and daemon.metadata("packed_dataset")["folder"] == pipeline.dataset != first

    pipeline.recipe("")
    assert daemon.outdated() == set() and daemon.metadata("packed_dataset")["folder"] == first
    heard, daemon.marks = daemon.instance.event_log_storage.get_maximum_record_id(), {}
    daemon.mirror()
    assert daemon.instance.event_log_storage.get_maximum_record_id() == heard


def test_a_failed_gate_shows_until_its_file_is_deleted(pipeline, daemon):
    bad = land(daemon, "first/bad.jsonl", ["One."], "oops\n" * 300)
    land(daemon, "first/good.jsonl", ENGLISH[:3]), land(daemon, "second.jsonl", ENGLISH[3:6])
    daemon.tick("new_dumps")
    pipeline.run()
    assert "filters_checked" in daemon.outdated() and daemon.metadata("packed_dataset")["held_crawls"] == "first"
    assert daemon.partitions("filters_checked") == {"first": "FAILED", "second": "MATERIALIZED"}
    assert daemon.materialize("filters_checked", key="second").success
    daemon.mirror()
    for name in ("up_to_date", "extracted_bad_records"):
        assert "`bad.jsonl` (300)" in daemon.check("filters_checked", name).description
    assert "Gate bad_records" in cause(daemon.launch("backfill"))
    assert daemon.launch("backfill", {"ops": {"make_what_is_missing": {"config": {"crawl": "second"}}}}).success

    bad.unlink()
    assert (
        daemon.settle()
        and daemon.outdated() == set()
        and daemon.check("filters_checked", "extracted_bad_records").passed
    )
    assert daemon.metadata("packed_dataset")["held_crawls"] == "none"
    assert set(daemon.partitions("filters_checked").values()) == {"MATERIALIZED"}


def test_lost_runs_are_launched_again_and_then_their_crawl_is_held(pipeline, daemon, serve, monkeypatch):
    posts, read_part = [], extracted.read_part

    def hook(request):
        posts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
        request.reply(500 if len(posts) == 1 else 200)

    def flaky(part, *arguments):
        if "flaky" in part.location:
            raise TransientError("The network is down.")
        return read_part(part, *arguments)

    monkeypatch.setenv("DATAPIPE_WEBHOOK_URL", serve(hook))
    land(daemon, "flaky.jsonl", ENGLISH[:3]), land(daemon, "web.jsonl", ENGLISH[3:6])
    daemon.tick("new_dumps")
    cancel(daemon, *daemon.tick("advance").run_requests)
    with monkeypatch.context() as patch:
        patch.setattr(extracted, "read_part", flaky)
        daemon.settle()
    held, done = daemon.status.crawls
    assert done.state == "done" and "after 3 attempts" in held.problems[0] and "network is down" in held.problems[0]
    assert "did not take" in daemon.tick("report_failure").skip_message
    daemon.tick("report_failure"), daemon.tick("report_failure")
    assert [post["text"] for post in posts] == ["The network is down."] * 2
    assert daemon.launch("backfill").success and daemon.metadata("packed_dataset")["held_crawls"] == "none"


def test_steps_come_and_go_without_a_reload_and_quote_no_document(pipeline, daemon):
    (pipeline.home.folder / "mine.py").write_text(STEP)
    pipeline.recipe(f'{RECIPE}[[steps]]\nuse = "mine.py:quotes"')
    land(daemon, "web.jsonl", ENGLISH[:3])
    daemon.settle(), daemon.tick("mirror_store")
    assert "Reload" in daemon.check("recipe_and_crawls", "in_force").description
    assert "web-0.example" in daemon.status.problems[0] and "mine.py" in cause(daemon.launch("backfill"))

    pipeline.recipe(f'{RECIPE}[[steps]]\nuse = "mine.py:first_goes"')
    land(daemon, "more.jsonl", ENGLISH[3:5])
    assert set(daemon.settle()) == {"carry_on"} and len(pipeline.texts()) == 3
    daemon.mirror()
    runs = ["", *(run.run_id for run in daemon.instance.get_runs())]
    history = "".join(dg.serialize_value(entry) for run in runs for entry in daemon.instance.all_logs(run))
    assert "ValueError" in history and ".example" not in history and not any(text[:30] in history for text in ENGLISH)


def test_a_preview_changes_nothing(pipeline, daemon):
    land(daemon, "first.jsonl", ENGLISH[:1])
    daemon.tick("new_dumps")
    land(daemon, "second.jsonl", ENGLISH[1:2])
    before = files_under(pipeline.home.folder)
    results = {sensor.name: daemon.tick(sensor.name, preview=True) for sensor in daemon.definitions.sensors}
    assert "second.jsonl" in results["new_dumps"].skip_message and results["advance"].run_requests
    assert files_under(pipeline.home.folder) == before
    assert not daemon.instance.all_asset_keys() and not daemon.instance.get_dynamic_partitions("crawl")


def test_the_daemon_holds_the_store_and_waits_for_others(pipeline, daemon):
    other = Lease(Corpus(ensure_home(pipeline.folder / "other", store=pipeline.home.store_url)), os.getpid())
    land(daemon, "web.jsonl", ENGLISH[:1])
    daemon.tick("new_dumps")
    with FileLock(pipeline.home.lock_file):
        assert "`datapipe` command" in daemon.tick("advance").skip_message
    assert other.acquire() is None
    assert f"A command of {pipeline.folder / 'other'}" in daemon.tick("advance").skip_message
    other.release()
    assert daemon.tick("advance").run_requests and "The Dagster daemon" in str(other.acquire())


@pytest.mark.parametrize("is_preview", [False, True])
def test_snapshots_are_taken_one_a_tick_past_a_missing_one(pipeline, daemon, serve, is_preview):
    names = [f"CC-MAIN-2026-{week}" for week in (30, 25, 21, 17, 10)]
    files = {
        f"/crawl-data/{name}/warc.paths.gz": gzip.compress(f"crawl-data/{name}/0.warc.gz".encode()) for name in names
    }
    files["/collinfo.json"] = json.dumps([{"id": name} for name in names]).encode()
    del files["/crawl-data/CC-MAIN-2026-21/warc.paths.gz"]
    url = serve(
        lambda request: request.reply(200, files[request.path]) if request.path in files else request.reply(404)
    )
    settings = f'input.common_crawl = "{url}"\n[automation.snapshots]\nlist_url = "{url}/collinfo.json"\n'
    pipeline.recipe(settings)
    assert "Off until" in daemon.tick("new_snapshots").skip_message
    pipeline.recipe(f'{settings}since = "CC-MAIN-2026-17"')
    counts = []
    for _ in range(5):
        daemon.tick("new_snapshots", is_preview)
        counts.append(len(pipeline.plan.register.names))
    assert counts == ([0] * 5 if is_preview else [1, 1, 2, 3, 3])
