import polars as pl
import pytest
from pydantic import ValidationError

from datapipe_assets.recipe.quality import Quality
from datapipe_assets.stages.quality.decision import count_levels, find_cutoffs, is_below_cutoff, with_verdict

BEST = {"substance": 1, "classifier": 1, "perplexity": 100, "educational": 5, "rules": 1, "spam": 0, "adult": 0}
UNSCORED = dict.fromkeys(BEST)


def verdict(kind="web", settings=None, doubt=None, language="en", **changes):
    scores = BEST | changes
    table = pl.DataFrame([scores], dict.fromkeys(scores, pl.Float32))
    table = table.with_columns(language=pl.lit(language), doubt=pl.lit(doubt, pl.String))
    return with_verdict(table, Quality(**settings or {}), kind).select("quality", "fate").row(0)


def test_the_combination_is_a_weighted_mean_of_the_scores_there_are():
    weights = {"weights": {"classifier": 3, "perplexity": 0, "educational": 0, "rules": 1}}
    assert verdict(settings=weights, classifier=0.0) == (0.25, "low_quality")
    assert verdict(settings=weights, classifier=None) == (1.0, "kept")
    assert verdict(**UNSCORED) == (None, "kept")


def test_substance_counts_unless_the_weights_spell_out_a_mean_without_it():
    assert verdict(settings={"weights": {"classifier": 0.1}}, substance=0, rules=0.5)[1] == "low_quality"
    only_classifier = {"perplexity": 0, "educational": 0, "rules": 0}
    assert verdict(settings={"weights": only_classifier}, substance=0) == (1, "kept")
    assert verdict(settings={"weights": {**only_classifier, "substance": 1}}, substance=0)[1] == "low_quality"


def test_each_reason_has_its_fate_and_curated_sources_are_kept():
    assert verdict(settings={"weights": {"spam": 1}}, spam=0.75) == (1 - 0.75**2, "spam")
    assert [verdict(spam=spam, substance=0, rules=0)[1] for spam in (0.4, 0.6)] == ["low_quality", "spam"]
    assert verdict(adult=0.9, spam=1, substance=0)[1] == "adult"
    assert verdict(settings={"max_adult": 1}, adult=1)[1] == "kept"
    assert verdict(perplexity=1e6)[1] == "kept"
    assert verdict(settings={"max_perplexity": {"*": 500}}, perplexity=501)[1] == "high_perplexity"
    assert verdict("books", spam=1, perplexity=1e6, adult=1)[1] == "kept"


@pytest.mark.parametrize("settings", [{"threshold": 0}, {"top_share": 0.5}, {"kinds": []}])
def test_a_doubt_drops_unless_the_model_vouches(settings):
    assert verdict(settings=settings, doubt="short_lines", substance=0.6)[1] == "kept"
    assert verdict(settings=settings, doubt="short_lines", substance=0.3)[1] == "short_lines"
    assert verdict(settings=settings, doubt="short_lines", **UNSCORED)[1] == "short_lines"
    assert verdict(settings=settings, substance=0.3)[1] == "kept"


def test_a_classifier_can_have_a_threshold_of_its_own_in_its_language():
    settings = {"min_classifier": {"en": 0.018112}}
    assert [verdict(settings=settings, classifier=score)[1] for score in (0.018, 0.0182)] == ["low_quality", "kept"]
    assert verdict(settings=settings, classifier=0, language="zh")[1] == "kept"


def test_a_scorer_counts_by_its_weight_and_direction():
    scorer = {"name": "rude", "model": "folder", "higher_is_better": False, "weight": 3}
    assert verdict(settings={"scorers": [scorer]}, score_rude=1.0)[0] == pytest.approx(0.25)


def test_the_top_share_is_found_for_each_language():
    table = pl.DataFrame({"language": ["en"] * 100 + ["zh"] * 10 + ["de"], "quality": [*range(100), *range(10), None]})
    table = table.with_columns(pl.col("quality").cast(pl.Float32) / 100)
    kept = table.filter(~is_below_cutoff(find_cutoffs(count_levels(table), 0.3)).fill_null(False))
    assert dict(kept["language"].value_counts().rows()) == {"en": 30, "zh": 3, "de": 1}


def test_naming_one_language_keeps_the_other_models():
    assert Quality(perplexity_models={"EN": "mine.arpa"}).perplexity_models["zh"].startswith("embedded:")


def test_the_embedded_scores_can_be_named_one_by_one():
    named = {"classifier_models": {"en": "embedded:quality_en.bin"}, "spam_models": {"zh": "embedded:spam_zh.npz"}}
    assert Quality(**named) == Quality()


def test_weights_cannot_all_be_zero():
    with pytest.raises(ValidationError, match="above 0"):
        Quality(weights={"classifier": 0, "perplexity": 0, "educational": 0, "rules": 0})
