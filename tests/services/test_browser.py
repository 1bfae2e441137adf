"""The Dagster UI and the report, in headless Chromium."""

import re
import shutil
import signal
import subprocess

import dagster as dg
import pytest

from datapipe_assets.insight.status import status_of
from deploy.services import free_port, is_listening, wait_until
from tests.samples import ENGLISH, UNFILTERED, dataset_bytes

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
playwright.expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1700, "height": 1000})
        page.set_default_timeout(60_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        yield page
        browser.close()


@pytest.fixture
def ui(pipeline, datapipe, tmp_path):
    port = free_port()
    with (tmp_path / "ui.log").open("w") as log:
        process = datapipe.start(
            "ui", "--port", port, "--home", pipeline.home.folder, stdout=log, stderr=subprocess.STDOUT
        )
    try:
        wait_until(lambda: is_listening(port), "the UI")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(120)


def launch_backfill(page, ui, instance):
    known = len(instance.get_backfills())
    page.goto(f"{ui}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name=re.compile("^Launch")).click()
    wait_until(lambda: len(instance.get_backfills()) > known, "the backfill to start")
    wait_until(lambda: instance.get_backfills()[0].status.name.startswith("COMPLETED"), "the backfill to end", 1200)
    return instance.get_backfills()[0].status.name


@pytest.mark.timeout(2400)
def test_lineage_a_partition_a_failed_gate_and_a_backfill(pipeline, ui, page, demo_crawl, undisturbed, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 300)
    pipeline.add(demo_crawl).add(tmp_path / "bad.jsonl", name="pages")
    instance = dg.DagsterInstance.from_config(str(pipeline.home.dagster_folder))
    wait_until(lambda: instance.get_dynamic_partitions("crawl"), "the sensor to add the crawl")

    page.goto(f"{ui}/asset-groups")
    groups = ["sources", "ingest", "filter", "deduplicate", "safety", "tokenize", "dataset"]
    lefts = [page.locator("foreignObject").get_by_text(group, exact=True).bounding_box()["x"] for group in groups]
    assert lefts == sorted(lefts)

    page.goto(f"{ui}/assets/crawl_manifest?view=partitions&partition=pages")
    page.get_by_role("button", name="Materialize").first.click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    page.get_by_role("button", name=re.compile("^Launch")).click()
    wait_until(lambda: pipeline.manifests("crawl_manifest"), "the partition")

    assert launch_backfill(page, ui, instance) == "COMPLETED_FAILED"
    assert len(pipeline.manifests("extracted")) == 1 and status_of(pipeline.plan).dataset is None
    assert len(instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))) == 1
    page.goto(f"{ui}/assets/extracted?view=checks")
    page.get_by_text("Execution history").click()
    playwright.expect(page.get_by_text("raise gates.max_bad_records in the recipe").first).to_be_visible()

    pipeline.recipe('input.exclude = ["bad.jsonl"]')
    assert launch_backfill(page, ui, instance) == "COMPLETED_SUCCESS"
    assert dataset_bytes(pipeline.dataset) == undisturbed
    page.goto(f"{ui}/assets/quality_scored?view=events")
    playwright.expect(page.locator('img[alt="quality"]')).to_be_visible()
    page.goto(f"{ui}/assets/dataset_report?view=events")
    playwright.expect(page.locator(f'a[href="{status_of(pipeline.plan).report}"]').first).to_be_visible()


def test_the_report_shows_crawled_markup_as_text_and_loads_nothing(pipeline, page):
    markup = "<img src=x onerror=document.title='run'></blockquote><script>document.title='run'</script>"
    rows = [
        {"url": f"https://a.example/{markup}", "text": f"{markup} Write to ann@example.org. {ENGLISH[0]}"},
        *ENGLISH[1:],
        ENGLISH[1],
    ]
    assert pipeline.recipe(UNFILTERED).add_rows("web", rows).run() == []
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report := status_of(pipeline.plan).report)
    assert page.title() == "Dataset default" and [url for url in requests if not url.startswith("data:")] == [report]
    assert (
        page.evaluate("[...document.images].filter(image => image.naturalWidth).length")
        == page.locator("img").count()
        > 5
    )
    assert f"{markup} Write to [EMAIL]." in page.locator("blockquote").first.inner_text()
    copy = page.locator("details", has_text="exact_duplicate").locator("blockquote")
    playwright.expect(copy).to_be_hidden()
    page.locator("summary", has_text="exact_duplicate").click()
    playwright.expect(copy).to_contain_text(ENGLISH[1][:20])
