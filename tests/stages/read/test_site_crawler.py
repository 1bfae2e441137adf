import time
from itertools import pairwise

from tests.samples import ENGLISH


def site(serve, robots=(200, "User-agent: datapipe\nDisallow: /private\nCrawl-delay: 0.3\n")):
    requests, elsewhere = [], []
    other = serve(lambda request: (elsewhere.append(request.path), request.reply(200)))
    links = {"/": ["/one", "/private/x", f"{other}/away", "/moved"], "/one": ["/two"], "/two": ["/three"]}

    def answer(request):
        requests.append((request.path, request.headers["User-Agent"], time.monotonic()))
        if request.path == "/robots.txt":
            return request.reply(robots[0], robots[1].encode())
        if request.path == "/sitemap.xml":
            return request.reply(200, f"<urlset><url><loc>{url}/orphan</loc></url></urlset>".encode())
        if request.path == "/moved":
            return request.reply(302, headers={"Location": f"{other}/away"})
        anchors = "".join(f'<a href="{link}">link</a>' for link in links.get(request.path, ()))
        return request.reply(200, f"<html><p>{ENGLISH[0]}</p>{anchors}".encode(), {"Content-Type": "text/html"})

    url = serve(answer)
    return url, requests, elsewhere


def test_it_keeps_to_its_hosts_robots_txt_and_limits(serve, datapipe, tmp_path):
    url, requests, elsewhere = site(serve)
    warc = datapipe("crawl", url, "--delay", 0.05, "--max-depth", 2, "--home", tmp_path).stdout.strip()
    assert sorted(path for path, _, _ in requests) == [
        "/",
        "/moved",
        "/one",
        "/orphan",
        "/robots.txt",
        "/sitemap.xml",
        "/two",
    ]
    assert {agent for _, agent, _ in requests} == {"datapipe"} and elsewhere == []
    assert all(later[2] - earlier[2] > 0.15 for earlier, later in pairwise(requests[1:]))
    assert warc.startswith(f"{tmp_path}/landing/")
    pages = datapipe.lines("extract", warc)
    assert {page["url"] for page in pages} == {url + path for path in ("/", "/one", "/two", "/orphan")}


def test_the_page_limit(serve, datapipe, tmp_path):
    url, requests, _ = site(serve, robots=(404, ""))
    datapipe("crawl", url, "--delay", 0, "--max-pages", 2, "--home", tmp_path)
    assert len([path for path, _, _ in requests if "." not in path]) == 2


def test_a_site_whose_robots_txt_fails_is_left_alone(serve, datapipe, tmp_path):
    url, requests, _ = site(serve, robots=(503, ""))
    assert "robots.txt answers 503" in datapipe("crawl", url, "--home", tmp_path, fails=True).stderr
    assert len(requests) == 1
