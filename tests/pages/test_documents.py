import polars as pl
import pytest

from datapipe_assets.insight import browse
from datapipe_assets.insight.explain import explain
from tests.pages.site import Site, number_in, text_of
from tests.samples import CHINESE, ENGLISH, UNFILTERED


@pytest.fixture(scope="module")
def table(demo):
    return demo.pipeline.documents()


def every_page(site, **parameters):
    pages = [site("documents", **parameters)]
    while link := pages[-1].css_first("[rel=next]"):
        pages.append(site(link.attributes["href"]))
    return pages


def addresses(pages):
    return [link.text() for page in pages for link in page.css("#found a")]


def test_filters_give_the_rows_of_the_table_of_documents_each_once(demo, table):
    topic = table["topic"].drop_nulls()[0]
    cases = [
        ({}, pl.lit(True)),
        (
            {"fate": "kept", "language": "zh", "crawl": "pages"},
            (pl.col("fate") == "kept") & (pl.col("language") == "zh"),
        ),
        ({"fate": "dropped"}, pl.col("fate") != "kept"),
        ({"topic": topic}, pl.col("topic") == topic),
        ({"score": "quality", "min": 0.5, "below": 0.9}, pl.col("quality").is_between(0.5, 0.9, "left")),
        ({"stage": "deduplicated", "url": "", "min": ""}, pl.col("cluster_size").is_not_null()),
    ]
    for parameters, condition in cases:
        pages, wanted = every_page(demo, **parameters), table.filter(condition).select(pl.coalesce("url", "id"))
        assert (
            addresses(pages) == wanted.to_series().to_list() and number_in(pages[-1], "#documents") == len(wanted) > 0
        )


def test_a_url_a_domain_a_file_or_an_id_finds_its_documents(pipeline):
    urls = ["https://www.tea.example/Green/", "http://shop.tea.example/a?b=1", "https://notea.example/tea.example/x"]
    urls += ["https://xn--fiq228c.example/%E8%8C%B6", "books/tea.txt"]
    rows = [{"url": url, "id": f"row {n}", "text": ENGLISH[n]} for n, url in enumerate(urls)]
    site = Site(pipeline.recipe(UNFILTERED).add_rows("web", rows))
    pipeline.run(until="extracted")
    found = {"TEA.example": [0, 1], "http://tea.example/green#top": [0], "?b=1": [1], "中文.example": [3], "/茶": [3]}
    found |= {"tea.txt": [4], "row 2": [2], pipeline.ledger()["id"][1]: [1], "coffee.example": [], "(": []}
    assert {name: [urls.index(each) for each in site.listed(url=name)] for name in found} == found


@pytest.mark.parametrize("words", ["YEAST", "water the", '"of the" light', "茶", "nowhere-at-all", "a.(b"])
def test_words_are_found_however_often_the_search_has_to_pause(demo, table, monkeypatch, words):
    whole = addresses(every_page(demo, words=words, fate="kept"))
    terms = [each.strip('"') for each in ([words[:8], words[9:]] if '"' in words else words.lower().split())]
    holds_all = (pl.col("text").str.to_lowercase().str.contains(each, literal=True) for each in terms)
    assert whole == table.filter(holds_all)["url"].to_list()
    monkeypatch.setattr(browse, "SEARCH_SECONDS", -1)
    monkeypatch.setattr(browse, "_STEPS_ALWAYS_TAKEN", 0)
    *paused, last = pages = every_page(demo, words=words, fate="kept")
    assert addresses(pages) == whole and number_in(last, "#documents") == len(whole)
    assert paused and all(text_of(each, "#count").startswith(("At least", "None so far")) for each in paused)
    assert all(each.css("mark") for page in pages for each in page.css("#found li"))


def test_a_document_shows_its_fate_its_failed_signal_and_its_origin(demo, table):
    def page_of(**conditions):
        row = table.filter(**conditions).row(0, named=True)
        return row, demo("document", id=row["id"])

    row, page = page_of(fate="too_short", stage="rule_filtered", language="en")
    assert text_of(page, "#fate").endswith(f"“characters” is {row['characters']:.0f}, below the bound of 140.")
    assert text_of(page, "#failed tbody tr").startswith("characters fails")
    assert row["file"] in text_of(page, "#origin") and str(row["offset"]) in text_of(page, "#origin dd").split()
    copy, page = page_of(fate="near_duplicate")
    survivor = demo(page.css_first(".note a").attributes["href"])
    assert copy["url"] in text_of(survivor, "#duplicates") and "Kept, and packed once" in text_of(survivor, "#fate")
    assert ".bin" in text_of(survivor, "#tokens")
    for fate in table["fate"].unique():
        assert fate == "kept" or ": " in text_of(page_of(fate=fate)[1], "#fate"), fate


def test_the_marked_text_is_the_exported_one(demo, table):
    for id, text in table.filter(pl.col("redacted_email") + pl.col("redacted_phone") > 0)["id", "text"].rows():
        marked = demo("document", id=id).css_first("#marked")
        assert marked.css("ins") and marked.text() == text


def test_explain_counts_wanted_languages_together_and_spares_what_is_mostly_code(pipeline):
    code = "\n".join(f"total_{n} = weights[{n}] * {n * 7}.5 + offset" for n in range(30))
    rows = [f"{ENGLISH[2][:700]}\n\n{CHINESE[0][:330]}", f"See this code.\n\n```python\n{code}\n```"]
    pipeline.recipe("language.thresholds = {en = 0.9, zh = 0.9}").add_rows("web", rows).run(until="rule_filtered")
    for number in range(2):
        (found,) = explain(pipeline.plan, f"https://web-{number}.example/")
        signals = [signal for step in found.steps for signal in step.signals]
        assert found.stage == "quality_scored" and not any(each.fails for each in signals)
        assert any(each.doubts for each in signals) == ("doubt" in found.values)


def test_a_doubt_is_told_from_a_failure_and_two_wanted_languages_count_together(pipeline):
    rows = [ENGLISH[0][:190] + ".", f"{ENGLISH[2][:700]}\n\n{CHINESE[0][:330]}"]
    site = Site(
        pipeline.recipe("quality.vouch_threshold = 1\nlanguage.thresholds = {en = 0.9, zh = 0.9}").add_rows("web", rows)
    )
    pipeline.run(until="quality_scored")
    doubted, bilingual = (site.document(f"web-{n}.example") for n in range(2))
    assert text_of(doubted, "#fate").endswith(
        "below the advisory bound of 200, and the quality model did not vouch for it."
    )
    assert text_of(doubted, "#failed .fails").startswith("vouching")
    assert "characters doubt" in text_of(doubted, "#failed .doubts")
    assert pipeline.table("language_tagged")["language_score"][1] < 0.9
    assert "wanted_languages_score" in text_of(bilingual) and "language" not in text_of(bilingual, ".fails")
