from random import Random

import numpy as np
import polars as pl
import pytest

from benchmarks.dedup_pairs import planted_pair
from datapipe_assets import minhashes
from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.stages.dedup import in_memory, spill
from datapipe_assets.stages.dedup.clusters import METHODS, clusters_at_fault
from datapipe_assets.stages.dedup.keys import KEY
from datapipe_assets.stages.dedup.pairs import by_key, candidate_pairs, shared_keys
from datapipe_assets.stages.dedup.signatures import sign
from tests.samples import gibberish


def signed(texts):
    return sign(pl.DataFrame({"text": texts}).with_columns(url=pl.lit(None, pl.String)), "web", with_sentences=False)


def cluster(texts, **settings):
    return in_memory.clusters_of(pl.Series(texts), Dedup(**settings))


def survivors(members):
    return {int(each["document"]): int(each["survivor"]) for each in members if each["method"]}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(("similarity", "least", "most"), [(0.9, 0.99, 1), (0.65, 0, 0.01)])
def test_planted_pairs(language, similarity, least, most):
    random = Random(1)
    found = survivors(cluster([text for _ in range(200) for text in planted_pair(random, language, similarity)]))
    assert all(copy // 2 == survivor // 2 for copy, survivor in found.items())
    assert least <= len(found) / 200 <= most


def test_no_chain_removes_a_document_that_is_unlike_its_survivor():
    words = gibberish(1, lines=60).split()
    texts = [" ".join(words[start : start + 400]) for start in range(0, 800, 10)]
    members, values = cluster(texts), signed(texts)["minhash"].to_numpy()
    found = survivors(members)
    assert 40 < len(found) < 75 and not set(found) & set(found.values()) and clusters_at_fault(members) == 0
    assert all((values[copy] == values[survivor]).mean() >= 0.8 for copy, survivor in found.items())
    assert clusters_at_fault(members[members["method"] != 0]) == len(set(found.values()))


def test_short_texts_match_only_their_copies_and_the_longest_book_survives():
    book = gibberish(1, lines=20_000)
    members = cluster(["C++", "C#", "你好", "!!!", "???", "你好", book, book + " The end."])
    assert survivors(members) == {5: 2, 6: 7}
    assert [METHODS[method] for method in members["method"] if method] == ["exact", "minhash"]


def test_the_signatures_are_datasketchs():
    from datasketch import MinHash

    first, second = minhashes(pl.DataFrame({"text": planted_pair(Random(1), "en", 0.7)}))
    assert first.jaccard(second) == pytest.approx(0.7, abs=0.12)
    assert np.array_equal(first.permutations, MinHash(128, scheme="affine32").permutations)


def test_simhash_tables_find_every_pair_within_the_distance(monkeypatch):
    random, table = Random(1), signed([gibberish(number) for number in range(400)])
    distances = [random.randrange(7) for _ in range(200)]
    flips = [sum(1 << bit for bit in random.sample(range(64), distance)) for distance in distances]
    hashes = [each for base, flip in zip(table["simhash"], flips, strict=False) for each in (base, base ^ flip)]
    monkeypatch.setattr(
        in_memory, "sign", lambda *_, **__: table.with_columns(simhash=pl.Series(hashes, dtype=pl.UInt64))
    )
    members = cluster([""] * 400, simhash={"enabled": True})
    assert {copy // 2 for copy in survivors(members)} == {
        pair for pair, distance in enumerate(distances) if distance <= 3
    }


@pytest.mark.parametrize("language", ["en", "zh"])
def test_simhash_is_close_for_a_small_edit(language):
    text = gibberish(1, language, lines=200)
    same, edited, other = signed([text, text[:-8], gibberish(2, language)])["simhash"]
    assert (same ^ edited).bit_count() <= 3 < 20 < (same ^ other).bit_count()


def test_regrouping_orders_ranges_and_copies_give_linear_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "BATCH_BYTES", 20_000)
    keys = np.zeros(9_000, KEY)
    keys["key"] = np.tile(np.random.default_rng(0).integers(0, 1 << 64, 3, np.uint64), 3_000)
    keys["document"] = np.arange(9_000) // 3
    batches = [
        by_key(each) for each in spill.regroup(np.split(keys, 9), KEY, "key", keys.nbytes, tmp_path) if len(each)
    ]
    assert len(batches) > 1 and np.array_equal(np.concatenate(batches), np.sort(keys))
    assert candidate_pairs(shared_keys(each, False) for each in batches).tolist() == [(0, n) for n in range(1, 3_000)]


@pytest.mark.parametrize(("settings", "method"), [({}, "exact"), ({"exact": False}, "minhash")])
def test_copies_of_a_near_copy_join_its_cluster(settings, method):
    text = gibberish(1)
    members = cluster([text, f"{text} More.", text, f"{text} More."], **settings)
    assert [METHODS[each] for each in members["method"]] == ["minhash", "survivor", "minhash", method]
    assert set(members["size"]) == {4} and not len(cluster([text] * 2, exact=False, minhash={"enabled": False}))
