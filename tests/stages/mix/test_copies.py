import numpy as np
import polars as pl
import pytest
from datapipe_assets.stages.mix.straddle import count_straddling

from datapipe_assets.recipe.dataset import Dataset
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.stages.mix.copies import Allotment
from datapipe_assets.stages.mix.groups import groups_of
from datapipe_assets.stages.mix.pool import Pool, choose_splits
from datapipe_assets.stages.mix.realised import count_sequences, worst_miss
from datapipe_assets.stages.mix.shares import plan_mixture

ALL_TRAINING = Dataset(valid_share=0, test_share=0)
WEIGHTED = [{"name": "a", "weight": 0.7}, {"name": "b", "weight": 0.3}]


def corpus(count, seed=0, **columns):
    chance = np.random.default_rng(seed)
    defaults = {
        "id": [chance.bytes(16).hex() for _ in range(count)],
        "fate": "kept",
        "duplicate_of": pl.Series([None] * count, dtype=pl.String),
        "weight": 1.0,
        "split_key": chance.integers(0, 2**64, count, np.uint64),
        "group": 0,
        "token_count": 100,
    }
    return pl.DataFrame(defaults | columns).cast({"group": pl.UInt32, "split_key": pl.UInt64})


def pooled(folder, documents, dataset, groups, chunk_rows=700):
    pool = Pool(folder, dataset, groups)
    for chunk in documents.iter_slices(chunk_rows):
        pool.add(chunk.with_row_index("row"), is_synthetic=False)
    return pool


def mix(folder, documents, dataset=ALL_TRAINING, chunk_rows=700, **settings):
    mixture = Mixture(**settings)
    pool = pooled(folder, documents, dataset, len(groups_of(mixture)), chunk_rows)
    plan = plan_mixture(mixture, pool.at_hand)
    allotment = Allotment(plan, pool)
    table = pl.concat(map(allotment.decide, pool))
    counts = count_sequences(table.with_columns(group=pl.Series(plan.names).gather(table["group"])))
    counts["planned"] = dict(zip(plan.names, plan.wanted, strict=True))
    counts["coarseness"] = dict(zip(plan.names, allotment.coarseness, strict=True))
    return table, counts


def uneven(count, seed):
    chance = np.random.default_rng(seed)
    lengths = chance.lognormal(6, 1.5, count).astype(int) + 2
    return corpus(count, seed, group=np.arange(count) % 3 == 0, token_count=lengths)


@pytest.mark.parametrize("seed", range(5))
def test_shares_are_met_though_lengths_vary_widely(tmp_path, seed):
    _, counts = mix(tmp_path, uneven(300, seed), groups=WEIGHTED, token_budget=100_000)
    assert counts["tokens:train"] == pytest.approx({"a": 70_000, "b": 30_000}, rel=0.002)


@pytest.mark.parametrize("seed", range(30))
def test_the_gate_allows_what_whole_documents_force(tmp_path, seed):
    assert worst_miss(mix(tmp_path, uneven(2 + seed % 5, seed), groups=WEIGHTED)[1], 0.01) is None


def test_the_gate_names_a_share_that_is_off():
    counts = {"planned": {"a": 900, "b": 100}, "coarseness": {"a": 1, "b": 1}, "tokens:train": {"a": 900, "b": 104}}
    assert worst_miss(counts, 0.01) == "The group b has 10.36% of the tokens, not 10.00%."
    assert worst_miss(counts, 0.05) is None


def test_epochs_repeat_training_documents_evenly_and_held_out_ones_never(tmp_path):
    table, _ = mix(tmp_path, corpus(1000), Dataset(valid_share=0.1), groups=[{"name": "a", "epochs": 2.5}])
    assert set(table.filter(split="train")["copies"]) == {2, 3}
    assert table.filter(split="train")["copies"].mean() == pytest.approx(2.5, abs=0.002)
    assert set(table.filter(pl.col("split") != "train")["copies"]) == {1}


def test_choices_do_not_depend_on_chunks_or_order(tmp_path):
    documents = uneven(500, 0)
    one, _ = mix(tmp_path, documents, token_budget=100_000)
    other, _ = mix(tmp_path, documents.reverse(), chunk_rows=37, token_budget=100_000)
    assert set(one["fate"]) == {"kept", "not_sampled"}
    assert one["copies"].equals(other["copies"].reverse())


def test_a_soft_cluster_of_n_gives_root_n_copies_even_under_one_id(tmp_path):
    table, _ = mix(tmp_path, corpus(100, weight=0.1, split_key=7, id="ab" * 16), chunk_rows=1)
    assert dict(table["fate"].value_counts().rows()) == {"kept": 10, "soft_duplicate": 90}


def test_no_soft_cluster_loses_every_member(tmp_path):
    numbers = np.arange(2000)
    table, _ = mix(tmp_path, corpus(2000, weight=2**-0.5, split_key=numbers % 1000, group=numbers // 1500))
    assert table["copies"].sum() == pytest.approx(1414, abs=1)
    assert table.filter(fate="kept")["split_key"].n_unique() == 1000


def test_a_rehydrated_survivor_is_repeated_by_its_weight(tmp_path):
    assert mix(tmp_path, corpus(4, weight=[1.0, 2, 5, 8]))[0]["copies"].to_list() == [1, 2, 5, 8]


def test_documents_that_cannot_be_packed_get_their_own_fates(tmp_path):
    documents = corpus(4, fate=["kept", "duplicate", "kept", "kept"], group=[0, 0, None, 0], token_count=[9, 9, 9, 1])
    assert mix(tmp_path, documents)[0]["fate"].to_list() == ["kept", "duplicate", "not_in_mixture", "no_tokens"]


def test_splits_have_their_shares_whatever_the_seed():
    keys = pl.Series(np.arange(50_000, dtype=np.uint64))
    splits = choose_splits(keys, Dataset(valid_share=0.1, test_share=0.2))
    shares = dict(splits.value_counts(normalize=True).rows())
    assert shares == pytest.approx({"train": 0.7, "valid": 0.1, "test": 0.2}, abs=0.01)
    assert splits.equals(choose_splits(keys, Dataset(valid_share=0.1, test_share=0.2, seed=5)))


def test_duplicates_with_different_split_keys_are_found_out(tmp_path):
    dataset, originals = Dataset(valid_share=0.5), corpus(100)
    copies = corpus(100, seed=1, duplicate_of=originals["id"])
    sides = [choose_splits(each["split_key"], dataset) == "train" for each in (originals, copies)]
    assert count_straddling(pooled(tmp_path, pl.concat([originals, copies]), dataset, 1)) == sum(sides[0] != sides[1])
    together = pl.concat([originals, copies.with_columns(originals["split_key"])])
    assert count_straddling(pooled(tmp_path, together, dataset, 1)) == 0
