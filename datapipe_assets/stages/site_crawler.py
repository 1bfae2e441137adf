"""A small, polite crawler for a team's own sites, on Scrapy."""

import zlib
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from http.client import responses
from io import BytesIO
from typing import IO, Any
from urllib.parse import urlsplit

import scrapy
from protego import Protego
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.utils.sitemap import Sitemap
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from datapipe_assets.stages.read.responses import MAX_BODY_BYTES

AGENT = "datapipe"
_MOST_REDIRECTS, _MOST_SITEMAPS, _MOST_REFUSALS = 5, 100, 5
_UNDONE_HEADERS = (b"content-length", b"transfer-encoding", b"set-cookie")


@dataclass(frozen=True)
class Limits:
    pages: int
    depth: int
    delay: float


def crawl_sites(urls: Sequence[str], limits: Limits, contact: str | None, warc: IO[bytes]) -> Counter[str]:
    """Writes each response to `warc`, and counts what happened."""
    settings = {
        "USER_AGENT": f"{AGENT} (+{contact})" if contact else AGENT,
        # The spider reads robots.txt itself: Scrapy would ignore its delay, and take a server error for consent.
        "ROBOTSTXT_OBEY": False,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "CONCURRENT_REQUESTS": 2,
        "DOWNLOAD_DELAY": limits.delay,
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
        "DOWNLOAD_TIMEOUT": 60,
        "HTTPERROR_ALLOW_ALL": True,
        "DEPTH_PRIORITY": 1,
        # A redirect is followed like a link, so that it cannot lead off the given hosts.
        **dict.fromkeys(["REDIRECT_ENABLED", "METAREFRESH_ENABLED", "RETRY_ENABLED", "COOKIES_ENABLED"], False),
        **dict.fromkeys(["TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED", "LOG_ENABLED"], False),
    }
    counts: Counter[str] = Counter()
    process = CrawlerProcess(settings)
    process.crawl(_Sites, urls=urls, limits=limits, writer=WARCWriter(warc, gzip=True), counts=counts)
    process.start()
    return counts


class _Sites(scrapy.Spider):
    name = AGENT

    def __init__(self, urls: Sequence[str], limits: Limits, writer: WARCWriter, counts: Counter[str]) -> None:
        super().__init__()
        self.urls, self.limits, self.writer, self.counts = urls, limits, writer, counts
        self.hosts = {urlsplit(url).netloc.lower() for url in urls}
        self.links = LinkExtractor()
        self.rules: dict[str, Protego] = {}
        self.seen: set[str] = set()

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for host in sorted(self.hosts):
            scheme = next(urlsplit(url).scheme for url in self.urls if urlsplit(url).netloc.lower() == host)
            yield self._request(f"{scheme}://{host}/robots.txt", self._read_robots)

    def _read_robots(self, response: Response, hops: int = 0) -> Iterator[scrapy.Request]:
        host, target = urlsplit(response.url).netloc.lower(), _redirect(response)
        if target and hops < _MOST_REDIRECTS and urlsplit(target).netloc.lower() == host:
            yield self._request(target, self._read_robots, hops=hops + 1)
            return
        if target or response.status >= 500 or response.status in (401, 403, 429):
            self.counts[f"hosts whose robots.txt answers {response.status}, and which are left alone"] += 1
            return
        rules = self.rules[host] = Protego.parse(response.body.decode("utf-8-sig", "ignore") * (response.status == 200))
        assert self.crawler.engine
        slot = self.crawler.engine.downloader.slots[response.meta["download_slot"]]
        slot.delay = max(slot.delay, rules.crawl_delay(AGENT) or 0)
        for url in (url for url in self.urls if urlsplit(url).netloc.lower() == host):
            yield from self._follow(url, self._read_page, depth=0)
        for url in list(rules.sitemaps) or [response.urljoin("/sitemap.xml")]:
            yield from self._follow(url, self._read_sitemap, depth=0)

    def _read_sitemap(self, response: Response, depth: int, hops: int = 0) -> Iterator[scrapy.Request]:
        if target := _redirect(response):
            yield from self._follow(target, self._read_sitemap, depth=depth, hops=hops + 1)
        elif response.status == 200 and response.body.strip():
            is_packed = response.body.startswith(b"\x1f\x8b")
            sitemap = Sitemap(
                zlib.decompressobj(31).decompress(response.body, MAX_BODY_BYTES) if is_packed else response.body
            )
            is_index = sitemap.type == "sitemapindex"
            for entry in sitemap:
                yield from self._follow(
                    entry["loc"], self._read_sitemap if is_index else self._read_page, depth=int(not is_index)
                )

    def _read_page(self, response: Response, depth: int, hops: int = 0) -> Iterator[scrapy.Request]:
        self.counts["pages written"] += 1
        headers = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in response.headers.items()
            for value in values
            if name.lower() not in _UNDONE_HEADERS
        ]
        http = StatusAndHeaders(f"{response.status} {responses.get(response.status, '')}", headers, protocol="HTTP/1.1")
        self.writer.write_record(
            self.writer.create_warc_record(
                response.url, "response", BytesIO(response.body), len(response.body), http_headers=http
            )
        )
        self.counts["refusals"] += response.status in (429, 503)
        if self.counts["refusals"] >= _MOST_REFUSALS:
            raise CloseSpider("The site asks for less traffic.")
        if target := _redirect(response):
            yield from self._follow(target, self._read_page, depth=depth, hops=hops + 1)
        elif isinstance(response, HtmlResponse) and response.status == 200:
            for link in self.links.extract_links(response):
                yield from self._follow(link.url, self._read_page, depth=depth + 1)

    def _follow(self, url: str, read: Any, depth: int, hops: int = 0) -> Iterator[scrapy.Request]:
        parts = urlsplit(url.strip())
        url, host = parts._replace(path=parts.path or "/", fragment="").geturl(), parts.netloc.lower()
        kind, most = ("pages", self.limits.pages) if read == self._read_page else ("sitemaps", _MOST_SITEMAPS)
        is_within = host in self.hosts and url.startswith(("http://", "https://")) and depth <= self.limits.depth
        if not is_within or url in self.seen or host not in self.rules or hops > _MOST_REDIRECTS:
            return
        if not self.rules[host].can_fetch(url, AGENT):
            self.seen.add(url)
            self.counts["addresses that robots.txt forbids"] += 1
        elif self.counts[f"{kind} asked for"] < most:
            self.seen.add(url)
            self.counts[f"{kind} asked for"] += 1
            yield self._request(url, read, depth=depth, hops=hops)

    def _request(self, url: str, read: Any, **arguments: int) -> scrapy.Request:
        return scrapy.Request(url, read, errback=self._count_failure, cb_kwargs=arguments, dont_filter=True)

    def _count_failure(self, failure: Any) -> None:
        self.counts[f"requests that failed ({failure.type.__name__})"] += 1


def _redirect(response: Response) -> str | None:
    location = response.headers.get("Location")
    return response.urljoin(location.decode("latin-1")) if location and 300 <= response.status < 400 else None
