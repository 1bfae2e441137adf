import random
from importlib.resources import files

import polars as pl
import pytest
from pydantic import ValidationError

from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.quality import Quality
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.stages.quality.decision import find_cutoffs, is_below_cutoff, with_verdict

TEXTS = files("datapipe_assets.demo") / "texts"
ARTICLES = [path.read_text(encoding="utf-8") for name in ("en", "zh") for path in sorted((TEXTS / name).iterdir())]


def score(*texts):
    return Scoring(Recipe()).score(pl.Series(texts))


def test_articles_pass_in_both_languages():
    scores = score(*ARTICLES)
    assert set(scores["language"]) == {"en", "zh"}
    assert scores["quality"].min() > 0.5
    assert scores["toxicity"].max() < 0.5


@pytest.mark.parametrize("language", ["en", "zh"])
def test_keyword_stuffing_is_spam(language):
    (scores,) = score((TEXTS / "planted" / language / "keyword-spam.txt").read_text(encoding="utf-8")).to_dicts()
    assert scores["spam"] > 0.9
    assert scores["quality"] < 0.1


def test_word_salad_is_spam():
    english, chinese = ARTICLES[0].split(), list(ARTICLES[-1])
    for words in (english, chinese):
        random.Random(0).shuffle(words)
    assert score(" ".join(english), "".join(chinese))["quality"].max() < 0.5


def test_a_menu_scores_below_the_threshold():
    menu = "Home\nAbout us\nShop\nMy account\nSign in\nCart (0)\nContact us\nGift cards\nSale\nNew arrivals\n"
    assert score(menu)["quality"].item() < 0.5


def test_a_score_does_not_depend_on_the_batch():
    assert score(*ARTICLES).equals(pl.concat(score(text) for text in ARTICLES))


def verdict(kind="web", settings=None, **changes):
    scores = {"classifier": 1.0, "perplexity": 100.0, "educational": 5.0, "rules": 1.0, "spam": 0.0} | changes
    table = pl.DataFrame([scores], dict.fromkeys(scores, pl.Float32)).with_columns(language=pl.lit("en"))
    return with_verdict(table, Quality(**settings or {}), kind).select("quality", "fate").row(0)


def test_the_combination_is_a_weighted_mean_of_the_scores_there_are():
    weights = {"weights": {"classifier": 3, "perplexity": 0, "educational": 0, "rules": 1}}
    assert verdict(settings=weights, classifier=0.0) == (0.25, "low_quality")
    assert verdict(settings=weights, classifier=None) == (1.0, "kept")
    assert verdict(**dict.fromkeys(["classifier", "perplexity", "educational", "rules", "spam"])) == (None, "kept")


def test_each_reason_has_its_fate_and_curated_sources_are_kept():
    assert verdict(spam=0.75) == (1 - 0.75**2, "spam")
    assert verdict(perplexity=1e6)[1] == "high_perplexity"
    assert verdict("books", spam=1.0, perplexity=1e6)[1] == "kept"


def test_a_scorer_counts_by_its_weight_and_direction():
    scorer = {"name": "rude", "model": "folder", "higher_is_better": False, "weight": 3}
    assert verdict(settings={"scorers": [scorer]}, score_rude=1.0)[0] == pytest.approx(0.25)


def test_the_top_share_is_found_for_each_language_over_all_tables():
    table = pl.DataFrame({"language": ["en"] * 100 + ["zh"] * 10 + ["de"], "quality": [*range(100), *range(10), None]})
    table = table.with_columns(pl.col("quality").cast(pl.Float32) / 100)
    kept = table.filter(~is_below_cutoff(find_cutoffs([table[:37], table[37:]], 0.3)).fill_null(False))
    assert dict(kept["language"].value_counts().rows()) == {"en": 30, "zh": 3, "de": 1}


def test_naming_one_language_keeps_the_other_models():
    assert Quality(classifier_models={"EN": "mine.bin"}).classifier_models["zh"].startswith("embedded:")


def test_weights_cannot_all_be_zero():
    with pytest.raises(ValidationError, match="above 0"):
        Quality(weights={"classifier": 0, "perplexity": 0, "educational": 0, "rules": 0})
