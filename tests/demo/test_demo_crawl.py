import re
from collections import defaultdict

import pytest
from warcio.archiveiterator import ArchiveIterator

from datapipe_assets.demo.articles import ARTICLES, CHINESE, ENGLISH, Article
from datapipe_assets.demo.crawl import Page, write_demo_crawl, write_warc
from datapipe_assets.demo.pages import render_page


def read_pages(path):
    with path.open("rb") as file:
        return [
            Page(
                record.rec_headers["WARC-Target-URI"],
                record.content_stream().read(),
                record.http_headers["Content-Type"],
                int(record.http_headers.get_statuscode()),
            )
            for record in ArchiveIterator(file, check_digests="raise")
        ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {path.name: read_pages(path) for path in write_demo_crawl(tmp_path_factory.mktemp("crawl")).iterdir()}


@pytest.fixture(scope="module")
def pages(files):
    return [page for pages in files.values() for page in pages]


def test_articles_are_long_enough_for_the_filters():
    assert min(len(article.text.split()) for article in ENGLISH) >= 200
    assert min(len(re.findall("[一-鿿]", article.text)) for article in CHINESE) >= 400


def test_the_crawl_has_the_same_bytes_each_time(tmp_path):
    first, second = (
        {path.name: path.read_bytes() for path in write_demo_crawl(tmp_path / name).iterdir()} for name in "ab"
    )
    assert len(first) == 4
    assert first == second


def test_every_article_reads_in_its_declared_charset(pages):
    html = "".join(page.body.decode(page.content_type.split("=")[1]) for page in pages if "=" in page.content_type)
    assert all(f"<h1>{article.title}</h1>" in html for article in ARTICLES)
    assert {page.content_type for page in pages} == {"text/html; charset=utf-8", "text/html; charset=gbk", "image/gif"}
    assert {page.status for page in pages} == {200, 301, 404}


@pytest.mark.parametrize(
    ("slug", "distinct_bodies"), [("tides", 1), ("solar-terms", 1), ("honeybees", 2), ("dujiangyan", 2)]
)
def test_a_copy_lies_in_another_file_than_its_original(files, slug, distinct_bodies):
    found = defaultdict(set)
    for name, pages in files.items():
        for page in pages:
            if page.url.endswith(slug):
                found["files"].add(name)
                found["bodies"].add(page.body)
    assert (len(found["files"]), len(found["bodies"])) == (2, distinct_bodies)


def test_the_planted_id_number_has_a_right_checksum(pages):
    [number] = re.findall(rb"\d{17}[\dX]", b"".join(page.body for page in pages))
    assert int(number[:17], 13) * 2 % 11 == (1 - "0123456789X".index(chr(number[17]))) % 11


@pytest.mark.parametrize("name", ["pages.warc", "pages.warc.gz"])
def test_written_pages_read_back(tmp_path, name):
    pages = [Page("https://a.example/", "你好".encode()), Page("https://b.example/", b"gone", "text/plain", 410)]
    path = write_warc(tmp_path / name, pages)
    assert read_pages(path) == pages
    assert path.read_bytes().startswith(b"WARC/") == (name == "pages.warc")


def test_code_and_tables_become_markup_and_text_stays_text():
    html = render_page(Article("a", "en", "<b>", "1 < 2\n\n```python\nif a:\n    b\n```\n\n| x | y |")).decode()
    assert "<h1>&lt;b&gt;</h1>" in html
    assert "<p>1 &lt; 2</p>" in html
    assert '<pre><code class="language-python">if a:\n    b</code></pre>' in html
    assert "<table><tr><td>x</td><td>y</td></tr></table>" in html
