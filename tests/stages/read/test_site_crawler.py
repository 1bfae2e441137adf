"""Scrapy runs once in a process, so each test that crawls covers several sites."""

import argparse
import gzip
import json
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from datapipe_assets.cli import crawl
from datapipe_assets.errors import DatapipeError
from tests.samples import ENGLISH

ROBOTS, TDM = "/robots.txt", "/.well-known/tdmrep.json"


@pytest.fixture
def site_files():
    pytest.importorskip("scrapy")
    from datapipe_assets.stages import site_files

    return site_files


@pytest.fixture
def site(serve, site_files):
    return lambda files=None: Site(serve, files or {})


class Site:
    """`files` gives for each path a page's links, a text, a status, or a tuple with where it redirects to."""

    def __init__(self, serve, files):
        self.files, self.requests = files, []
        self.url = serve(lambda request: self.answer(request))

    @property
    def paths(self):
        return {path for path, _, _ in self.requests}

    @property
    def pages(self):
        return {path for path in self.paths if "." not in path}

    def answer(self, request):
        self.requests.append((request.path, request.headers["User-Agent"], time.monotonic()))
        match self.files.get(request.path, 404 if "." in request.path else []):
            case int(status):
                request.reply(status)
            case str(text):
                request.reply(200, text.replace("HERE", self.url).encode())
            case tuple((target,)):
                request.reply(302, headers={"Location": target})
            case links:
                anchors = "".join(f'<a href="{link}">link</a>' for link in links)
                request.reply(200, f"<html><p>{ENGLISH[0]}</p>{anchors}".encode(), {"Content-Type": "text/html"})


def reserving(*rules):
    return json.dumps([{"location": location, "tdm-reservation": value} for location, value in rules])


def test_it_keeps_to_its_hosts_robots_txt_and_limits(site, datapipe, tmp_path):
    elsewhere = site()
    # Six redirects, over another host. The rules at their end are the first host's.
    keeper = site({f"/{n}.txt": (f"/{n + 1}.txt",) for n in range(5)})
    keeper.files["/5.txt"] = "\ufeffUser-agent: datapipe\r\nDisallow: /private\r\nCrawl-delay: 0.2\r\n"
    ours = site(
        {
            ROBOTS: (f"{keeper.url.replace('127.0.0.1', 'localhost')}/0.txt",),
            "/sitemap.xml": "<urlset><url><loc>http://[bad</loc></url><url><loc>HERE/orphan</loc></url></urlset>",
            "/": ["/one", "/private/x", f"{elsewhere.url}/away", f"{keeper.url}/away", "/moved"],
            "/one": ["/two"],
            "/two": ["/three"],
            "/moved": (f"{elsewhere.url}/away",),
        }
    )
    options = ("--delay", 0, "--max-depth", 2, "--home", tmp_path)
    done = datapipe("crawl", ours.url, *options, env={"PYTHONWARNINGS": "default"})
    assert ours.paths == {"/", "/moved", "/one", "/orphan", ROBOTS, TDM, "/sitemap.xml", "/two"}
    assert len(ours.requests) == 8 and not elsewhere.requests and not keeper.pages
    assert {agent for _, agent, _ in ours.requests} == {"datapipe"} and "Deprecat" not in done.stderr
    assert all(later[2] - earlier[2] > 0.1 for earlier, later in pairwise(ours.requests[1:]))
    warc = done.stdout.strip()
    assert warc.startswith(f"{tmp_path}/landing/")
    pages = datapipe.lines("extract", warc)
    assert {page["url"] for page in pages} == {ours.url + path for path in ("/", "/one", "/two", "/orphan")}


def test_sitemaps_reservations_and_links_between_hosts(site, datapipe, tmp_path):
    named = site({ROBOTS: "Sitemap: /list.txt", "/list.txt": "\ufeffHERE/a\r\n\r\n HERE/b \r\n"})
    unnamed = site({"/sitemap.txt": "HERE/c", TDM: "<html>Welcome!</html>"})
    # Its rules come late, after a link to it was found.
    reserved = site({ROBOTS: ("/1.txt",), **{f"/{n}.txt": (f"/{n + 1}.txt",) for n in range(1, 9)}})
    reserved.files |= {TDM: ("/moved.json",), "/moved.json": reserving(("/paid/free", 0), ("/paid", 1))}
    named.files["/"] = [f"{reserved.url}/paid/story", f"{reserved.url}/paid/free"]
    done = datapipe("crawl", named.url, unnamed.url, reserved.url, "--delay", 0, "--home", tmp_path)
    assert (named.pages, unnamed.pages, reserved.pages) == ({"/", "/a", "/b"}, {"/", "/c"}, {"/", "/paid/free"})
    assert "1 addresses that tdmrep.json reserves" in done.stderr


def test_the_page_limit_and_a_recipe_that_ignores_opt_outs(site, datapipe, tmp_path):
    ours = site({"/": ["/a", "/b", "/c"], TDM: reserving(("/", 1))})
    datapipe("init", "--home", tmp_path)
    (tmp_path / "recipe.toml").write_text("input.respect_opt_out = false")
    datapipe("crawl", ours.url, "--delay", 0, "--max-pages", 2, "--home", tmp_path)
    assert len(ours.pages) == 2


def test_a_site_whose_rules_cannot_be_read_is_left_alone(site, datapipe, tmp_path):
    (tmp_path / "robots.txt").write_text("")
    failing = [site({ROBOTS: answer}) for answer in (503, 403, ((tmp_path / "robots.txt").as_uri(),), (ROBOTS,))]
    closed = site({ROBOTS: "User-agent: *\nDisallow: /"})
    unsure = [site({TDM: answer}) for answer in (500, reserving(("/", 1))[:-1])]
    moved = site({"/": (closed.url.replace("127.0.0.1", "localhost"),)})
    urls = [each.url for each in (*failing, closed, *unsure, moved)]
    message = datapipe("crawl", *urls, "--delay", 0, "--home", tmp_path, fails=True).stderr
    assert all(each.paths == {ROBOTS} for each in (*failing, closed))
    assert all(each.paths == {ROBOTS, TDM} for each in unsure)
    for cause in ("robots.txt answers 503", "tdmrep.json answers 500", "is damaged", "a host that was not given"):
        assert cause in message


def test_a_failed_write_is_not_swallowed(site):
    program = f"""
from datapipe_assets.stages.site_crawler import Limits, crawl_sites
crawl_sites([{site().url!r}], Limits(1, 1, 0), None, open({__file__!r}, "rb"))
"""
    assert (
        "UnsupportedOperation" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeffhttp://a/1?x&y\r\n# a note\r\n\r\nhttp://a/2",
        '\n<?xml version="1.0"?><urlset xmlns="x" xmlns:i="y"><url><loc> http://a/1?x&amp;y\n</loc><i:image>'
        "<i:loc>http://a/i</i:loc></i:image></url><url/><!-- c --><url><loc><![CDATA[http://a/2]]></loc></url>",
        "<rss><channel><link>http://a/</link><item><link>http://a/1?x&amp;y</link></item>"
        "<item><link>http://a/2</link></item></channel></rss>",
        '<feed xmlns="x"><entry><link href="http://a/1?x&amp;y"/><link rel="edit" href="http://a/e"/></entry>'
        '<entry><link rel="alternate" href="http://a/2"/></entry></feed>',
    ],
)
def test_each_form_of_sitemap(site_files, content, pack):
    assert site_files.read_sitemap(pack(content.encode())) == (["http://a/1?x&y", "http://a/2"], False)


@pytest.mark.parametrize(
    "content", [b"", b"<", b"\x1f\x8bcut off", b"<!doctype html><html><o:p>Not found", b"<a:><b:/>", b"\0\xff"]
)
def test_what_is_no_sitemap_is_an_empty_one(site_files, content):
    assert site_files.read_sitemap(content).urls == []


def test_an_index_of_sitemaps(site_files):
    index = b"<sitemapindex><sitemap><loc>http://a/s.txt</loc></sitemap></sitemapindex>"
    assert site_files.read_sitemap(index) == (["http://a/s.txt"], True)


def test_the_first_reservation_that_matches_decides(site_files):
    rules = reserving(("/a/", 1), ("/a/open", 0), ("/*.htm$", "1"), ("/新闻", 1), ("/free", 0), ("/f", 1))
    reservations = site_files.Reservations(rules.encode("utf-8-sig"))
    paths = ["/a/open", "/A/", "/x/y.htm", "/x/y.html", "/%E6%96%B0%E9%97%BB/1", "/free", "/fee", "/"]
    covered = [path for path in paths if reservations.cover(f"http://a{path}")]
    assert covered == ["/a/open", "/x/y.htm", "/%E6%96%B0%E9%97%BB/1", "/fee"]


def test_without_scrapy_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scrapy", None)
    with pytest.raises(DatapipeError, match=r"datapipe\[crawl\]"):
        crawl.run(argparse.Namespace())
