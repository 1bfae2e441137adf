import pytest

from tests.conftest import Pipeline
from tests.pages.site import MARKUP, Site
from tests.samples import ENGLISH, UNFILTERED

FOOTER = "Write to our office at ada.byron@hollowmill.org for more of these pages."
STEP = """
import polars as pl
from datapipe_assets import step

@step(needs=["text", "url"])
def noted(documents):
    if documents["url"].str.contains("broken").any():
        raise ValueError(documents["text"][0][:250])
    return documents.select(
        text=pl.col("text").str.replace("\\\\nIn between\\\\.", ""),
        note=pl.col("text").str.head(200),
        contact=pl.struct(phone=pl.lit(4157462958), n=pl.lit("x")),
    )
"""


@pytest.fixture(scope="session")
def demo(tmp_path_factory, demo_crawl):
    """The pages of the demo's crawl. Tests share them, so they only read."""
    pipeline = Pipeline(tmp_path_factory.mktemp("pages")).add(demo_crawl)
    assert pipeline.run() == []
    return Site(pipeline)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A home with markup, control characters and personal details wherever a crawl or a user can put them."""
    pipeline = Pipeline(tmp_path_factory.mktemp("hostile"))
    (pipeline.home.folder / "mine.py").write_text(STEP)
    pipeline.recipe(f'pii.kinds = ["phone"]\n{UNFILTERED}[[steps]]\nuse = "mine.py:noted"')
    rows = [{"url": f"https://site.example/{n}", "text": f"{FOOTER}\n{text}"} for n, text in enumerate(ENGLISH[:6])]
    rows += [
        {"url": f"https://a.example/{MARKUP}", "title": MARKUP, "text": f"{MARKUP} \u202egnirts\x1b {ENGLISH[6]}"},
        {"url": "javascript:document.title='run'", "text": f"{MARKUP} \u202egnirts\x1b {ENGLISH[6]}"},
        {"url": "https://<b>\u202e.example/?email=ada.byron%40hollowmill.org", "text": f"{FOOTER} {ENGLISH[7]}"},
        {"url": "https://call.example/", "text": f"Call us on (415) 746-2958 today. {ENGLISH[8]}"},
        {"url": "https://long.example/", "text": "\n".join(f"Line {n} of a book, {'x' * 60}." for n in range(1500))},
    ]
    pipeline.add_rows("<i>web", rows)
    pipeline.add_rows("broken", [f"{MARKUP} {FOOTER}"])
    assert len(pipeline.run()) == 1
    return Site(pipeline)
