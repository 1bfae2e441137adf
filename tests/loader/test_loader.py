import json
import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from datapipe_assets.loader import PackedDataset, Samples, Schedule, Shuffle
from datapipe_assets.stages.pack.megatron import write_best_fit_shard, write_shard

END = 2
# Every token but the end token occurs once.
DOCUMENTS = [[*range(100 * number + 3, 100 * number + 4 + number * 7 % 23), END] for number in range(60)]
TOKENS = [token for document in DOCUMENTS for token in document]


@pytest.fixture
def folder(tmp_path):
    shards = []
    for start, end in pairwise([0, 25, 26, 60]):
        rows = [
            {"id": f"{number:032x}", "tokens": np.array(tokens, "<u2").tobytes(), "token_count": len(tokens)}
            for number, tokens in list(enumerate(DOCUMENTS))[start:end]
        ]
        table = pl.DataFrame(rows).with_columns(chunk=int(start > 0), row=0, copy=0, group=0)
        write_shard(table, table["tokens"], np.dtype("<u2"), tmp_path / f"train-{start}")
        tokens = table["token_count"].sum()
        shards.append({"prefix": f"train-{start}", "split": "train", "documents": end - start, "tokens": tokens})
    np.save(tmp_path / "chunks.npy", np.rec.fromarrays([["wiki", "books"], ["a", "b"]], names="crawl,chunk"))
    described = {"tokenizer": {"vocab_size": 7000, "end_token_id": END}, "groups": [{"group": "all"}]}
    (tmp_path / "dataset.json").write_text(json.dumps({"format": 1, "dtype": "uint16", "shards": shards, **described}))
    return tmp_path


@pytest.fixture
def phased(folder):
    """The first 25 documents end to end, and then the others packed for 16 tokens."""
    description = json.loads((folder / "dataset.json").read_text())
    rows = pl.DataFrame(
        {"token_count": map(len, DOCUMENTS[25:]), "id": "a", "chunk": 0, "row": 0, "copy": 0, "group": 0}
    )
    tokens = [np.array(each, "<u2").tobytes() for each in DOCUMENTS[25:]]
    write_best_fit_shard(rows, tokens, np.dtype("<u2"), folder / "train-25", 16, END)
    count, size = rows["token_count"].sum(), (folder / "train-25.bin").stat().st_size // 2
    packed = {"prefix": "train-25", "split": "train", "documents": 35, "tokens": count, "padding": size - count}
    shards = [{**description["shards"][0], "phase": "main"}, {**packed, "phase": "long", "sequence_length": 16}]
    (folder / "dataset.json").write_text(json.dumps({**description, "format": 2, "shards": shards}))
    return folder


def segments(batch):
    """The tokens and labels between each two bounds."""
    tokens, labels = batch["tokens"].ravel().tolist(), batch["labels"].ravel().tolist()
    return [(tokens[a:b], labels[a:b]) for a, b in pairwise(batch["cu_seqlens"].tolist())]


def test_best_fit_samples_hold_documents_apart_and_mask_the_padding(phased):
    dataset = PackedDataset(phased, phase="long")
    assert [document.tokens.tolist() for document in dataset] == DOCUMENTS[25:]
    samples = Samples(pickle.loads(pickle.dumps(dataset)))
    batch = samples.batch(range(len(samples)))
    pieces = [tokens for tokens, _ in segments(batch) if set(tokens) != {END}]
    assert all(document in pieces for document in DOCUMENTS[25:] if len(document) <= 16)
    assert all(len({token // 100 for token in tokens if token != END}) == 1 for tokens in pieces)
    for tokens, labels in segments(batch):
        assert labels == ([-100] * len(tokens) if tokens[0] == END else [*tokens[1:], -100])
    assert batch["position_ids"].ravel().tolist() == [n for tokens, _ in segments(batch) for n in range(len(tokens))]
    assert (batch["cu_seqlens"].dtype, batch["max_seqlen"]) == (np.int32, 16)


def test_the_bounds_of_documents_that_lie_end_to_end(folder):
    batch = Samples(PackedDataset(folder), 16).batch([0, 1])
    assert (batch["cu_seqlens"].tolist(), batch["max_seqlen"]) == ([0, 2, 11, 16, 27, 32], 11)


def test_the_schedule_takes_one_phase_after_another():
    schedule = Schedule([21, 9], 4)
    assert (schedule.phase_starts, schedule.steps_per_epoch) == ([0, 5], 7)
    numbers = [number for step in range(7) for number in schedule.numbers(step)]
    assert len(set(numbers)) == 28
    assert max(numbers[:20]) < 21 <= min(numbers[20:])


def test_batches_follow_the_phases_and_their_lengths(phased):
    found = batches(phased)
    lengths = [len(batch[0]) for batch in found]
    assert lengths == sorted(lengths)
    assert set(lengths) == {8, 16}
    assert all((token < 2500) == (len(row) == 8) for batch in found for row in batch for token in row if token != END)


def test_mistakes_about_phases_are_named(phased):
    with pytest.raises(ValueError, match=r"no phase 'anneal'\. Its phases: main, long"):
        PackedDataset(phased, phase="anneal")
    with pytest.raises(ValueError, match="packed for samples of 16 tokens"):
        Samples(PackedDataset(phased, phase="long"), 8)
    with pytest.raises(ValueError, match="give the length"):
        Samples(PackedDataset(phased))


def test_any_document_by_number(folder):
    dataset = PackedDataset(folder)
    assert [document.tokens.tolist() for document in dataset] == DOCUMENTS
    assert (dataset[0].source, dataset[-1][:3]) == ("wiki", (f"{59:032x}", "books", "all"))


@pytest.mark.parametrize(("length", "stride"), [(16, None), (16, 5), (1, 1), (100, 7), (len(TOKENS) - 1, None)])
def test_samples_are_windows_through_documents_and_shards(folder, length, stride):
    starts = range(0, len(TOKENS) - length, stride or length)
    for start, sample in zip(starts, Samples(PackedDataset(folder), length, stride), strict=True):
        assert sample["tokens"].tolist() == TOKENS[start : start + length]
        assert sample["labels"].tolist() == TOKENS[start + 1 : start + length + 1]
        positions = [0]
        for token in TOKENS[start : start + length - 1]:
            positions.append(0 if token == END else positions[-1] + 1)
        assert sample["position_ids"].tolist() == positions


@pytest.mark.parametrize("count", [1, 2, 3, 5, 64, 1000, 1025, 5003])
def test_each_epoch_is_a_permutation(count):
    shuffle = Shuffle(count, seed=1)
    assert sorted(shuffle.at(3, place) for place in range(count)) == list(range(count))


def test_orders_are_unrelated_to_the_file_and_to_each_other():
    shuffles = [(Shuffle(5000, seed), epoch) for seed, epoch in [(0, 0), (0, 1), (1, 0)]]
    orders = [[shuffle.at(epoch, place) for place in range(5000)] for shuffle, epoch in shuffles]
    correlations = np.corrcoef([range(5000), *orders, np.roll(orders[0], 1)])
    assert np.abs(correlations - np.eye(5)).max() < 0.05


def test_a_trillion_samples_need_no_index():
    numbers = Schedule(10**12, 1000, rank=7, world_size=8).numbers(step=10**9)
    assert len(set(numbers)) == 1000
    assert min(numbers) < 10**10 < 99 * 10**10 < max(numbers) < 10**12


def test_ranks_share_each_global_batch_whatever_their_number():
    whole = Schedule(103, 12)
    ranks = [Schedule(103, 4, rank=rank, world_size=3) for rank in range(3)]
    for step in range(20):
        assert [number for rank in ranks for number in rank.numbers(step)] == whole.numbers(step)
    assert len({number for step in range(8) for number in whole.numbers(step)}) == 96


def batches(folder, workers=0, **options):
    DataLoader = pytest.importorskip("torch.utils.data").DataLoader
    from datapipe_assets.loader.pytorch import BatchStream

    stream = BatchStream(Samples(PackedDataset(folder), 8), 4, rank=1, world_size=2, **options)
    return [batch["tokens"].tolist() for batch in DataLoader(stream, batch_size=None, num_workers=workers)]


def test_resuming_gives_the_same_batches_with_any_number_of_workers(folder):
    unbroken = batches(folder, steps=30)
    assert len(unbroken) == 30
    assert batches(folder, workers=2, steps=30, start_step=7) == unbroken[7:]


def test_the_map_style_dataset_covers_every_sample_in_each_epoch(folder):
    DataLoader = pytest.importorskip("torch.utils.data").DataLoader
    from datapipe_assets.loader.pytorch import SampleDataset

    samples = Samples(PackedDataset(folder), 8)
    read = [row for batch in DataLoader(SampleDataset(samples, epochs=2), 5) for row in batch["tokens"].tolist()]
    first, second = read[: len(samples)], read[len(samples) :]
    assert first != second
    assert sorted(first) == sorted(second) == sorted(sample["tokens"].tolist() for sample in samples)


def test_a_pickled_dataset_carries_no_tokens(folder):
    dataset = PackedDataset(folder)
    dataset.tokens(0, len(TOKENS))
    assert len(pickle.dumps(dataset)) < 500
    assert pickle.loads(pickle.dumps(dataset))[3].tokens.tolist() == DOCUMENTS[3]


def test_mistakes_are_named(folder):
    with pytest.raises(ValueError, match="no documents in the split 'valid'"):
        PackedDataset(folder, "valid")
    with pytest.raises(ValueError, match="too few for a sample"):
        Samples(PackedDataset(folder), len(TOKENS))
    with pytest.raises(ValueError, match="too few for 4 batches"):
        Schedule(10, 3, world_size=4)
    os.truncate(folder / "train-0.bin", 10)
    with pytest.raises(ValueError, match=r"train-0\.bin has 10 bytes"):
        Samples(PackedDataset(folder), 8)[0]


def test_the_loader_imports_only_numpy():
    code = "import sys, datapipe_assets.loader; print(*{'dagster', 'polars', 'pydantic', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
