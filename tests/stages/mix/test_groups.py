from datetime import date

import numpy as np
import polars as pl
import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.pipeline import build_pipeline
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.quantiles import level_keys, quantile_table, quantiles_of, refuse_too_many_rankings
from datapipe_assets.stages.mix.tally import add_up

ROWS = pl.DataFrame(
    {
        "language": ["zh", "zh", "en", None],
        "quality": pl.Series([1.0, 0.7, 0.4, None], dtype=pl.Float32),
        "words": [10.0, 500, float("nan"), None],
        "count": pl.Series([0, 3, 4, None], dtype=pl.UInt32),
        "topic": pl.Series(["Games", "health", "travel", None], dtype=pl.Categorical),
        "day": [date(2023, 5, 1), date(2024, 1, 1), date(2025, 1, 1), None],
        "is_faq": [True, False, False, None],
        "tags": [["a", "b"], ["c"], [], None],
        "nothing": [None] * 4,
        "pair": [{"a": 1}] * 4,
        "metadata": ['{"stars": 5, "by": {"is bot": true}}', '{"stars": 2.5}', '{"stars": "many"}', None],
    }
)


def sort(documents, groups, source="cc", kind="web"):
    """The group of each document, with quantiles from tallies of two halves."""
    grouping = Grouping(Mixture(groups=groups).curriculum[0])
    tally = add_up(
        pl.DataFrame({"key": level_keys(rows, grouping.groups[n], grouping.names[n]), "tokens": rows["token_count"]})
        for half in documents.iter_slices(documents.height // 2)
        for n, is_candidate in grouping.candidates(half, source, kind).items()
        if grouping.groups[n].is_ranked and (rows := half.filter(is_candidate)).height
    )

    def quantiles(n, rows):
        refuse_too_many_rankings(tally)
        return quantiles_of(rows, grouping.groups[n], grouping.names[n], quantile_table(tally))

    return grouping.names_of(grouping.bands(documents, source, kind, quantiles))


def scored(count, **columns):
    chance = np.random.default_rng(0)
    defaults = {"id": [chance.bytes(16).hex() for _ in range(count)], "quality": np.arange(count) / count}
    return pl.DataFrame({**defaults, "token_count": np.full(count, 10), **columns})


def test_a_document_joins_the_first_group_that_it_fits():
    groups = [
        {"name": "wiki", "sources": ["Wiki*"]},
        {"name": "good", "kinds": ["web"], "languages": ["ZH"], "min_quality": 0.5, "max_quality": 1},
        {"name": "poor", "max_quality": 0.5},
    ]
    assert sort(ROWS, groups).to_list() == ["good", "good", "poor", "(other)"]
    assert sort(ROWS, groups, "wiki_zh", "wiki").to_list() == ["wiki"] * 4


def test_a_group_takes_any_name_of_a_language_and_tells_the_chinese_scripts_apart():
    groups = [{"name": "traditional", "languages": ["zh-Hant"]}, {"name": "rest", "languages": ["cmn_Hani", "eng"]}]
    rows = ROWS.with_columns(script=pl.Series(["Hant", "Hans", "Latn", None]))
    assert sort(rows, groups).to_list() == ["traditional", "rest", "rest", "(other)"]
    assert Mixture(groups=groups).groups[0].columns == ["script"]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"words": 500}, [1]),
        ({"words": {"min": 11}}, [1]),
        ({"words": {}}, [0, 1]),
        ({"quality": {"min": 0.7}}, [0, 1]),
        ({"quality": 0.7}, [1]),
        ({"count": {"min": -1, "max": 3.5}}, [0, 1]),
        ({"count": [0, 4.0, -1]}, [0, 2]),
        ({"count": []}, []),
        ({"topic": ["games", "Travel"], "is_faq": False}, [2]),
        ({"day": {"min": "2024", "max": "2025"}}, [1]),
        ({"tags": ["b", "c"]}, [0, 1]),
        ({"nothing": {"min": 1}}, []),
        ({"metadata.stars": {"min": 3}}, [0]),
        ({"metadata.stars": "many"}, [2]),
        ({"metadata.by.is bot": True}, [0]),
        ({'metadata.a"]b': 1}, []),
    ],
)
def test_conditions_on_any_column(where, rows):
    assert (sort(ROWS, [{"name": "a", "where": where}]) == "a").arg_true().to_list() == rows


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"topic": {"min": 3}}}, "takes `topic` for a column of numbers, but it holds text"),
        ({"where": {"words": "500"}}, "takes `words` for a column of text, but it holds numbers"),
        ({"where": {"is_faq": 1}}, "it holds true or false"),
        ({"where": {"tags": True}}, "it holds text"),
        ({"where": {"count": [1, "a"]}}, "mixes numbers and text"),
        ({"where": {"pair": 1}}, "no condition fits a column of Struct"),
        ({"ranked_by": "topic", "min_quantile": 0.5}, "takes `topic` for a column of numbers"),
    ],
)
def test_a_condition_that_does_not_fit_its_column_is_refused_by_name(keys, message):
    with pytest.raises(DatapipeError, match=f"The group mine .*{message}"):
        sort(ROWS, [{"name": "mine", **keys}])


def test_groups_with_the_same_conditions_divide_one_ranking_of_what_earlier_groups_leave():
    groups = [
        {"name": "first", "min_quality": 0.5},
        {"name": "top", "min_quantile": 0.9},
        {"name": "middle", "min_quantile": 0.5, "max_quantile": 0.9},
    ]
    assert sort(scored(200), groups).to_list() == ["(other)"] * 50 + ["middle"] * 40 + ["top"] * 10 + ["first"] * 100


def test_quantiles_go_by_tokens_within_each_topic_and_by_any_numbers():
    documents = scored(
        8, topic=["a"] * 4 + [None] * 4, mine=[-5e9, -2, 0, 7, 1, 2, 3, None], token_count=[1, 1, 1, 3, 2, 1, 1, 9]
    )
    found = sort(documents, [{"name": "top", "ranked_by": "mine", "within": ["topic"], "min_quantile": 0.5}])
    assert (found == "top").arg_true().to_list() == [3, 5, 6]


def test_a_score_with_few_values_still_divides_at_the_quantile():
    found = sort(scored(3000, quality=np.arange(3000) % 2), [{"name": "top", "min_quantile": 0.8}]) == "top"
    assert found.mean() == pytest.approx(0.2, abs=0.02)
    assert not found[::2].any()


def test_ranking_within_a_column_of_many_values_is_refused():
    with pytest.raises(DatapipeError, match="over 10,000 different values"):
        sort(scored(10_002), [{"name": "top", "min_quantile": 0.8, "within": ["id"]}])


PAGES = {
    "proof": ("science_technology", "knowledge_article", 3, 0, 0.2),
    "prices": ("travel", "user_review", 1, 0, 0.03),
    "manual": ("software_development", "documentation", 3, 0.3, 0),
    "stray script": ("food_dining", "personal_blog", 1, 0.4, 0),
    "essay": ("history", "nonfiction_writing", 3, 0, 0),
    "news": ("politics", "news_article", 2.5, 0, 0),
    "unscored": (None, None, None, 0, 0),
}


@pytest.mark.parametrize(
    ("preset", "kept"),
    [("math", ["proof"]), ("technical", ["proof", "manual"]), ("knowledge", ["proof", "manual", "essay"])],
)
def test_presets_select_by_columns_that_the_pipeline_writes(preset, kept):
    recipe, columns = load_recipe(PRESETS[preset]), ["topic", "format", "educational", "code_share", "math_share"]
    build_pipeline(recipe)
    pages = pl.DataFrame(list(PAGES.values()), columns, orient="row")
    used = [group.name for group in recipe.mixture.groups if group.epochs != 0]
    assert pl.Series(list(PAGES)).filter(sort(pages, recipe.mixture.groups).is_in(used)).to_list() == kept
