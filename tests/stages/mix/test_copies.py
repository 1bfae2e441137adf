import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.groups import Grouping
from datapipe_assets.stages.mix.lots import allot, lots_of
from datapipe_assets.stages.mix.pool import choose_splits, draws_of
from datapipe_assets.stages.mix.realised import realise, worst_miss
from datapipe_assets.stages.mix.shares import Stock, plan_phase
from datapipe_assets.stages.mix.tally import add_up

WEIGHTED = [{"name": "a", "where": {"is_b": False}, "weight": 0.7}, {"name": "b", "weight": 0.3}]
BEST = [{"name": "best", "min_quantile": 0.8, "weight": 1}]


def corpus(count, seed=0, **columns):
    chance = np.random.default_rng(seed)
    ids = [chance.bytes(16).hex() for _ in range(count)]
    defaults = {"id": ids, "weight": 1.0, "split": "train", "is_b": False, "token_count": 100}
    table = pl.DataFrame({**defaults, "quality": chance.permutation(count) / count, **columns})
    return table.with_columns(draw=draws_of(table, 0, 1))


def mix(documents, chunk_rows=700, bits=12, **keys):
    """Each document's copies in each phase, and what that comes to. `quality` is its own quantile."""
    mixture = Mixture(**keys)
    groupings = list(map(Grouping, mixture.curriculum))
    bands = [each.bands(documents, "a", "web", lambda _, rows: rows["quality"].to_numpy()) for each in groupings]
    documents = documents.with_columns(bands=pl.Series(np.column_stack(bands)).arr.to_list())
    tokens = (documents["token_count"] * documents["weight"] * (documents["split"] == "train")).to_numpy()
    first = plan_phase(groupings[0], mixture, Stock(bands[0], np.zeros(len(tokens), bool), 0 * tokens, tokens))
    own = [lots_of(chunk, False, first, bits) for chunk in documents.iter_slices(chunk_rows)]
    lots = add_up(own)
    allotments = list(allot(lots, mixture, first))
    places = np.searchsorted(lots["key"].to_numpy(), pl.concat(own)["key"].to_numpy())
    return *(each.copies[places] for each in allotments), realise(lots, allotments)


def phases(*budgets_and_groups):
    return [
        {"name": f"p{n}", "token_budget": budget, "groups": groups}
        for n, (budget, groups) in enumerate(budgets_and_groups)
    ]


def uneven(count, seed):
    chance = np.random.default_rng(seed)
    lengths = chance.lognormal(6, 1.5, count).astype(int) + 2
    return corpus(count, seed, is_b=np.arange(count) % 3 == 0, token_count=lengths)


@pytest.mark.parametrize("seed", range(5))
def test_shares_are_met_though_lengths_vary_widely(seed):
    _, realised = mix(uneven(300, seed), groups=WEIGHTED, token_budget=100_000)
    assert realised.tokens["train"] == pytest.approx({"a": 70_000, "b": 30_000}, rel=0.002)


@pytest.mark.parametrize("seed", range(30))
def test_the_gate_allows_what_whole_documents_force(seed):
    _, realised = mix(uneven(2 + seed % 5, seed), groups=WEIGHTED)
    assert worst_miss(realised.groups, realised.coarseness, 0.01) is None


def test_the_gate_names_a_share_that_is_off():
    a, b = mix(
        corpus(1000, is_b=np.arange(1000) < 100, token_count=1),
        groups=[{"name": "a", "where": {"is_b": False}}, {"name": "b"}],
    )[1].groups
    groups = [a, b.model_copy(update={"tokens": 104})]
    assert worst_miss(groups, {"a": 1, "b": 1}, 0.01) == "The group b has 10.36% of the tokens, not 10.00%."
    assert worst_miss(groups, {"a": 1, "b": 1}, 0.05) is None


def test_epochs_repeat_training_documents_evenly_and_held_out_ones_never():
    copies, _ = mix(corpus(1000, split=["valid"] * 100 + ["train"] * 900), groups=[{"name": "a", "epochs": 2.5}])
    assert (set(copies[:100]), set(copies[100:])) == ({1}, {2, 3})
    assert copies[100:].mean() == pytest.approx(2.5, abs=0.002)


def test_a_group_whose_only_document_is_held_out_is_still_named():
    _, realised = mix(
        corpus(2, split=["valid", "train"], is_b=[True, False]), groups=[{"name": "b", "where": {"is_b": True}}]
    )
    assert [each.group for each in realised.groups] == ["b", "(other)"]


@pytest.mark.parametrize("keys", [{"token_budget": 100_000}, {"phases": phases((100_000, WEIGHTED), (50_000, BEST))}])
def test_choices_do_not_depend_on_chunks_or_order(keys):
    documents = uneven(500, 0)
    one, other = mix(documents, **keys)[-2], mix(documents.reverse(), chunk_rows=37, **keys)[-2]
    assert set(one) >= {0, 1}
    assert one.tolist() == other[::-1].tolist()


def test_a_soft_cluster_of_n_gives_root_n_copies_even_under_one_id():
    assert np.bincount(mix(corpus(100, weight=0.1, id=["ab" * 16] * 100))[0]).tolist() == [90, 10]


def test_a_rehydrated_survivor_is_repeated_by_its_weight():
    documents = corpus(4, weight=[1.0, 2, 5, 8])
    assert mix(documents)[0].tolist() == [1, 2, 5, 8]
    assert mix(documents, max_epochs=2, phases=phases((None, []), (None, [])))[1].tolist() == [1, 2, 5, 8]


def test_splits_have_their_shares():
    splits = choose_splits(pl.Series(np.arange(50_000, dtype=np.uint64)), 0.1, 0.2)
    assert dict(splits.value_counts(normalize=True).rows()) == pytest.approx(
        {"train": 0.7, "valid": 0.1, "test": 0.2}, abs=0.01
    )


@pytest.mark.parametrize(
    ("budget", "expected"), [(None, [0, 0.5, 1, 3]), (225_000, [0, 0.25, 0.5, 1.5]), (850_000, [0, 1.5, 3, 4])]
)
def test_a_curve_is_scaled_to_the_budget_as_far_as_max_epochs(budget, expected):
    documents = corpus(4000).sort("quality")
    copies, _ = mix(documents, groups=[{"name": "a", "curve": [0, 0.5, 1, 3]}], token_budget=budget)
    assert copies.reshape(4, -1).mean(axis=1) == pytest.approx(expected, abs=0.04)
    assert copies.max() <= 4


def test_a_later_phase_takes_unused_documents_first():
    documents = corpus(1000)
    is_best = documents["quality"].to_numpy() >= 0.8
    main, anneal, realised = mix(documents, phases=phases((50_000, []), (5_000, BEST)))
    assert (main.sum(), anneal[is_best].sum(), anneal.sum(), (main * anneal).sum()) == (500, 50, 50, 0)
    assert realised.groups[-1].tokens_reused == 0
    main, anneal, realised = mix(documents, phases=phases((50_000, []), (15_000, BEST)))
    assert set((main + anneal)[is_best]) == {1, 2}
    assert anneal.sum() == 150


def test_a_later_phase_repeats_no_document_before_it_has_taken_all():
    _, later, _ = mix(corpus(1000), phases=phases((30_000, []), (None, [])))
    assert set(later) == {1}


def test_documents_that_are_used_up_leave_their_part_to_the_others():
    documents = corpus(1000)
    best, later, _ = mix(documents, max_epochs=2, phases=phases((40_000, BEST), (120_000, [])))
    assert (set(later[best > 0]), set(later[best == 0]), later.sum()) == ({0}, {1, 2}, 1200)


def test_a_later_phase_draws_evenly_on_what_is_unused():
    documents = corpus(6000, is_b=np.arange(6000) < 2000)
    only_b = [{"name": "b", "where": {"is_b": True}, "weight": 1}]
    _, later, _ = mix(documents, bits=6, phases=phases((100_000, only_b), (100_000, [])))
    assert (later[:2000].sum(), later[2000:].sum()) == pytest.approx((200, 800), abs=40)


def test_a_phase_that_earlier_ones_leave_too_little_is_refused_with_the_figures():
    with pytest.raises(
        DatapipeError, match=r"phase p1 is impossible: best must give 30,000 .* leaves it 1\.00.* 20,000"
    ):
        mix(corpus(1000), max_epochs=2, phases=phases((None, []), (30_000, BEST)))
    with pytest.raises(DatapipeError, match="earlier phases have used up best"):
        mix(corpus(1000), max_epochs=1, phases=phases((None, []), (None, BEST)))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.floats(0.02, 0.45), st.sampled_from([[], WEIGHTED, BEST])), min_size=2, max_size=4),
    st.integers(8, 14),
)
def test_budgets_are_met_and_max_epochs_holds_across_phases(wanted, bits):
    documents = uneven(1500, 0).with_columns(
        pl.col("token_count").clip(upper_bound=1000), split=pl.Series(["valid"] * 100 + ["train"] * 1400)
    )
    tokens = documents["token_count"].to_numpy()
    budgets = [(int(share * tokens.sum() * (0.2 if groups == BEST else 1)), groups) for share, groups in wanted]
    *copies, _ = mix(documents, bits=bits, max_epochs=2, phases=phases(*budgets))
    assert sum(copies)[100:].max() <= 2
    assert sum(copies)[:100].max() <= 1
    assert [own[100:] @ tokens[100:] for own in copies] == pytest.approx([n for n, _ in budgets], rel=0.005, abs=1000)
