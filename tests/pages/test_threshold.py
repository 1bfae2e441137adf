import tomllib

import pytest

from datapipe_assets.insight.preview import preview
from datapipe_assets.insight.signals import bounds_of
from datapipe_assets.recipe.loading import load_recipe
from tests.pages.site import Site, number_in, text_of
from tests.samples import CHINESE, ENGLISH, UNFILTERED

STEP = """
import polars as pl
from datapipe_assets import step

def too_few(signals, least: int = 0):
    return signals.select(drop=pl.col("commas") < least)

@step(decide=too_few)
def counted(documents):
    return documents.select(stops=pl.col("text").str.count_matches("[.]"), commas=pl.col("text").str.count_matches(","))
"""
APART = "gates.enabled = false\ndedup.enabled = false\n"


def kept_tokens(pipeline):
    return dict(pipeline.documents().filter(fate="kept")["url", "token_count"].rows())


def test_what_would_go_is_what_goes_under_the_copied_lines(pipeline):
    pipeline.recipe(APART).add_rows("web", [*ENGLISH[:8], *CHINESE[:2]]).run(until="tokenized")
    pipeline.run(until="cross_crawl_deduplicated")
    site, before, table = Site(pipeline), kept_tokens(pipeline), pipeline.documents().filter(language="en")
    trials = {"quality.threshold": table["quality"].median(), "rules.languages.en.min_words": table["words"].median()}
    pages = [site("threshold", key=key, value=value) for key, value in {**trials, "language.thresholds.zh": 1}.items()]
    for page in pages:
        pipeline.recipe(APART + page.css_first("#lines").text()).run(until="quality_scored")
        gone = before.keys() - {url for url, fate in pipeline.fates("quality_scored").items() if fate == "kept"}
        assert number_in(page, "#lost") == len(gone) > 0
        assert number_in(page, "#tokens-lost") == sum(before[url] for url in gone)
        assert set() < {link.text() for link in page.css("#effect li a")} <= gone


def test_a_looser_rule_brings_back_what_it_doubted_with_estimated_tokens(pipeline):
    recipe = f"{APART}quality = {{vouch_threshold = 1, threshold = 0}}\n"
    site = Site(
        pipeline.recipe(recipe).add_rows("web", [f"{ENGLISH[0]} The marks © © © © © © stand here.", *ENGLISH[2:6]])
    )
    pipeline.run()
    doubted, kept = pipeline.documents().row(0, named=True), pipeline.documents().filter(fate="kept")
    page = site("threshold", key="rules.max_copyright_signs", value=9)
    _, estimate, word = text_of(page, "#tokens-gained").split()
    assert (number_in(page, "#gained"), word) == (1, "estimated")
    assert f"{doubted['doubt']} becomes kept" in text_of(page, "#effect")
    tokens_per_character = kept["token_count"].sum() / kept["characters"].sum()
    assert int(estimate) == pytest.approx(doubted["characters"] * tokens_per_character, abs=1)
    pipeline.recipe(recipe + page.css_first("#lines").text()).run(until="quality_scored")
    assert pipeline.fates("quality_scored")[doubted["url"]] == "kept"


def test_while_a_crawl_is_arriving_what_is_not_known_is_said(pipeline, tmp_path):
    site = Site(pipeline.add_rows("web", ENGLISH[:4]))
    pipeline.run(until="cross_crawl_deduplicated")
    pipeline.add_rows("later", ENGLISH[4:6])
    page = site("threshold", value=1)
    assert number_in(page, "#lost") == 4 and "so far" in text_of(page, "#summary dt")
    assert "later have not been read" in text_of(page, ".note") and "not known yet" in text_of(page, "#summary")
    (tmp_path / "new.toml").write_text("quality.threshold = 1")
    (change,) = preview(pipeline.plan, pipeline.corpus.under(load_recipe(tmp_path / "new.toml")).plan()).changes
    assert (change.lost, change.lost_from_dataset) == (4, None)


def test_a_users_step_has_its_threshold_too(pipeline, tmp_path):
    (pipeline.home.folder / "mine.py").write_text(STEP)
    site = Site(pipeline.recipe(f'{UNFILTERED}[[steps]]\nuse = "mine.py:counted"').add_rows("web", ENGLISH[:8]))
    pipeline.run(until="cross_crawl_deduplicated")
    commas = pipeline.documents()["commas"]
    page = site("threshold", stage="counted", value=(least := commas.sort()[4]))
    assert number_in(page, "#lost") == (commas < least).sum() > 0 and "“commas” of 8" in text_of(page, ".legend")
    lines = page.css_first("#lines").text()
    assert tomllib.loads(lines) == {"steps": [{"use": "mine.py:counted", "least": least}]}
    (new := pipeline.home.folder / "new.toml").write_text(UNFILTERED + lines)
    (change,) = preview(pipeline.plan, pipeline.corpus.under(load_recipe(new)).plan()).changes
    assert (change.stage, change.lost) == ("counted", number_in(page, "#lost"))


def test_every_bound_has_a_threshold_and_the_value_in_force_changes_nothing(demo):
    snapshot = demo.client.app.state.snapshots.current()
    offered = {(each.step, each.signal) for each in snapshot.thresholds}
    for stage in snapshot.plan.pipeline.document_stages:
        stored = snapshot.records.journeys(snapshot.records.chunks, snapshot.records.signals_of(stage)).collect()
        bounded = {key[4:] for key in bounds_of(snapshot.plan, stage, "web", "en")}
        assert {(stage, name) for name in bounded if stored[name].count()} <= offered
    for each in snapshot.thresholds:
        if each.value is not None and not each.rule:
            page = demo("threshold", key=each.name, value=each.value)
            assert text_of(page, "#lost, #gained") in ("0 0", "")
