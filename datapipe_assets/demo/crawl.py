"""Write the demo crawl: our articles, and planted cases that give the stages something to do."""

from base64 import b64decode
from collections.abc import Iterable
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from datapipe_assets.demo.articles import ARTICLES, TEXTS, Article, read_article
from datapipe_assets.demo.pages import render_page

FILES = 4
CRAWL_DATE = "2024-05-01T12:00:00Z"
HOSTS = ("fieldnotes.example", "www.plain-answers.example", "weekly.lantern.example")
ONE_PIXEL_GIF = b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
IN_GBK = "tea"
SHOWCASE = "binary-search"
"""The article with a formula, a table and code."""
COPIED = ("tides", "solar-terms")
REPRINTED = {"honeybees": "Reprinted with the permission of the author.", "dujiangyan": "本文经作者同意转载。"}


class Page(NamedTuple):
    """One HTTP response."""

    url: str
    body: bytes
    content_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


def article_page(article: Article, host: str = HOSTS[0], charset: str = "utf-8") -> Page:
    url = f"https://{host}/{article.language}/{article.slug}"
    return Page(url, render_page(article, charset), f"text/html; charset={charset}")


def write_warc(path: Path, pages: Iterable[Page]) -> Path:
    """Write a response record for each page, gzipped if the name ends in `.gz`. Same pages, same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for page in pages:
            headers = [("Content-Type", page.content_type), ("Content-Length", str(len(page.body))), *page.headers]
            status = f"{page.status} {HTTPStatus(page.status).phrase}"
            record_id = uuid5(uuid5(NAMESPACE_URL, page.url), page.body.hex())
            record = writer.create_warc_record(
                page.url,
                "response",
                payload=BytesIO(page.body),
                length=len(page.body),
                http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1"),
                warc_headers_dict={"WARC-Record-ID": f"<{record_id.urn}>", "WARC-Date": CRAWL_DATE},
            )
            writer.write_record(record)
    return path


def write_demo_crawl(folder: Path) -> Path:
    """Write the crawl's WARC files into `folder`, and return it."""
    pages = [*_articles_and_copies(), *_planted_pages()]
    # Dealing the pages out in turn puts each copy in another file than its original.
    for number in range(FILES):
        write_warc(folder / f"demo-{number:05}.warc.gz", pages[number::FILES])
    return folder


def _articles_and_copies() -> Iterable[Page]:
    for number, article in enumerate(ARTICLES):
        yield article_page(article, HOSTS[number % len(HOSTS)], "gbk" if article.slug == IN_GBK else "utf-8")
        if article.slug in COPIED:
            yield article_page(article, "mirror.example")
        if note := REPRINTED.get(article.slug):
            yield article_page(article._replace(text=f"{article.text} {note}"), "reprints.example")


def _planted_pages() -> Iterable[Page]:
    for path in sorted(TEXTS.glob("planted/*/*.txt")):
        yield article_page(read_article(path), f"{path.stem}.example")
    site = f"https://{HOSTS[0]}"
    yield Page(f"{site}/missing", b"<html><body><h1>404 Not Found</h1></body></html>", status=404)
    yield Page(f"{site}/moved", b"", status=301, headers=(("Location", f"{site}/"),))
    yield Page(f"{site}/pixel.gif", ONE_PIXEL_GIF, "image/gif")
