from random import Random

import numpy as np
import polars as pl
import pytest
from datasketch import MinHash

from benchmarks.dedup_pairs import planted_pair
from benchmarks.dedup_scale import deduplicate
from datapipe_assets.recipe.dedup import Dedup
from datapipe_assets.stages.dedup import spill
from datapipe_assets.stages.dedup.audit import with_duplicate_left
from datapipe_assets.stages.dedup.clusters import METHODS, clusters_at_fault, find_clusters
from datapipe_assets.stages.dedup.keys import key_records
from datapipe_assets.stages.dedup.pairs import candidate_pairs, connect
from datapipe_assets.stages.dedup.signatures import sign
from tests.samples import gibberish


def signed(texts):
    documents = pl.DataFrame({"text": texts}).with_columns(
        url=pl.lit(None, pl.String), removed_lines=pl.lit([], pl.List(pl.UInt32))
    )
    return (
        sign(documents, "web", with_sentences=False)
        .with_row_index("row")
        .with_columns(id=pl.col("exact").cast(pl.String))
    )


def cluster(table, scratch, **settings):
    settings = Dedup(**settings)
    pairs = candidate_pairs(key_records(table, np.arange(table.height, dtype=np.uint64), settings))
    return find_clusters([(0, table)], connect(lambda: [pairs]), settings, scratch)


def survivors(members):
    return {int(each["document"]): int(each["survivor"]) for each in members if each["method"]}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(("similarity", "least", "most"), [(0.9, 0.99, 1), (0.65, 0, 0.01)])
def test_planted_pairs(language, similarity, least, most, tmp_path):
    random = Random(1)
    found = survivors(
        cluster(signed([text for _ in range(200) for text in planted_pair(random, language, similarity)]), tmp_path)
    )
    assert all(copy // 2 == survivor // 2 for copy, survivor in found.items())
    assert least <= len(found) / 200 <= most


def test_no_chain_removes_a_document_that_is_unlike_its_survivor(tmp_path):
    words = gibberish(1, lines=60).split()
    table = signed([" ".join(words[start : start + 400]) for start in range(0, 800, 10)])
    members, minhashes = cluster(table, tmp_path), table["minhash"].to_numpy()
    found = survivors(members)
    assert 40 < len(found) < 75 and not set(found) & set(found.values()) and clusters_at_fault(members) == 0
    assert all((minhashes[copy] == minhashes[survivor]).mean() >= 0.8 for copy, survivor in found.items())
    assert clusters_at_fault(members[members["method"] != 0]) == len(set(found.values()))


def test_short_texts_match_only_their_copies_and_the_longest_book_survives(tmp_path):
    book = gibberish(1, lines=20_000)
    members = cluster(signed(["C++", "C#", "你好", "!!!", "???", "你好", book, book + " The end."]), tmp_path)
    assert survivors(members) == {5: 2, 6: 7}
    assert [METHODS[method] for method in members["method"] if method] == ["exact", "minhash"]


def test_datasketch_loads_and_compares_the_signatures():
    first, second = (
        MinHash(hashvalues=values, scheme="affine32")
        for values in signed(planted_pair(Random(1), "en", 0.7))["minhash"].to_numpy()
    )
    assert len(first) == 128 and first.jaccard(second) == pytest.approx(0.7, abs=0.12)


def test_simhash_tables_find_every_pair_within_the_distance(tmp_path):
    random, table = Random(1), signed([gibberish(number) for number in range(400)])
    distances = [random.randrange(7) for _ in range(200)]
    flips = [sum(1 << bit for bit in random.sample(range(64), distance)) for distance in distances]
    hashes = [each for base, flip in zip(table["simhash"], flips, strict=False) for each in (base, base ^ flip)]
    members = cluster(
        table.with_columns(simhash=pl.Series(hashes, dtype=pl.UInt64)), tmp_path, simhash={"enabled": True}
    )
    assert {copy // 2 for copy in survivors(members)} == {
        pair for pair, distance in enumerate(distances) if distance <= 3
    }


@pytest.mark.parametrize("language", ["en", "zh"])
def test_simhash_is_close_for_a_small_edit(language):
    text = gibberish(1, language, lines=200)
    same, edited, other = signed([text, text[:-8], gibberish(2, language)])["simhash"]
    assert (same ^ edited).bit_count() <= 3 < 20 < (same ^ other).bit_count()


def test_spilling_changes_nothing_and_copies_give_linear_pairs(tmp_path, monkeypatch):
    in_memory = deduplicate(3, False, tmp_path)
    monkeypatch.setattr(spill, "BATCH_BYTES", 200_000)
    assert deduplicate(3, False, tmp_path) == in_memory == 3_600
    assert deduplicate(5, True, tmp_path) == 19_999 >= pl.read_parquet(tmp_path / "pairs-0").height


def test_the_audit_finds_a_duplicate_that_was_left():
    table = signed([*planted_pair(Random(1), "en", 0.95), gibberish(1)])
    assert with_duplicate_left(table, [table], 0.85) == 2
