"""Whole pages through `extract_pages`, with the embedded model."""

import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from datapipe_assets.recipe.extraction import Extraction
from datapipe_assets.resources.extractor_model import load_extractor
from datapipe_assets.stages.extract import fates, parsers
from datapipe_assets.stages.extract.pages import Page, extract_pages

ENGLISH = [
    "The ferry leaves the old harbour at six, long before the first cafés open, and crosses the strait in an hour.",
    "Most passengers are nurses, teachers and builders who live on the island but work on the mainland.",
    "Last winter the council proposed to cut the early sailing, and more than four hundred people wrote to object.",
    "The service will now run for three more years, while engineers study whether an electric boat could replace it.",
]
CHINESE = [
    "渡轮每天清晨六点离开老码头，那时街上的早点铺还没有开门，横渡海峡大约需要一个小时。",
    "乘客大多是住在岛上、在对岸工作的护士、教师和建筑工人，他们彼此都叫得出名字。",
    "去年冬天，有关部门提议取消早班船，结果四百多位居民写信反对：“没有它，我们怎么上班？”",
    "现在这条航线将再保留三年，工程师们会在此期间研究能否改用电动船。",
]
ENGINES = ["fast", "trafilatura", "resiliparse"]


def article(middle="", paragraphs=ENGLISH):
    first, second, *rest = (f"<p>{paragraph}</p>" for paragraph in paragraphs)
    related = "".join(f'<li><a href="/{n}">Another story about the coast, number {n}</a></li>' for n in range(6))
    return f"""<!doctype html><html><head><title>Ferry</title><script>var x = "<p>script</p>";</script></head><body>
        <header><nav><a href="/">Home</a> <a href="/s">Subscribe</a></nav></header>
        <main><article>{first}{second}{middle}{"".join(rest)}</article></main>
        <aside class="sidebar"><h3>Most read</h3><ul>{related}</ul></aside>
        <div class="cookie-banner">We use cookies to improve your experience. <button>Accept</button></div>
        <footer><a href="/p">Privacy policy</a><p>© 2026 Coast News. All rights reserved. 版权所有</p></footer>"""


def extract_all(pages, url="https://news.example.com/a", **settings):
    settings = Extraction(**settings)
    pages = [Page(url, html if isinstance(html, bytes) else html.encode()) for html in pages]
    return list(extract_pages(pages, settings, load_extractor(settings.model)))


def extract(html, **settings):
    return extract_all([html], **settings)[0]


@pytest.mark.parametrize("paragraphs", [ENGLISH, CHINESE])
def test_the_default_engine_keeps_the_article_and_nothing_else(paragraphs):
    assert extract(article(paragraphs=paragraphs)) == ("\n\n".join(paragraphs), "fast", "kept", "Ferry")


@pytest.mark.parametrize("name", ENGINES)
def test_every_engine_finds_the_article_and_says_who_did(name):
    found = extract(article(), engine=name)
    assert found.engine == name
    assert all(paragraph in found.text for paragraph in ENGLISH)


@pytest.mark.parametrize("paragraphs", [ENGLISH, CHINESE])
@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h2>What happens next</h2>", "## What happens next"),
        (
            "<ul><li>Tickets<li>Bicycles<ol><li>Folding<li>Cargo</ol></ul>",
            "- Tickets\n- Bicycles\n  1. Folding\n  2. Cargo",
        ),
        (
            "<table><tr><th>Year<th>Trips<tr><td>2024<td>310<tr><td>2025<td>325</table>",
            "| Year | Trips |\n| --- | --- |\n| 2024 | 310 |\n| 2025 | 325 |",
        ),
        (
            "<pre><code>def f(x):\n    if x &lt; 2:\n\treturn  x</code></pre>",
            "```\ndef f(x):\n    if x < 2:\n\treturn  x\n```",
        ),
        ('<script type="math/tex; mode=display">a < b^2</script>', "$$a < b^2$$"),
        (r"<div>\[ e^{i\pi} + 1 = 0 \]</div>", r"$$e^{i\pi} + 1 = 0$$"),
        ("<blockquote><p>It is our bridge.</p></blockquote>", "> It is our bridge."),
    ],
)
def test_structure_inside_the_article_stays(html, text, paragraphs):
    assert f"{paragraphs[1]}\n\n{text}\n\n{paragraphs[2]}" in extract(article(html, paragraphs)).text


@pytest.mark.parametrize("html", [ENGLISH[0], f"<p>{CHINESE[0]}</p>", "<p>Closed today.</p>"])
def test_a_bare_page_is_its_own_main_text(html):
    assert extract(html).text == html.removeprefix("<p>").removesuffix("</p>")


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    "html", [b"", b" \n", b"<html><script>go()</script><div id=app></div>", b"<p>\xe2\x80\x8b</p>"]
)
def test_a_page_without_text_has_its_own_fate(html, name):
    assert extract(html, engine=name) == (None, name, "no_text", None)


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    ("head", "title"),
    [
        (
            "<title>\n  Tides &amp; caf&eacute;s\u200b\n  of 1 < 2 </title><title>Second</title>",
            "Tides & cafés of 1 < 2",
        ),
        ("<svg><title>An icon</title></svg><TITLE>渡轮</TITLE>", "渡轮"),
        ("<title> </title>", None),
        ("<title/>", None),
        ("", None),
    ],
)
def test_the_title_comes_with_the_text(head, title, name):
    assert extract(f"{head}<p>{ENGLISH[0]}</p>", engine=name).title == title


@pytest.mark.parametrize("name", ENGINES)
def test_a_whole_page_gives_all_its_visible_text_whatever_the_recipe_says(name):
    settings = Extraction(engine=name, domains={"example.com": {"keep": ["footer"]}})
    page = Page("https://example.com/", article("<p hidden>Unseen</p>").encode(), whole=True)
    [found] = extract_pages([page], settings, load_extractor(settings.model))
    assert found.engine == "whole"
    assert all(part in found.text for part in ["Subscribe", *ENGLISH, "number 5", "Privacy policy"])
    assert "Unseen" not in found.text


def test_text_is_cleaned_and_invalid_bytes_are_dropped():
    html = article("<p>The cafÃ© on deck serves vo\u200bil\u00ada\u0300 pastries @@ from half past five.</p>").encode()
    assert "The café on deck serves voilà pastries from half" in extract(html.replace(b"@@", b"\xff\xe4\xb8")).text


@pytest.mark.parametrize("name", ENGINES)
def test_no_result_depends_on_the_pages_around_it(name):
    pages = [article(), article(paragraphs=CHINESE), ""] * 12
    assert extract_all(pages, engine=name) == [extract(page, engine=name) for page in pages[:3]] * 12


@pytest.mark.parametrize("body", ["\n".join(ENGLISH), "".join(f"<p>{paragraph}</p>" for paragraph in ENGLISH)])
def test_a_body_that_only_json_ld_holds_is_read_unless_it_is_for_subscribers(body):
    def page(shown, **more):
        data = json.dumps({"@graph": [{"@type": "NewsArticle", "articleBody": body, **more}]})
        return f'<script type="application/ld+json">{data}</script>{shown}'

    assert extract(page("<p>Loading</p>")).text == "\n\n".join(ENGLISH)
    assert extract(page("<p>Loading</p>", isAccessibleForFree=False)).text == "Loading"
    assert extract(page(article(paragraphs=CHINESE * 2))).text.startswith(CHINESE[0])


def test_the_default_engine_loads_no_other_parser():
    script = f"""
import sys
from datapipe_assets.stages.extract.pages import Page, Settings, extract_pages
from datapipe_assets.resources.extractor_model import load_extractor
[found] = extract_pages([Page("", {article().encode()!r})], Settings(), load_extractor(Settings().model))
assert found.text and not {{"trafilatura", "selectolax", "lightgbm", "dagster", "ftfy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ENGINES)
def test_pages_past_a_limit_are_refused_by_name_and_cost_no_other(name):
    too_many_bytes, too_many_tags = b"a" * (fates.MAX_BYTES + 1), "<br>" * (fates.MAX_ELEMENTS + 1)
    found = extract_all([too_many_bytes, too_many_tags, "<div>" * 200_000, article()], engine=name)
    assert [page.fate for page in found] == ["page_too_large", "page_too_large", "page_too_deep", "kept"]


@pytest.mark.parametrize(
    "sloppy",
    [
        "<div>" * 1000,
        "<span class=katex><span class=katex-html>" + "<span class=sqrt><i></i><span class=vlist>" * 40 + "x",
        "<b><p>a</b></p>" * 3000,
        "<p>" + "".join(f"<b class=c{n}>" for n in range(500)) + "a</p>" + "<p>b</p>" * 1500,
        "<select>" + "<option>a" * 5000 + "</select>",
        "<table>" + "<tr><td><font>a<td><b>b" * 3000 + "</table>",
        "<ul>" + "<li><a href=x>a" * 5000 + "</a></ul>",
        "<svg>" + "<path/>" * 5000 + "</svg>",
    ],
    ids=range(8),
)
def test_sloppy_markup_is_within_the_limits(sloppy):
    assert extract(article(sloppy)).fate == "kept"


def test_a_parser_that_crashes_costs_one_page(monkeypatch):
    from json import loads  # Fails on any page but the one that is a JSON string.

    monkeypatch.setitem(sys.modules[extract_pages.__module__]._LIBRARIES, "trafilatura", loads)
    found = extract_all(['"before"', article(), '"after"'], engine="trafilatura")
    assert [(page.text, page.fate) for page in found] == [
        ("before", "kept"),
        (None, "parser_crashed"),
        ("after", "kept"),
    ]


@pytest.mark.parametrize("name", ENGINES)
def test_selectors_keep_and_drop_for_a_domain_and_its_subdomains(name):
    domains = {"Example.COM": {"keep": ["nav", "article", "article p"], "drop": ["article p + p"]}}
    assert extract(article(), engine=name, domains=domains)[:3] == (
        f"Home Subscribe\n\n{ENGLISH[0]}",
        "selectors",
        "kept",
    )
    assert extract(article(), url="https://notexample.com/", engine=name, domains=domains).engine == name


def test_the_engine_decides_where_nothing_is_kept_and_the_longest_domain_wins():
    domains = {
        "example.com": {"keep": ["footer"]},
        "news.example.com": {"keep": ["#absent"], "drop": ["p:first-child"]},
    }
    assert extract(article(), domains=domains)[:3] == ("\n\n".join(ENGLISH[1:]), "fast", "kept")


def test_selectors_can_keep_table_rows_and_drop_everything():
    table = b"<table><tr><td>a<td>b<tr class=x><td>c<td>d</table>"
    assert extract(table, domains={"example.com": {"keep": [".x"]}}).text == "c\n\nd"
    assert parsers.with_selectors_applied(table, (), ("*",)) == (b"", False)


@pytest.mark.parametrize(
    "domains", [{"example.com": {"keep": ["p["]}}, {"https://example.com": {}}, {"a.org": {}, "A.org": {}}]
)
def test_a_wrong_selector_or_domain_is_an_error(domains):
    with pytest.raises(ValidationError, match=r"is not a|twice"):
        Extraction(domains=domains)
