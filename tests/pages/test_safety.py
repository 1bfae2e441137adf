"""Crawled text stays text and is redacted, and the pages serve nobody but their own user."""

import json

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight import edits
from tests.pages.site import MARKUP, Site, text_of

SECRETS = ["ada.byron", "hollowmill", "746-2958", "4157462958"]
TAKEDOWN = {"targets": "a.example", "confirmed": "yes"}


def test_markup_stays_text_and_details_are_redacted_on_every_page(hostile):
    paths = ["./", "documents", "documents?words=the", "threshold?key=toxicity.threshold&value=0", "takedown"]
    paths += [f"takedown?targets=https://a.example/{MARKUP}%0Asite.example", f"documents?crawl={MARKUP}"]
    paths += [link.attributes["href"] for link in hostile("documents").css("#found a")]
    responses = [hostile.client.get(f"/{path}") for path in paths]
    stored = next(hostile.pipeline.home.folder.rglob("report.html")).read_text()
    for html in [stored, *(each.text for each in responses)]:
        assert not any(each in html for each in [*SECRETS, "<img", "<script>", "<i>web", "<b>⟨", "\u202e", "\x1b"])
        assert 'href="javascript' not in html and 'href="http' not in html
    assert all("default-src 'none'" in each.headers["content-security-policy"] for each in responses)
    page = hostile.document("a.example")
    assert text_of(page, "#marked").startswith(MARKUP) and "https://<b>⟨U+202E⟩.example" in responses[1].text.replace(
        "&lt;b&gt;", "<b>"
    )
    assert f"ValueError: {MARKUP} Write to our office at [EMAIL]" in text_of(hostile("./"), ".note")


def test_what_the_recipe_lets_through_or_a_stage_removed_is_masked(hostile):
    assert text_of(hostile.document("site.example/0"), "#marked del .masked") == "[EMAIL]"
    assert text_of(hostile.document("call.example"), "#marked ins") == "[PHONE]"
    assert json.loads(hostile.pipeline.documents()["contact"].drop_nulls()[0]) == {"phone": "[PHONE]", "n": "x"}


@pytest.mark.parametrize("field", ["words", "url"])
def test_a_search_confirms_no_detail(hostile, field):
    def answer(text):
        return text_of(hostile("documents", **{field: text}), "#count, #found")

    assert answer("ada.byron@hollowmill.org") == answer("nobody.else@elsewhere.org")
    assert "cannot be searched for" in answer("(415) 746-2958")
    assert {answer(part) for part in ("ada.byron", "hollowmill", "2958")} == {answer("not-there")}
    if field == "url":
        assert (
            len(
                {answer(f"https://<b>\u202e.example/?email={name}%40hollowmill.org") for name in ("ada.byron", "bo.li")}
            )
            == 1
        )
    else:
        assert answer("email") == answer("not-there") and len(hostile.listed(words="[PHONE]")) == 1


def test_a_long_text_comes_in_parts(hostile, monkeypatch):
    pages = [hostile.document("long.example")]
    while link := pages[-1].css_first("[rel=next]"):
        pages.append(hostile(link.attributes["href"].partition("#")[0]))
    text = "".join(page.css_first("#marked").text() for page in pages)
    assert len(pages) == 3 and text == hostile.pipeline.texts()["https://long.example/"]
    monkeypatch.setattr(edits, "LONGEST_MARKED", 100)
    page = hostile.document("call.example")
    assert "too long" in text_of(page, "#text") and text_of(page, "#marked") == "Call us on [PHONE] today."


BAD = [
    *("./?version=none", "./?version=../..", "diff?old=x&new=y", "document", "document?id=7"),
    *("documents?crawl=none", "documents?stage=tokenizer", "documents?fate=%00", "documents?colour=red"),
    *("documents?score=url", "documents?min=1", "documents?score=words&min=nan", "documents?score=words&below=1e999"),
    *("documents?start=x", "documents?found=-1", "documents?fate=kept&fate=dropped", f"documents?words={'x' * 201}"),
    *("documents?edit=x", "documents?stage=extracted&edit=x", "threshold?stage=none", "threshold?key=dedup.mode"),
    *("threshold?value=7", "threshold?value=x", "threshold?key=toxicity.max_listed_words&value=0.5"),
    *("takedown?targets=word", "takedown?targets=ann@a.example", "takedown?targets=a.example b.example"),
    *("takedown?record=../../home", "takedown?targets=https://a.example/ https://b.example/"),
]  # fmt: skip
ODD = [
    *("documents?words=%22", "documents?words=%00%ff%ed%a0%80", "documents?url=%5B%00&language=%5C&group=%27"),
    *("documents?start=zz/zz/999999999", "documents?score=copies&min=-1e300", "documents?url=https://"),
    *("threshold?key=rules.min_words&value=-1e300", "threshold?stage=tokenized", "takedown?targets=中文.example"),
    "documents?url=%23",
]  # fmt: skip


def test_bad_parameters_get_a_clear_refusal(demo):
    assert [path for path in BAD if not text_of(demo(path, 400), "[role=alert]")] == []
    assert all(demo(path) for path in ODD)
    assert demo("document", 404, id="0" * 32) and demo("takedown", 404, record="none")
    assert demo("no/such/page", 404).css_first("nav a").attributes["href"] == "../.././"


def test_a_broken_recipe_or_table_is_named(pipeline):
    site = Site(pipeline.recipe("quality.treshold = 1"))
    assert "treshold" in text_of(site("./", 503))
    pipeline.recipe("").add_rows("web", ["Some words."]).run(until="extracted")
    (table,) = pipeline.home.folder.glob("store/data/*/extracted/*/*.parquet")
    table.write_bytes(b"Rotten, and longer than a footer.")
    assert f"{table.name} is missing or damaged" in text_of(site("documents", 503))
    assert not table.exists()  # So that the next run makes it again.
    assert table.name in text_of(site("documents", 503))


def test_only_its_own_hosts_are_answered(pipeline):
    site = Site(pipeline, "https://data.example/corpus/", ["pages.internal:8000", "0.0.0.0"])
    own = ["localhost:9", "127.0.0.1", "[::1]:3001", "DATA.example", "pages.internal"]
    foreign = ["evil.example", "localhost.evil.example", "evil.example@localhost", "localhost/x", "0.0.0.0", "[", ""]
    codes = [site.client.get("/takedown", headers={"Host": host}).status_code for host in own + foreign]
    assert codes == [200] * len(own) + [400] * len(foreign)
    with pytest.raises(DatapipeError, match="DATAPIPE_PAGES_URL"):
        Site(pipeline, "data.example")


def test_only_its_own_forms_are_taken(pipeline):
    site = Site(pipeline, "https://data.example/corpus", ["127.0.0.1"])

    def post(headers, form=TAKEDOWN):
        return site.client.post("/takedown", data=form, headers=headers, follow_redirects=False).status_code

    foreign = [
        {"Origin": each} for each in ("https://evil.example", "null", "http://127.0.0.1:3000", "http://127.0.0.1")
    ]
    foreign += [{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Referer": "https://evil.example/"}]
    assert {post(each) for each in foreign} == {403}
    assert [post({}, each) for each in ({"targets": "a.example"}, {"targets": "x" * 300_000})] == [400, 413]
    assert not pipeline.corpus.store.list("takedown_requests")
    assert {post({"Origin": each}) for each in ("http://127.0.0.1:3001", "https://data.example")} == {303}
    assert len(pipeline.corpus.store.list("takedown_requests")) == 1


def test_a_prefix_works_whether_or_not_the_proxy_takes_it_off(demo):
    site = Site(demo.pipeline, "https://data.example/team/corpus/")
    assert site("team/corpus/documents").html == site("documents").html
    assert site.client.get("/team/corpus").url.path == "/team/corpus/"
    addresses = [each.attributes.get("href") or each.attributes["src"] for each in site("./").css("[href], [src]")]
    assert not [each for each in addresses if each.startswith(("/", "http"))]
