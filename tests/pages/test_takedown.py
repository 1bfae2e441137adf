from selectolax.lexbor import LexborHTMLParser

from datapipe_assets.maintenance.takedown import find_documents, resolve_requests
from tests.pages.site import Site, format_1_pipeline, number_in, text_of
from tests.samples import ENGLISH, UNFILTERED

WORDS = " ".join(ENGLISH[0].split()[20:26])


def test_a_takedown_is_foreseen_requested_followed_and_recorded(pipeline):
    rows = [{"url": "https://blog.gone.example/a", "text": ENGLISH[0]}, ENGLISH[0] + " More.", *ENGLISH[1:4]]
    site = Site(pipeline.recipe(UNFILTERED).add_rows("web", rows).add_rows("other", [ENGLISH[0]]))
    pipeline.run()
    foreseen, first = site("takedown", targets="\ufeffGone.example\r\n\r\n"), pipeline.dataset
    assert (number_in(foreseen, "#named"), number_in(foreseen, "#copies")) == (1, 2)
    assert {each.text() for each in foreseen.css("tbody a")} == {
        each.url for each in find_documents(pipeline.plan, ["gone.example"])
    }
    assert f"{first.rpartition('/')[2]}: 1 document" in text_of(foreseen) and len(site.listed(words=f'"{WORDS}"')) == 3

    form = {"targets": foreseen.css_first("[name=targets]").attributes["value"], "confirmed": "yes"}
    answer = site.client.post("/takedown", data=form | {"remove_versions": "true"})
    record = f"takedown?{answer.url.query.decode()}"
    assert "Nothing is removed yet" in text_of(LexborHTMLParser(answer.text)) and pipeline.dataset == first
    assert "requested, and not applied" in text_of(site.document("gone.example"))
    resolve_requests(pipeline.plan)
    assert text_of(site(record), ".steps .badge") == "done done not yet not yet" and not site.listed(words=WORDS)
    assert "under way" in text_of(site("takedown"))

    assert pipeline.run() == []
    done = site(record)
    assert "3 records in the home were taken down" in text_of(done) and not done.css("[data-unfinished]")
    assert "Deleted versions" in text_of(done) and len(site("./").css("#versions tbody tr")) == 1
    pages = [site(link.attributes["href"]) for link in done.css("#record tbody a")]
    assert len(pages) == 3 and all("deleted by a takedown" in text_of(each) for each in pages)
    assert not any(WORDS in text_of(each) for each in [*pages, site("./"), site("documents")])


def test_an_address_with_line_breaks_or_overrides_is_one_target_from_its_page_to_the_request(pipeline):
    site = Site(pipeline.add_rows("web", [{"url": "https://a.example/x\u202ey\nb.example", "text": ENGLISH[0]}]))
    pipeline.run(until="extracted")
    foreseen = site(site.document("a.example").css_first("#origin .actions a").attributes["href"])
    (target,) = foreseen.css_first("[name=targets]").attributes["value"].splitlines()
    assert number_in(foreseen, "#named") == len(find_documents(pipeline.plan, [target])) == 1


def test_a_takedown_of_the_first_release_is_listed(tmp_path):
    site = Site(format_1_pipeline(tmp_path))
    record = site(site("takedown").css_first("tbody a").attributes["href"])
    assert "An earlier release applied" in text_of(record) and record.css("#record tbody a")
