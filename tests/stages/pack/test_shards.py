import os

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.loader.index import DOCUMENT, open_shard
from datapipe_assets.stages.pack import shuffle
from datapipe_assets.stages.pack.best_fit import best_fit
from datapipe_assets.stages.pack.layout import Section, ShardLayout
from datapipe_assets.stages.pack.megatron import count_faults, index_bytes, write_best_fit_shard, write_shard

END = 2


def write(sequences, dtype, prefix, length=None):
    tokens = [np.array(sequence, dtype).tobytes() for sequence in sequences]
    counts = [len(sequence) for sequence in sequences]
    documents = pl.DataFrame({"token_count": counts, "id": "a", "chunk": 0, "row": 0, "copy": 0, "group": 0})
    if length:
        write_best_fit_shard(documents, tokens, np.dtype(dtype), prefix, length, END)
    else:
        write_shard(documents, tokens, np.dtype(dtype), prefix)


@pytest.mark.parametrize(("dtype", "largest"), [("<u2", 65_498), ("<i4", 127_999)])
def test_the_files_are_those_that_megatron_writes(tmp_path, dtype, largest):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    sequences = [[5, largest, END], [7, END], [9] * 500 + [END]]
    write(sequences, dtype, tmp_path / "ours")
    builder = megatron.IndexedDatasetBuilder(str(tmp_path / "theirs.bin"), np.dtype(dtype).type)
    for sequence in sequences:
        builder.add_document(sequence, [len(sequence)])
    builder.finalize(str(tmp_path / "theirs.idx"))
    for suffix in ("bin", "idx"):
        assert (tmp_path / f"ours.{suffix}").read_bytes() == (tmp_path / f"theirs.{suffix}").read_bytes()


def test_an_index_past_4_gib(tmp_path):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    lengths, last = np.array([2**29] * 3 + [3], np.uint32), np.array([70_000, 8, END], "<i4")
    (tmp_path / "big.idx").write_bytes(index_bytes(lengths, last.dtype))
    np.save(tmp_path / "big.docs.npy", np.zeros(4, DOCUMENT))
    with (tmp_path / "big.bin").open("wb") as sparse:
        sparse.seek(6 * 2**30)
        sparse.write(last.tobytes())
    theirs = megatron.IndexedDataset(str(tmp_path / "big"))
    assert theirs[3].tolist() == last.tolist()
    assert open_shard(tmp_path / "big").document_tokens(3).tolist() == last.tolist()


@pytest.mark.parametrize(("sequence", "faults"), [([5, END], 0), ([5, 5], 1), ([5, END, 5, END], 1), ([100, END], 1)])
def test_reading_back_finds_misplaced_and_unknown_tokens(tmp_path, sequence, faults):
    write([[4] * 1_500_000 + [END], sequence], "<u2", tmp_path / "shard")
    assert count_faults(tmp_path / "shard", END, vocab_size=100) == faults


@pytest.mark.parametrize("suffix", ["bin", "idx"])
def test_reading_back_finds_a_cut_file(tmp_path, suffix):
    write([[4, END]], "<u2", tmp_path / "shard")
    os.truncate(tmp_path / f"shard.{suffix}", 2)
    assert count_faults(tmp_path / "shard", END, vocab_size=100) == 1


def shuffled_rows(folder, buckets):
    draws = np.random.default_rng(0).integers(0, 2**64, 3000, np.uint64)
    table = pl.DataFrame(
        {"draw": draws, "split": "train", "copies": 2, "chunk": 0, "phases": None},
        schema_overrides={"phases": pl.List(pl.String)},
    ).with_row_index("row")
    table = shuffle.by_reference(table.with_columns(tokens=pl.col("row").cast(pl.String)))
    layout = ShardLayout([Section("train", None, None, 5000)], 1000)
    blocks = {bucket: [] for bucket in range(buckets)}
    for batch in shuffle.batches(copy for chunk in table.iter_slices(300) for copy in layout.place(chunk)):
        for bucket, block in enumerate(shuffle.blocks_of(batch, buckets)):
            blocks[bucket] += [block] if block else []
    rows = {}
    for number, shard in (each for own in blocks.values() for each in shuffle.gather_shards(own, folder)):
        rows[number] = shard.documents()["row"].to_list()
        assert list(map(int, shard.read("tokens", shard.documents()))) == rows[number]
    return np.concatenate([rows[number] for number in range(5)])


def test_the_shuffle_is_global_and_the_same_beyond_memory(tmp_path, monkeypatch):
    rows = shuffled_rows(tmp_path, buckets=1)
    assert np.bincount(rows).tolist() == [2] * 3000
    assert abs(np.corrcoef(rows, np.arange(6000))[0, 1]) < 0.05
    first, second = np.argsort(rows, kind="stable").reshape(-1, 2).T
    assert (second - first).mean() == pytest.approx(6000 / 3, rel=0.05)
    monkeypatch.setattr(shuffle, "BATCH_BYTES", 20_000)
    assert shuffled_rows(tmp_path, buckets=3).tolist() == rows.tolist()


def test_a_trillion_tokens_make_256_shards():
    assert Section("train", None, 8192, 10**12).shards(None) == 256


def padding_of(pieces, size):
    return 1 - pieces["length"].sum() / ((pieces["start"].max() // size + 1) * size)


@given(st.lists(st.one_of(st.integers(2, 80), st.integers(17, 31)), min_size=1, max_size=300))
def test_best_fit_keeps_every_token_and_cuts_only_what_cannot_fit(lengths):
    lengths, size = np.array(lengths), 32
    pieces = best_fit(lengths, size)
    starts, ends = pieces["start"], pieces["start"] + pieces["length"]
    assert np.bincount(pieces["document"], pieces["length"]).tolist() == lengths.tolist()
    assert (np.bincount(pieces["document"])[lengths <= size] == 1).all()
    assert (starts // size == (ends - 1) // size).all()
    assert (np.sort(ends)[:-1] <= np.sort(starts)[1:]).all()
    assert set(starts[starts % size > 0]) <= set(ends), "padding only at a sequence's end"
    assert set(starts[starts % size == 0] // size) == set(range(starts.max() // size + 1))
    goes_on = np.diff(pieces["document"], append=len(lengths)) == 0
    assert (ends[goes_on] % size == 0).all()


@pytest.mark.parametrize("shortest", [2, 1024, 2048])
def test_best_fit_pads_under_a_hundredth_even_without_short_documents(shortest):
    lengths = np.random.default_rng(0).lognormal(6.5, 1.1, 20_000).astype(int)
    assert padding_of(best_fit(lengths[lengths >= shortest], 2048), 2048) < 0.01


def test_reading_back_a_best_fit_shard_finds_a_token_in_the_padding(tmp_path):
    sequences = [[*range(3, 40), END], [7, END], [9] * 10 + [END]]
    write(sequences, "<u2", tmp_path / "shard", length=16)
    shard = open_shard(tmp_path / "shard")
    assert [shard.document_tokens(number).tolist() for number in range(3)] == sequences
    assert count_faults(tmp_path / "shard", END, vocab_size=100) == 0
    tokens = np.memmap(tmp_path / "shard.bin", "<u2")
    tokens[np.flatnonzero((tokens[:-1] == END) & (tokens[1:] == END))[0] + 1] = 5
    assert count_faults(tmp_path / "shard", END, vocab_size=100) == 1
