import numpy as np
import pytest
from pydantic import ValidationError

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.shares import Stock, plan_phase


def wanted(at_hand, a=None, b=None, **settings):
    mixture = Mixture(groups=[{"name": "a", **(a or {})}, {"name": "b", **(b or {})}], **settings)
    tokens = np.array([each if isinstance(each, tuple) else (each, 0) for each in at_hand], float).ravel()
    stock = Stock(np.array([0, 0, 1, 1]), np.array([False, True] * 2), np.zeros(4), tokens)
    return plan_phase(Grouping(mixture.curriculum[0]), mixture, stock).wanted[:2].round().tolist()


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


@pytest.mark.parametrize(
    "groups",
    [
        [{"name": "a"}, {"name": "a"}],
        [{"name": "a", "weight": 1}, {"name": "b"}],
        [{"name": "a", "weight": 0}],
        [{"name": "a", "epochs": 5}],
        [{"name": "a", "min_quality": 0.6, "max_quality": 0.5}],
        [{"name": "a", "min_quantile": 0.6, "max_quantile": 0.5}],
        [{"name": "a", "curve": [0, 5]}],
        [{"name": "a", "curve": [0, 0]}],
        [{"name": "a", "curve": [0, 2], "epochs": 2}],
        [{"name": "a", "within": ["topic"]}],
        [{"name": "a", "where": {"words": {"min": 5, "max": 5}}}],
        [{"name": "a", "where": {"words": {"least": 5}}}],
        [{"name": "a", "where": {"grouped.draw": 5}}],
    ],
)
def test_contradictions_are_refused(groups):
    with pytest.raises(ValidationError):
        Mixture(groups=groups)
    with pytest.raises(ValidationError):
        Mixture(phases=[{"name": "main", "groups": groups}])


@pytest.mark.parametrize(
    "settings", [{"token_budget": 5}, {"groups": [{"name": "a"}]}, {"phases": [{"name": "a"}] * 2}]
)
def test_phases_have_their_own_names_groups_and_budgets(settings):
    with pytest.raises(ValidationError):
        Mixture(**{"phases": [{"name": "main"}], **settings})


@pytest.mark.parametrize("name", ["general-mix", "llama-mix", "bilingual-mix"])
def test_presets_weights_add_up(name):
    assert sum(group.weight for group in load_recipe(PRESETS[name]).mixture.groups) == pytest.approx(1)
