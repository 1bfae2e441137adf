import polars as pl
import pytest

from datapipe_assets.assets import quality_scored
from datapipe_assets.insight.explain import explain
from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.loading import PRESETS
from datapipe_assets.recipe.recipe import Recipe
from tests.samples import CHINESE, ENGLISH
from tests.stages.quality.texts import ADULT, JUNK, WANTED

LABELS = ["topic", "format"]


def scored(pipeline):
    assert pipeline.run("quality_scored") == []
    return pipeline.table("quality_scored").sort("url")


def test_junk_and_adult_pages_have_their_fates_and_explain_shows_the_bounds(pipeline):
    table = scored(pipeline.add_rows("web", [WANTED["chatter"], ADULT[0], JUNK["notice in full sentences"]]))
    assert table["fate"].to_list() == ["kept", "adult", "low_quality"]
    (explanation,) = explain(pipeline.plan, "https://web-1.example/")
    (adult,) = (signal for signal in explanation.steps[-1].signals if signal.name == "adult")
    assert (adult.highest, adult.fails) == (0.5, True)


@pytest.mark.parametrize(
    ("recipe", "is_kept"), [("", True), ("quality.vouch_threshold = 1", False), ("quality.enabled = false", False)]
)
def test_a_doubt_drops_a_text_only_if_no_model_vouches_for_it(pipeline, recipe, is_kept):
    table = scored(pipeline.recipe(recipe).add_rows("web", [WANTED["API page"]]))
    (doubt,) = pipeline.table("rule_filtered")["doubt"]
    assert doubt is not None
    assert table["fate"].item() == ("kept" if is_kept else doubt)


def test_other_languages_are_scored_and_their_junk_goes(pipeline):
    pipeline.recipe('language.thresholds = {"*" = 0.5}\nrules.enabled = false')
    table = scored(pipeline.add_rows("web", [WANTED["Spanish news"], JUNK["German cookie notice"]]))
    assert table["fate"].to_list() == ["kept", "low_quality"]


def test_the_fineweb_preset_drops_nothing_by_a_model(pipeline):
    table = scored(pipeline.add_rows("web", [JUNK["notice in full sentences"]]))
    assert table["fate"].to_list() == ["low_quality"]
    assert scored(pipeline.recipe(PRESETS["fineweb"].read_text()))["fate"].to_list() == ["kept"]


@pytest.mark.parametrize(("kind", "recipe"), [("books", ""), ("web", "quality.enabled = false"), ("code", "")])
def test_every_kind_but_code_has_a_topic_and_a_format(pipeline, kind, recipe):
    table = scored(pipeline.recipe(recipe).add_rows("shelf", [ENGLISH[0], CHINESE[0]], kind=kind))
    assert table.select(LABELS).count().row(0) == ((0, 0) if kind == "code" else (2, 2))
    assert table["quality"].count() == (2 if kind == "books" else 0)


def test_score_gives_a_text_what_a_run_gives_it(pipeline):
    untidy = ENGLISH[0].replace(" the ", "\u00a0\u200bthe  ") + "\r\n\r\nWe use cookies to improve your experience."
    texts = [untidy, CHINESE[0], WANTED["API page"]]
    table = scored(pipeline.add_rows("web", texts))
    assert pipeline.table("rule_filtered")["removed_lines"].list.len().sum() == 1
    scores = Scoring(Recipe()).score(pl.Series(texts))
    names = [name for name in scores.columns if name in table.columns]
    assert {"quality", "perplexity", "substance", *LABELS} <= set(names)
    assert scores.select(names).equals(table.select(names))


@pytest.mark.parametrize(
    "recipe",
    ["threshold = 0.9", "weights.classifier = 9", "max_adult = 0", "min_classifier.en = 1", "max_perplexity.en = 9"],
)
def test_new_bounds_and_weights_score_nothing_again(pipeline, monkeypatch, recipe):
    assert set(scored(pipeline.add_rows("web", [ENGLISH[7], CHINESE[5]]))["fate"]) == {"kept"}
    monkeypatch.setattr(quality_scored, "score_quality", None)
    assert set(scored(pipeline.recipe(f"quality.{recipe}"))["fate"]) != {"kept"}


@pytest.mark.parametrize("shards", [1, 3])
def test_the_top_share_is_of_the_whole_crawl(new_pipeline, shards):
    pipeline = new_pipeline(shards=shards).recipe("quality.top_share = 0.25")
    assert pipeline.add_rows("web", ENGLISH, files=5).run("scrubbed") == []
    best = pipeline.table("quality_scored").top_k(len(ENGLISH) // 4, by="quality")["url"]
    assert {url for url, fate in pipeline.fates("scrubbed").items() if fate != "below_top_share"} == set(best)


def test_the_gate_can_fail_and_names_its_key(pipeline):
    pipeline.add_rows("web", ENGLISH).recipe("gates.min_documents = 5\nquality.threshold = 0.999")
    assert "gates.min_quality_retention" in " ".join(pipeline.run("scrubbed"))
