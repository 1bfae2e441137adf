"""A home's pages as a browser without scripts sees them, and homes to look at."""

import tarfile
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from starlette.testclient import TestClient

from datapipe_assets.pages.app import create_app
from tests.conftest import Pipeline

MARKUP = "<img src=x onerror=document.title='run'></div><script>document.title='run'</script>[x](javascript:run())"


class Site:
    def __init__(self, pipeline, url="", hosts=()):
        self.pipeline = pipeline
        self.client = TestClient(create_app(lambda: pipeline.corpus, url, hosts), base_url="http://127.0.0.1:3001")

    def __call__(self, path, status=200, **parameters):
        response = self.client.get(f"/{path.removeprefix('./')}", params=parameters or None)
        assert response.status_code == status, text_of(LexborHTMLParser(response.text), "main")
        return LexborHTMLParser(response.text)

    def listed(self, **parameters):
        """The addresses on one page of documents."""
        return [link.text() for link in self("documents", **parameters).css("#found a")]

    def document(self, url):
        return self(self("documents", url=url).css_first("#found a").attributes["href"])


def text_of(page, selector="main"):
    return " ".join(" ".join(each.text() for each in page.css(selector)).split())


def number_in(page, selector):
    return int(text_of(page, selector).replace(",", ""))


def format_1_pipeline(folder):
    with tarfile.open(Path(__file__).parents[1] / "data/home-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Pipeline(folder, shards=2, buckets=1)
