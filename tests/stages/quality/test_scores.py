"""The embedded models, on texts that they were not trained on."""

import random
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.quality import ContentScorer
from datapipe_assets.stages.quality.sample import EXCERPT_BYTES, Sample
from tests.samples import CHINESE, ENGLISH, gibberish
from tests.stages.quality import texts

TEXTS = files("datapipe_assets.demo") / "texts"
ARTICLES = ENGLISH + CHINESE


def score(*texts):
    return Scoring(Recipe()).score(pl.Series(texts))


def demo_text(name):
    return (TEXTS / f"{name}.txt").read_text(encoding="utf-8")


def test_articles_pass_in_both_languages():
    scores = score(*ARTICLES)
    assert set(scores["language"]) == {"en", "zh"}
    assert scores["quality"].min() > 0.5
    assert scores["adult"].max() < 0.1


@pytest.mark.parametrize("language", ["en", "zh"])
def test_keyword_stuffing_is_spam(language):
    (scores,) = score(demo_text(f"planted/{language}/keyword-spam")).to_dicts()
    assert scores["spam"] > 0.8
    assert scores["quality"] < 0.25


def test_word_salad_and_gibberish_score_below_the_threshold():
    english, chinese = ARTICLES[0].split(), list(ARTICLES[-1])
    for words in (english, chinese):
        random.Random(0).shuffle(words)
    assert score(" ".join(english), "".join(chinese), gibberish(0), gibberish(0, "zh"))["quality"].max() < 0.5


@pytest.mark.parametrize("name", texts.JUNK)
def test_junk_scores_below_the_threshold(name):
    assert score(texts.JUNK[name])["quality"].item() < 0.5


@pytest.mark.parametrize("name", texts.WANTED)
def test_what_is_no_article_can_be_worth_keeping(name):
    (scores,) = score(texts.WANTED[name]).to_dicts()
    assert min(scores["quality"], scores["substance"]) > 0.5 > scores["adult"]


def test_an_advertisement_for_sex_is_adult():
    assert score(*texts.ADULT)["adult"].min() > 0.5


def test_topics_and_formats():
    topics = {"en/sourdough": "food_dining", "en/compound-interest": "finance_business", "zh/vaccines": "health"}
    topics |= {"en/binary-search": "software_development", "zh/tea": "food_dining"}
    assert score(*map(demo_text, topics))["topic"].to_list() == list(topics.values())
    found = score(demo_text("en/bicycle-puncture"), demo_text("en/library-reopens"), texts.WANTED["API page"])["format"]
    assert found.to_list() == ["tutorial", "news_article", "documentation"]


def test_a_score_does_not_depend_on_the_batch():
    mixed = [*ARTICLES[::5], "", ENGLISH[0] * 9, *texts.JUNK.values()]
    assert score(*mixed).equals(pl.concat(score(text) for text in mixed))


@given(st.lists(st.tuples(st.text("ab 好。é\n.#`|😀", max_size=30), st.integers(1, 400)), max_size=4))
def test_an_excerpt_is_bounded_and_cuts_no_character(repeats):
    excerpts = Sample(pl.Series([text * times for text, times in repeats], dtype=pl.String)).texts
    assert len(excerpts) == len(repeats)
    assert all(len(excerpt.encode()) <= EXCERPT_BYTES + 11 for excerpt in excerpts)


def test_a_model_whose_arrays_do_not_fit_is_refused(tmp_path):
    model = ContentScorer().load("embedded:content.npz")
    model._replace(term_weights=np.zeros((3, 4), np.int8)).save(tmp_path / "odd.npz")
    with pytest.raises(ResourceError, match=r"odd\.npz holds arrays"):
        ContentScorer().load(str(tmp_path / "odd.npz"))
