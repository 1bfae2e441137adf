"""A small, polite crawler for a team's own sites, on Scrapy."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from http.client import responses
from io import BytesIO
from typing import IO, Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import scrapy
from protego import Protego
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from w3lib.url import safe_url_string
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from datapipe_assets.resources.input_files import host_of_input, is_http
from datapipe_assets.stages.read.responses import MAX_BODY_BYTES
from datapipe_assets.stages.site_files import Reservations, read_sitemap

AGENT = "datapipe"
PAGES_FETCHED = "pages fetched"
_MOST_REDIRECTS, _MOST_SITEMAPS, _MOST_REFUSALS = 10, 100, 5
_UNDONE_HEADERS = (b"content-length", b"transfer-encoding", b"set-cookie")
Requests = Iterator[scrapy.Request]


@dataclass(frozen=True)
class Limits:
    pages: int
    depth: int
    delay: float
    respect_opt_out: bool = True


def crawl_sites(urls: Sequence[str], limits: Limits, contact: str | None, warc: IO[bytes]) -> Counter[str]:
    """Writes each page's response to `warc`, and counts what happened."""
    settings = {
        "USER_AGENT": f"{AGENT} (+{contact})" if contact else AGENT,
        # The spider reads robots.txt itself: Scrapy would ignore its delay, and take a server error for consent.
        "ROBOTSTXT_OBEY": False,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "CONCURRENT_REQUESTS": 2,
        "DOWNLOAD_DELAY": limits.delay,
        "DOWNLOAD_DELAY_JITTER": 0,
        "DOWNLOAD_MAXSIZE": MAX_BODY_BYTES,
        "DOWNLOAD_TIMEOUT": 60,
        "HTTPERROR_ALLOW_ALL": True,
        "DEPTH_PRIORITY": 1,
        "CLOSESPIDER_ERRORCOUNT": 1,
        # A redirect is followed like a link, so that it cannot lead off the given hosts.
        **dict.fromkeys(["REDIRECT_ENABLED", "METAREFRESH_ENABLED", "RETRY_ENABLED", "COOKIES_ENABLED"], False),
        **dict.fromkeys(["TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED", "LOG_ENABLED"], False),
    }
    counts: Counter[str] = Counter()
    errors: list[Exception] = []

    def note_error(failure: Any) -> None:
        errors.append(failure.value)

    process = CrawlerProcess(settings)
    crawler = process.create_crawler(_Sites)
    # Scrapy would only log an error of ours, such as a full disk.
    crawler.signals.connect(note_error, scrapy.signals.spider_error)
    process.crawl(crawler, urls=urls, limits=limits, writer=WARCWriter(warc, gzip=True), counts=counts)
    process.start()
    if errors:
        raise errors[0]
    return counts


class _Visit(NamedTuple):
    url: str
    is_sitemap: bool = False
    depth: int = 0
    redirects: int = 0


@dataclass
class _Site:
    """A scheme, host and port. Its visits wait until its rules are known, and for ever if they cannot be read."""

    origin: str
    robots: Protego | None = None
    reservations: Reservations | None = None
    has_asked_for_reservations: bool = False
    waiting: list[_Visit] = field(default_factory=list)


class _Sites(scrapy.Spider):
    name = AGENT

    def __init__(self, urls: Sequence[str], limits: Limits, writer: WARCWriter, counts: Counter[str]) -> None:
        super().__init__()
        self.urls, self.limits, self.writer, self.counts = urls, limits, writer, counts
        self.hosts = {host_of_input(url) for url in map(_web_address, urls) if url}
        self.links = LinkExtractor()
        self.sites: dict[str, _Site] = {}
        self.seen: set[str] = set()

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for url in self.urls:
            for request in self._follow(_Visit(url)):
                yield request

    def _follow(self, visit: _Visit) -> Requests:
        url = _web_address(visit.url)
        if not url or url in self.seen or visit.depth > self.limits.depth or visit.redirects > _MOST_REDIRECTS:
            return
        if (host := host_of_input(url)) not in self.hosts:
            if visit.depth == 0:
                self.counts[f"start pages or sitemaps on {host}, a host that was not given"] += 1
            return
        self.seen.add(url)
        origin = urljoin(url, "/").rstrip("/")
        if origin not in self.sites:
            self.sites[origin] = _Site(origin, reservations=None if self.limits.respect_opt_out else Reservations())
            yield self._ask_for_rules(f"{origin}/robots.txt", self.sites[origin], self._read_robots)
        yield from self._admit(self.sites[origin], visit._replace(url=url))

    def _admit(self, site: _Site, visit: _Visit) -> Requests:
        kind, most = ("sitemaps", _MOST_SITEMAPS) if visit.is_sitemap else ("pages", self.limits.pages)
        if site.robots is None:
            site.waiting.append(visit)
        elif not site.robots.can_fetch(visit.url, AGENT):
            self.counts["addresses that robots.txt forbids"] += 1
        elif site.reservations is None:
            site.waiting.append(visit)
            if not site.has_asked_for_reservations:
                site.has_asked_for_reservations = True
                yield self._ask_for_rules(f"{site.origin}/.well-known/tdmrep.json", site, self._read_reservations)
        elif not visit.is_sitemap and site.reservations.cover(visit.url):
            self.counts["addresses that tdmrep.json reserves"] += 1
        elif self.counts[f"{kind} asked for"] < most:
            self.counts[f"{kind} asked for"] += 1
            yield self._request(visit.url, self._read_sitemap if visit.is_sitemap else self._read_page, visit=visit)

    def _admit_waiting(self, site: _Site) -> Requests:
        waiting, site.waiting = site.waiting, []
        for visit in waiting:
            yield from self._admit(site, visit)

    def _ask_for_rules(self, url: str, site: _Site, read: Callable, redirects: int = 0) -> scrapy.Request:
        """A file of rules may redirect to any host, and still speaks for the site that was asked (RFC 9309)."""

        def answered(response: Response) -> Requests:
            target = _redirect(response)
            if target and redirects < _MOST_REDIRECTS:
                yield self._ask_for_rules(target, site, read, redirects + 1)
            else:
                yield from read(response, site)

        return self._request(url, answered)

    def _read_robots(self, response: Response, site: _Site) -> Requests:
        if _is_unsure(response) or response.status in (401, 403):
            self.counts[f"hosts whose robots.txt answers {response.status}, and which are left alone"] += 1
            return
        site.robots = Protego.parse(_content(response).decode("utf-8-sig", "ignore"))
        self._slow_down(site, site.robots.crawl_delay(AGENT) or 0)
        yield from self._admit_waiting(site)
        sitemaps = [url for name in site.robots.sitemaps if (url := _web_address(name, site.origin))]
        if not any(host_of_input(url) in self.hosts for url in sitemaps):
            sitemaps.append(f"{site.origin}/sitemap.xml")
        for url in sitemaps:
            yield from self._follow(_Visit(url, is_sitemap=True))

    def _read_reservations(self, response: Response, site: _Site) -> Requests:
        if _is_unsure(response):
            self.counts[f"hosts whose tdmrep.json answers {response.status}, and which are left alone"] += 1
            return
        try:
            site.reservations = Reservations(_content(response))
        except ValueError:
            self.counts["hosts whose tdmrep.json is damaged, and which are left alone"] += 1
            return
        yield from self._admit_waiting(site)

    def _read_sitemap(self, response: Response, visit: _Visit) -> Requests:
        self._count_refusal(response)
        sitemap = read_sitemap(_content(response))
        if target := _redirect(response):
            yield from self._follow(visit._replace(url=target, redirects=visit.redirects + 1))
        elif not sitemap.urls and urlsplit(visit.url).path == "/sitemap.xml":
            yield from self._follow(_Visit(urljoin(visit.url, "/sitemap.txt"), is_sitemap=True))
        for name in sitemap.urls:
            if url := _web_address(name, response.url):
                yield from self._follow(_Visit(url, sitemap.is_index, depth=0 if sitemap.is_index else 1))

    def _read_page(self, response: Response, visit: _Visit) -> Requests:
        self._write(response)
        self.counts[PAGES_FETCHED if response.status == 200 else f"answers of {response.status}"] += 1
        self._count_refusal(response)
        if target := _redirect(response):
            yield from self._follow(visit._replace(url=target, redirects=visit.redirects + 1))
        elif isinstance(response, HtmlResponse) and response.status == 200:
            for link in self.links.extract_links(response):
                yield from self._follow(_Visit(link.url, depth=visit.depth + 1))

    def _write(self, response: Response) -> None:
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

    def _slow_down(self, site: _Site, delay: float) -> None:
        downloader, host = self.crawler.engine.downloader, urlsplit(site.origin).hostname
        # Scrapy drops a host's slot when it is idle, and makes the next one from these settings.
        settings = downloader.per_slot_settings.setdefault(host, {"delay": self.limits.delay})
        settings["delay"] = max(settings["delay"], delay)
        if host in downloader.slots:
            downloader.slots[host].delay = settings["delay"]

    def _request(self, url: str, read: Callable, **arguments: _Visit) -> scrapy.Request:
        return scrapy.Request(url, read, errback=self._count_failure, cb_kwargs=arguments, dont_filter=True)

    def _count_refusal(self, response: Response) -> None:
        self.counts["refusals"] += response.status in (429, 503)
        if self.counts["refusals"] >= _MOST_REFUSALS:
            raise CloseSpider("The site asks for less traffic.")

    def _count_failure(self, failure: Any) -> None:
        self.counts[f"requests that failed ({failure.type.__name__})"] += 1


def _web_address(text: str | bytes, base: str = "") -> str | None:
    """One spelling for each page. None for an address that is invalid, has credentials or is not HTTP."""
    try:
        parts = urlsplit(safe_url_string(urljoin(base, safe_url_string(text))))
    except ValueError:
        return None
    if not is_http(parts.geturl()) or not parts.hostname or parts.username:
        return None
    return parts._replace(netloc=str(host_of_input(parts.geturl())), path=parts.path or "/", fragment="").geturl()


def _redirect(response: Response) -> str | None:
    location = response.headers.get("Location")
    return _web_address(location, response.url) if location and 300 <= response.status < 400 else None


def _is_unsure(response: Response) -> bool:
    """Whether the answer leaves open if the file exists."""
    return 300 <= response.status < 400 or response.status == 429 or response.status >= 500


def _content(response: Response) -> bytes:
    return response.body if 200 <= response.status < 300 else b""
