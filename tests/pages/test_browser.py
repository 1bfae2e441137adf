"""The pages in headless Chromium."""

import re
import shutil
import socket
from contextlib import ExitStack, contextmanager
from threading import Thread

import pytest
import uvicorn

from datapipe_assets.insight import browse
from datapipe_assets.insight.status import status_of
from deploy.services import is_listening, wait_until
from tests.pages.site import MARKUP
from tests.samples import ENGLISH, UNFILTERED
from tests.services.conftest import start_ui  # noqa: F401

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
expect = playwright.expect
expect.set_options(timeout=60_000)

LEAST_CONTRAST = """() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
        .map((each) => (each /= 255) <= 0.04045 ? each / 12.92 : ((each + 0.055) / 1.055) ** 2.4)
        .reduce((sum, each, n) => sum + each * [0.2126, 0.7152, 0.0722][n], 0.05);
    const ground = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? ground(node.parentElement) : colour;
    };
    const ratios = [...document.querySelectorAll("main *, header *")]
        .filter((node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()))
        .map((node) => light(getComputedStyle(node).color) / light(ground(node)));
    return Math.min(...ratios.map((each) => Math.max(each, 1 / each)));
}"""
UNNAMED_CONTROLS = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")]
    .filter((each) => !(each.labels?.length || each.getAttribute("aria-label") || each.textContent.trim())).length"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def new_page(browser):
    """A page that fails its test if it meets a script error, breaks its policy or asks for an outside address."""
    faults = []
    with ExitStack() as stack:

        def start(**options):
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", faults.append)
            page.on(
                "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
            )
            page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: (faults.append(route), route.abort()))
            return page

        yield start
    assert faults == []


@contextmanager
def served(site):
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(site.client.app, log_level="warning", ws="none"))
    (thread := Thread(target=server.run, args=([listener],))).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_hostile_pages_stay_text_fit_a_phone_and_can_be_read(hostile, new_page, scheme):
    page, stored = (
        new_page(viewport={"width": 360, "height": 800}, color_scheme=scheme),
        status_of(hostile.pipeline.plan),
    )
    paths = [
        "",
        "documents",
        "threshold?key=toxicity.threshold&value=0.5",
        "takedown",
        "takedown?targets=a.example",
        "x",
    ]
    paths += [link.attributes["href"] for link in hostile("documents").css("#found a")]
    with served(hostile) as url:
        for address in [*(url + path for path in paths), stored.report]:
            page.goto(address)
            page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true })")
            assert page.title() != "run" and page.locator("img, main script").count() == 0, address
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
            assert page.evaluate(LEAST_CONTRAST) >= 4.5 and page.evaluate(UNNAMED_CONTROLS) == 0, address
            is_dark = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 26)"
            assert is_dark == (scheme == "dark")
    expect(page.locator("#samples")).to_contain_text(MARKUP)


def test_without_scripts_a_figure_leads_to_a_document_and_a_threshold_can_be_tried(demo, new_page):
    page = new_page(java_script_enabled=False)
    with served(demo) as url:
        page.goto(url)
        figure = page.get_by_role("row", name="Near copies in a crawl").get_by_role("link")
        count = figure.inner_text()
        figure.click()
        expect(page.locator("#documents")).to_have_text(count)
        page.get_by_label("Language").select_option("zh")
        page.get_by_label("Words in the text").press("Enter")
        expect(page).to_have_url(re.compile("fate=near_duplicate&language=zh"))
        page.locator("#found a").first.click()
        expect(page.locator("#fate")).to_contain_text("nearly the same text")
        page.get_by_role("link", name="Thresholds").click()
        expect(page.get_by_role("slider")).to_be_hidden()
        page.get_by_label("New value").fill("1")
        page.get_by_role("button", name="Try it").click()
        expect(page.locator("#lost")).to_have_text(str(status_of(demo.pipeline.plan).documents))


def test_the_slider_moves_by_keyboard_and_its_lines_are_copied(demo, new_page):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    with served(demo) as url:
        page.goto(f"{url}threshold?stage=quality_scored")
        for key in ("End", "ArrowLeft", "ArrowLeft"):
            page.get_by_role("slider").press(key)
        expect(page.locator("#lines")).to_contain_text("threshold = 0.99")
        expect(page.locator("#lost")).to_have_text(demo("threshold", value=0.99).css_first("#lost").text())
        expect(page.locator("line.trial")).to_have_attribute("x1", "99%")
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == "[quality]\nthreshold = 0.99\n"
        page.get_by_label("New value").fill("7")
        expect(page.locator("#summary")).to_contain_text("cannot be 7")
        expect(page.locator("#lines")).to_be_hidden()


def test_a_search_that_pauses_goes_on_by_itself(demo, new_page, monkeypatch):
    whole, page = demo.listed(words="yeast"), new_page()
    monkeypatch.setattr(browse, "SEARCH_SECONDS", -1)
    monkeypatch.setattr(browse, "_STEPS_ALWAYS_TAKEN", 0)
    with served(demo) as url:
        page.goto(f"{url}documents?words=yeast")
        expect(page.locator("#count")).to_contain_text("The search is complete")
        assert page.locator("#found a").all_inner_texts() == whole != []


def test_the_daemon_applies_a_takedown_that_only_these_pages_can_request(pipeline, start_ui, new_page, serve):  # noqa: F811
    pipeline.recipe(UNFILTERED).add_rows("web", ENGLISH[:4]).run()
    page, log = new_page(), start_ui(pipeline.home).home.folder.parent / "ui.log"
    url, port = re.search(r"Pages for the data lead: (\S+:(\d+))", log.read_text()).groups()
    wait_until(lambda: is_listening(int(port)), "the pages")

    fields = '<input name="targets" value="web-1.example"><input name="confirmed" value="yes">'
    form = f'<form method="post" action="{url}/takedown">{fields}<button>Go</button></form>'.encode()
    page.goto(serve(lambda request: request.reply(200, form, {"Content-Type": "text/html"})))
    page.get_by_role("button").click()
    expect(page.locator("body")).to_contain_text("Another site cannot post")

    page.goto(f"{url}/documents?url=web-0.example")
    page.locator("#found a").click()
    page.get_by_role("link", name="Take this page down").click()
    expect(page.locator("#named")).to_have_text("1")
    page.get_by_label("I understand").check()
    page.get_by_role("button", name="Request the takedown").click()
    expect(page.locator("#progress")).to_contain_text("Done.", timeout=600_000)
    expect(page.locator("#record")).to_contain_text("still hold taken-down documents")
    assert sorted(pipeline.texts()) == [f"https://web-{n}.example/" for n in (1, 2, 3)]
