"""The Dagster UI, in headless Chromium."""

import re
import shutil

import pytest

from deploy.services import wait_until

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
expect = playwright.expect
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1700, "height": 1000})
        page.set_default_timeout(60_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        yield page
        browser.close()


def launch(page, button="^Launch"):
    page.get_by_role("dialog").get_by_role("button", name=re.compile(button)).click()


def test_edits_and_a_failed_gate_show_and_the_controls_mend_them(pipeline, start_ui, page, demo_crawl, tmp_path):
    pipeline.add(demo_crawl).run()
    ui, first = start_ui(pipeline.home), pipeline.dataset
    assert ui.differences() == []  # Before any sensor has ticked.
    page.goto(f"{ui.url}/assets/quality_scored")
    expect(page.locator('img[alt="quality"]')).to_be_visible()
    links = page.locator('a[href^="http://127.0.0.1"]').evaluate_all("links => links.map(link => link.href)")
    assert len(set(links)) == 4 and all(page.request.get(link).ok for link in set(links))

    page.goto(f"{ui.url}/assets/packed_dataset")
    pipeline.recipe("quality.threshold = 0.85")
    ui.wait_for_agreement()
    page.reload()
    expect(page.get_by_text("Unsynced")).to_be_visible()
    page.goto(f"{ui.url}/asset-groups")
    page.get_by_role("button", name="arrow_drop_down").last.click()
    page.get_by_text("Materialize unsynced").click()
    launch(page, "^Materialize 2 assets")
    wait_until(lambda: ui.status().is_current, "the new dataset", 600)
    ui.wait_for_agreement()
    assert pipeline.dataset != first and len(pipeline.corpus.store.list("manifests/crawl=pages/extracted")) == 2

    (tmp_path / "bad.jsonl").write_text('{"text": "One."}\n' + "oops\n" * 300)
    pipeline.add(tmp_path / "bad.jsonl", name="pages").run()
    ui.wait_for_agreement()
    page.goto(f"{ui.url}/assets/filters_checked?view=checks&checkDetail=extracted_bad_records")
    page.get_by_text("Execution history").click()
    expect(page.get_by_text("gates.max_bad_records").first).to_be_visible()

    pipeline.recipe("gates.max_bad_records = 1")
    page.goto(f"{ui.url}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    launch(page)
    wait_until(
        lambda: any("COMPLETED" in each.status.name for each in ui.instance.get_backfills()), "the backfill", 900
    )
    assert ui.instance.get_backfills()[0].status.name == "COMPLETED_SUCCESS" and ui.status().is_current
    ui.wait_for_agreement()
