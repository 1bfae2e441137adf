import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.mixture import Group, Mixture
from datapipe_assets.stages.mix.groups import group_number, groups_of
from datapipe_assets.stages.mix.shares import plan_mixture


def wanted(at_hand, a=None, b=None, **settings):
    mixture = Mixture(groups=[{"name": "a", **(a or {})}, {"name": "b", **(b or {})}], **settings)
    rows = [each if isinstance(each, tuple) else (each, 0) for each in [*at_hand, 0]]
    return plan_mixture(mixture, np.array(rows[: len(groups_of(mixture))], float)).wanted[:2].round().tolist()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [900, 100]),
        ({"token_budget": 500}, [450, 50]),
        ({"b": {"epochs": 3}}, [900, 300]),
        ({"a": {"epochs": 0}}, [0, 100]),
        ({"a": {"epochs": 0.5}}, [450, 100]),
        ({"temperature": 2}, [900, 300]),
        ({"a": {"weight": 3}, "b": {"weight": 1}}, [900, 300]),
        ({"a": {"weight": 1}, "b": {"weight": 1}}, [400, 400]),
        ({"a": {"weight": 1}, "b": {"weight": 1}, "max_epochs": 1}, [100, 100]),
        ({"a": {"weight": 1}, "b": {"weight": 1}, "token_budget": 800}, [400, 400]),
        ({"a": {"weight": 1}, "b": {"weight": 0}}, [900, 0]),
    ],
)
def test_plans(settings, expected):
    assert wanted([900, 100], **settings) == expected


def test_a_budget_past_the_cap_on_repeats_fails_with_the_figures():
    with pytest.raises(DatapipeError, match=r"b must give 500 tokens.*5\.00 epochs.*at most 800.*a 900, b 100"):
        wanted([900, 100], {"weight": 1}, {"weight": 1}, token_budget=1000)


def test_a_weighted_group_without_documents_fails():
    with pytest.raises(DatapipeError, match="no training document fits b"):
        wanted([900, 0], {"weight": 1}, {"weight": 1})


def test_synthetic_text_is_thinned_to_its_bound_within_a_group_or_as_one():
    assert wanted([700, (0, 5000)]) == [700, 300]
    assert wanted([(700, 5000), 0]) == [1000, 0]
    assert wanted([700, (0, 100)]) == [700, 100]


def test_too_much_synthetic_text_that_cannot_be_thinned_is_refused():
    with pytest.raises(DatapipeError, match=r"would make up 50\.0%"):
        wanted([700, (0, 700)], {"weight": 1}, {"weight": 1})
    with pytest.raises(DatapipeError, match=r"would make up 100\.0%"):
        wanted([0, (0, 700)])


def test_a_document_joins_the_first_group_that_it_fits():
    groups = (
        Group(name="wiki", sources=["Wiki*"]),
        Group(name="good", kinds=["web"], languages=["ZH"], min_quality=0.5, max_quality=1),
        Group(name="poor", max_quality=0.5),
    )
    rows = pl.DataFrame({"language": ["zh", "zh", "en", "zh", None], "quality": [1.0, 0.5, 0.4, None, 0.9]})
    assert rows.with_columns(group=group_number(groups, "cc", "web"))["group"].to_list() == [1, 1, 2, None, None]
    assert rows.with_columns(group=group_number(groups, "wiki_zh", "wiki"))["group"].to_list() == [0] * 5


@pytest.mark.parametrize(
    "groups",
    [
        [{"name": "a"}, {"name": "a"}],
        [{"name": "a", "weight": 1}, {"name": "b"}],
        [{"name": "a", "weight": 0}],
        [{"name": "a", "epochs": 5}],
        [{"name": "a", "min_quality": 0.6, "max_quality": 0.5}],
    ],
)
def test_contradictions_are_refused(groups):
    with pytest.raises(ValidationError):
        Mixture(groups=groups)


@pytest.mark.parametrize("name", ["general-mix", "llama-mix", "bilingual-mix"])
def test_presets_weights_add_up(name):
    assert sum(group.weight for group in load_recipe(PRESETS[name]).mixture.groups) == pytest.approx(1)
