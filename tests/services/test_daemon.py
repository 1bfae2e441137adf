"""Dagster's own daemon: whatever happens, the UI comes to show what `datapipe status` does."""

import json
from random import Random

import dagster as dg
import psutil
import pytest

from deploy.services import wait_until
from tests.samples import ENGLISH

pytestmark = pytest.mark.slow


@pytest.mark.timeout(2400)
@pytest.mark.parametrize("seed", [14])
def test_the_ui_agrees_with_status_through_edits_failures_and_new_files(new_pipeline, start_ui, serve, seed):
    posts, random = [], Random(seed)

    def hook(request):
        posts.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
        request.reply(200)

    pipeline, texts = new_pipeline(shards=4), random.sample(ENGLISH, len(ENGLISH))
    settings = "automation.settle_seconds = 1\n"
    pipeline.recipe(settings).add_rows("base", texts[:10], files=4).run()
    ui, landing = start_ui(pipeline.home, DATAPIPE_WEBHOOK_URL=serve(hook)), pipeline.home.folder / "landing"

    def runs(*statuses):
        return ui.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus[each] for each in statuses]))

    def land(name, content):
        (landing / name).parent.mkdir(parents=True, exist_ok=True)
        (landing / name).write_text(content)

    def settle(is_reached):
        wait_until(lambda: is_reached(ui.status()) and not runs("QUEUED", "STARTING", "STARTED"), "the daemon", 900)
        ui.wait_for_agreement()

    def edit_and_go_back():
        pipeline.recipe(f"{settings}quality.threshold = {random.uniform(0.6, 0.8):.2f}")
        settle(lambda status: not status.is_current)
        pipeline.run()
        ui.wait_for_agreement()
        pipeline.recipe(settings)
        ui.wait_for_agreement()

    def land_a_bad_file_and_delete_it():
        land("bad.jsonl", '{"text": "One."}\n' + "oops\n" * 300)
        settle(lambda status: status.problems)
        wait_until(lambda: posts, "the webhook")
        assert ["Gate bad_records" in post["text"] for post in posts] == [True]
        (landing / "bad.jsonl").unlink()
        settle(lambda status: status.is_current and not status.problems)

    def land_a_file_and_cancel_a_run():
        land("later/0.jsonl", json.dumps({"text": texts[10]}))
        wait_until(lambda: runs("QUEUED", "STARTING", "STARTED"), "a run")

        def cancel():
            for run in runs("QUEUED", "STARTED"):
                ui.ask(f'mutation {{ terminateRun(runId: "{run.run_id}") {{ __typename }} }}')
            return runs("CANCELING", "CANCELED")

        wait_until(cancel, "a run to cancel", 600)
        settle(lambda status: status.is_current and "later" in [crawl.name for crawl in status.crawls])

    for event in random.sample([edit_and_go_back, land_a_bad_file_and_delete_it, land_a_file_and_cancel_a_run], 3):
        event()

    # Killed in mid-run, it goes on when it is started again. The schedule then makes what is outdated.
    land("last.jsonl", json.dumps({"text": texts[11]}))
    wait_until(lambda: runs("STARTED"), "a run", 600)
    family = psutil.Process(ui.process.pid).children(recursive=True)
    ui.process.kill()
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, 5)[1])
    pipeline.recipe(f'{settings}automation.backfill_cron = "* * * * *"')
    ui.start()
    scheduled = dg.RunsFilter(
        tags={"dagster/schedule_name": "scheduled_backfill"}, statuses=[dg.DagsterRunStatus.SUCCESS]
    )
    wait_until(lambda: ui.instance.get_runs(scheduled), "the schedule", 900)
    settle(lambda status: status.is_current and len(status.crawls) == 3)
