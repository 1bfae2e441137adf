"""The report's figures agree: with each other, with the status, and with the documents that they lead to."""

import re
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from datapipe_assets.insight import browse, records
from datapipe_assets.insight.status import status_of
from tests.conftest import Pipeline
from tests.pages.site import Site, format_1_pipeline, number_in, text_of
from tests.samples import CHINESE, ENGLISH, UNFILTERED, files_under

WEIGHTED = """
gates = {min_documents = 3, max_duplicate_share = 0.6, max_share_error = 1}
dataset.valid_share = 0.2
dedup.sentence_runs = true
mixture.groups = [{name = "en", languages = ["en"], weight = 1}, {name = "zh", languages = ["zh"], weight = 4}]
"""
PHASES = """
gates.enabled = false
dedup.mode = "soft"
dataset.sequence_length = 512
mixture.phases = [
    {name = "main", token_budget = 9000},
    {name = "anneal", groups = [{name = "zh", languages = ["zh"], epochs = 2}]},
]
"""


def held_and_weighted(pipeline, crawl):
    pipeline.recipe(WEIGHTED).add(crawl).add_rows("again", [ENGLISH[0], CHINESE[0]], kind="wiki")
    assert pipeline.add_rows("trap", [ENGLISH[1]] * 9).run() and list(pipeline.plan.held) == ["trap"]
    return pipeline


def in_phases(pipeline, crawl):
    assert pipeline.recipe(PHASES).add(crawl).run() == []
    return pipeline


def not_packed(pipeline, crawl):
    pipeline.add(crawl).run(until="cross_crawl_deduplicated")
    return pipeline


def half_built(pipeline, crawl):
    pipeline.add(crawl).run(until="rule_filtered")
    return pipeline.add_rows("arriving", ENGLISH[:2])


def of_format_1(pipeline, crawl):
    return format_1_pipeline(pipeline.folder / "old")


@pytest.fixture(scope="module", params=[held_and_weighted, in_phases, not_packed, half_built, of_format_1])
def site(request, tmp_path_factory, demo_crawl):
    site = Site(request.param(Pipeline(tmp_path_factory.mktemp("report")), demo_crawl))
    site.name = request.param.__name__
    return site


def rows_of(page, label):
    """By their headings, of a table and of any rest that is folded away."""
    tables = page.css(f'[aria-label="{label}"] table, [aria-label="{label}, the rest"] table')
    headings = [each.text() for each in tables[0].css_first("thead tr").iter()] if tables else []
    cells = ([" ".join(each.text().split()) for each in row.iter()] for one in tables for row in one.css("tbody tr"))
    numbers = ([int(each.replace(",", "")) if re.fullmatch(r"[\d,]+", each) else each for each in row] for row in cells)
    return [dict(zip(headings, row, strict=True)) for row in numbers]


def total(page, label, heading):
    return sum(row[heading] for row in rows_of(page, label))


def test_every_figure_is_the_count_of_the_documents_that_it_leads_to(site, monkeypatch):
    monkeypatch.setattr(browse, "PAGE", 0)  # Their texts are of no concern here.
    report = site("./")
    links = report.css("a[data-figure]")
    if site.name != "held_and_weighted":
        links = [each for each in links if "score=" not in each.attributes["href"]]
    lists = {address: site(address) for address in {each.attributes["href"] for each in links}}
    shown = [(each.attributes["href"], each.attributes["data-figure"], each.text()) for each in links]
    assert shown == [(address, of, text_of(lists[address], f"#{of}")) for address, of, _ in shown] and len(shown) > 15
    for label in ("Funnel", "Reasons", "Languages", "Topics", "Duplicates dropped", "Cluster sizes", "Edits"):
        cells = report.css(f'[aria-label="{label}"] td.number')
        assert [each.text() for each in cells if re.fullmatch(r"[1-9][\d,]*", each.text()) and not each.css("a")] == []


def test_the_figures_add_up_and_are_those_of_the_status(site):
    report, status = site("./"), status_of(site.pipeline.corpus.view())
    funnel = rows_of(report, "Funnel")
    assert [(row["In"], row["Kept"]) for row in funnel if row["In"]] == [
        (stage.rows_in, stage.kept) for stage in status.stages if stage.rows_in
    ]
    assert [row["In"] + row.get("Pending", 0) for row in funnel] == [
        status.records,
        *(row["Kept"] for row in funnel[:-1]),
    ]
    assert funnel[-1]["Kept"] == status.documents == total(report, "Crawls", "Kept")
    assert status.records == status.dropped + status.pending + status.documents == total(report, "Crawls", "Records")
    assert total(report, "Reasons", "Records") == total(report, "Funnel", "Dropped") == status.dropped
    assert total(report, "Languages", "Kept") == status.documents
    assert bool(status.pending) == (site.name in ("held_and_weighted", "half_built"))
    if site.name not in ("half_built", "of_format_1"):
        assert total(report, "Topics", "Documents") == total(report, "Formats", "Documents") == status.documents > 0
    if site.name in ("not_packed", "half_built"):
        assert "not packed yet" in text_of(report, ".tiles") and not report.css("#tokens")
        return
    tokens = {row["Total"]: row["Tokens"] for row in rows_of(report, "Token totals")}
    assert tokens["Kept documents"] + tokens["+ Repeats"] == tokens["= Packed"] == sum(status.tokens.values())
    assert tokens["= Packed"] == tokens["train"] + tokens.get("valid", 0) + tokens.get("test", 0)
    assert total(report, "Mixture", "Packed") == tokens["train"] == sum(group.tokens for group in status.mixture)
    assert (tokens["+ Repeats"] > 0) == (site.name != "of_format_1")


def test_it_says_what_is_held_or_unread_and_the_stored_file_is_the_same(site):
    report, status = site("./"), status_of(site.pipeline.corpus.view())
    notes = text_of(report, ".note")
    assert ("trap is held" in notes and "Gate duplicate_rate" in notes) == (site.name == "held_and_weighted")
    assert ("files of arriving have not been read" in notes) == (site.name == "half_built")
    if status.is_current:
        stored = LexborHTMLParser(Path(status.report.removeprefix("file://")).read_text())
        same = ".note, .tiles, section:not(#versions, #crawls), #crawls > div"
        assert text_of(stored, same) == text_of(report, same) and not stored.css("script, a:not([href^='#'])")


def test_the_other_pages_answer_in_every_state_and_write_nothing(site):
    before = files_under(site.pipeline.home.folder)
    assert "Its way" in text_of(site(site("documents").css_first("#found a").attributes["href"]))
    assert site("threshold", key="rules.min_words", value=300).css("#lines") and site("takedown", targets="a.example")
    assert files_under(site.pipeline.home.folder) == before


def test_an_empty_home_says_how_to_begin(pipeline):
    site = Site(pipeline)
    for path in ("./", "documents?words=tea", "threshold?value=0.5", "takedown?targets=a.example"):
        assert "holds no crawl yet" in text_of(site(path))
    assert "nothing to compare" in text_of(site("diff", 400))


def test_versions_have_their_reports_and_their_difference(pipeline):
    site = Site(pipeline.recipe(UNFILTERED).add_rows("web", ENGLISH[:4]))
    pipeline.run()
    first = text_of(site("./"), "#funnel")
    pipeline.recipe(f'urls.block = ["web-0.example"]\n{UNFILTERED}').add_rows("more", ENGLISH[4:6])
    assert "from an earlier run" in text_of(site("./"), ".note")
    pipeline.run()
    new, old = (site(each.attributes["href"]) for each in site("./").css("#versions tbody a"))
    assert text_of(old, "#funnel") == first != text_of(new, "#funnel")
    assert new.css("[data-figure]") and not old.css("[data-figure], .snippet")
    difference = site("diff")
    assert text_of(difference, ".tiles dd") == "2 1 3" and rows_of(difference, "Fates")[0]["Fate"] == "url_blocked"
    for path in pipeline.home.folder.glob("store/reports/*/*/report.json"):
        path.unlink()
    new, old = (site(each.attributes["href"]) for each in site("./").css("#versions tbody a"))
    assert new.css("#funnel") and "no full report" in text_of(old) and old.css("#tokens")


def test_a_home_too_large_to_count_says_what_is_estimated_and_still_lists_all(pipeline, monkeypatch):
    pipeline.recipe(UNFILTERED)
    for number in range(4):
        pipeline.add_rows(f"web{'abcd'[number]}", ENGLISH[2 * number : 2 * number + 2])
    pipeline.run(until="cross_crawl_deduplicated")
    for module in (records, browse):
        monkeypatch.setattr(module, "MOST_CHUNKS", 2)
    monkeypatch.setattr(records.Records.batches, "__defaults__", (1, None))
    site = Site(pipeline)
    assert "sample of 50.0%" in text_of(report := site("./")) and "≈" in text_of(report, "#topics")
    first = site("documents")
    second = site(first.css_first("[rel=next]").attributes["href"])
    assert number_in(first, "#at-least") == 4 and len(second.css("#found li")) == 4 and not second.css("[rel=next]")
