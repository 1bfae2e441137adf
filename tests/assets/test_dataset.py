"""From rows to a dataset's folder, read back by the programs that it is meant for."""

import json
import re
import subprocess
import sys
from collections import Counter

import polars as pl
import pytest
import sentencepiece
import tokenizers

from datapipe_assets.demo.articles import ARTICLES, CHINESE, ENGLISH
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import current_version
from datapipe_assets.insight.records import Place, Records
from datapipe_assets.loader import PackedDataset
from datapipe_assets.stages.pack import exports
from tests.datasets import UNFILTERED, build, exported, fill, texts

SPLIT = "dataset = {valid_share = 0.1, test_share = 0.1, shard_tokens = 15000}\n"
WEIGHTED = """mixture.groups = [
    {name = "web", kinds = ["web"], weight = 0.3},
    {name = "wiki", sources = ["wiki"], languages = ["zh"], weight = 0.7},
]
"""
READ_TFRECORD = """
import json, sys
from importlib.util import find_spec, module_from_spec

# The package's __init__ imports torch, which its reader and writer do not need.
sys.modules["tfrecord"], sys.modules["torch"] = module_from_spec(find_spec("tfrecord")), None
from tfrecord.example_pb2 import Example
from tfrecord.reader import tfrecord_iterator
from tfrecord.writer import TFRecordWriter

for file in sys.argv[1:]:
    records = [bytes(record) for record in tfrecord_iterator(file)]
    # The reader skips checksums, so they are compared with its writer's.
    parts = [part for record in records for part in (len(record).to_bytes(8, "little"), record)]
    assert open(file, "rb").read() == b"".join(part + TFRecordWriter.masked_crc(part) for part in parts)
    for record in records:
        found = {entry.key: entry.value for entry in Example.FromString(record).features.feature}
        strings = [found[name].bytes_list.value[0].decode() for name in ("id", "text")]
        print(json.dumps([*strings, list(found["input_ids"].int64_list.value)]))
"""


@pytest.fixture
def corpus(pipeline):
    return fill(pipeline)


def contents(folder):
    return {path.name: path.read_bytes().replace(bytes(folder), b"") for path in folder.iterdir()}


def test_megatron_reads_every_document_and_blends_to_the_planned_shares(corpus, tmp_path):
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    from benchmarks.megatron_reader import build_datasets, card_arguments

    folder, documents = build(corpus, SPLIT + WEIGHTED), exported(corpus)
    model = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    blends = json.loads((folder / "blend.json").read_text())
    assert (folder / "data-args.txt").read_text().split() == blends["train"]
    assert len(blends["train"]) > 4
    for split, blend in blends.items():
        sequences = [tokens.tolist() for shard in map(megatron.IndexedDataset, blend[1::2]) for tokens in shard]
        assert {tokens[-1] for tokens in sequences} == {model.eos_id()}
        expected = dict(documents.filter(split=split).select("text", "copies").rows())
        assert Counter(map(model.decode, sequences)) == expected

    train, valid, test = build_datasets(card_arguments(folder)[0], tmp_path / "cache", 3000, sequence_length=32)
    assert valid[0]["tokens"].shape == test[0]["tokens"].shape == (32,)
    middles = [model.decode(train[number]["tokens"].tolist()[15:18]) for number in range(3000)]
    assert sum(not middle.isascii() for middle in middles) / 3000 == pytest.approx(0.7, abs=0.04)
    realised = {group["group"]: group["realised_share"] for group in current_version(corpus.plan).description["groups"]}
    assert realised == pytest.approx({"web": 0.3, "wiki": 0.7}, abs=0.002)


def test_bytes_and_version_do_not_depend_on_shards_or_buckets(new_pipeline):
    one, other = (build(fill(new_pipeline(shards=n, buckets=n)), SPLIT + WEIGHTED) for n in (1, 3))
    assert one.name == other.name
    assert contents(one) == contents(other)


def test_other_datasets_and_new_crawls_leave_the_old_version_and_its_tokens_alone(corpus):
    first = build(corpus, SPLIT)
    before, splits = contents(first), dict(exported(corpus).select("id", "split").rows())
    named = build(corpus, 'dataset.name = "other"\n' + WEIGHTED)
    assert {corpus.plan.pipeline[name].group for name in corpus.stages_worked()} == {"dataset"}
    assert named.parent.name == "other"

    second = build(corpus.add_rows("later", texts(ENGLISH, 20, seed=1)), SPLIT)
    assert {partition.crawl for name, partition in corpus.worked if name in ("tokenizer", "tokenized")} == {"later"}
    assert second != first
    assert contents(first) == before
    assert contents(second)["tokenizer.model"] == before["tokenizer.model"]
    assert splits.items() < dict(exported(corpus).select("id", "split").rows()).items()


def test_tokens_lead_to_their_document_and_back(corpus):
    folder = build(corpus, SPLIT + 'mixture.groups = [{name = "all", epochs = 2}]')
    dataset, version = PackedDataset(folder), current_version(corpus.plan)
    chunks = {(chunk.crawl, chunk.name): chunk for chunk in Records(corpus.plan).chunks}
    start = 0
    for number, document in enumerate(dataset):
        if number % 50 == 0:
            found = version.placement_at("train", start)
            assert (found.id, found.crawl, found.length) == (document.id, document.source, len(document.tokens))
            assert version.placement_at(f"{folder}/{found.prefix}.bin", found.start + found.length - 1) == found
            copies = version.placements(Place(chunks[found.crawl, found.chunk], found.row), 15000)
            assert [each.copy for each in copies] == [0, 1]
            assert copies[found.copy] == found
        start += len(document.tokens)
    with pytest.raises(DatapipeError, match=f"train has {start:,} tokens"):
        version.placement_at("train", start)


def test_exports_hold_the_same_documents_in_the_same_order(corpus, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(exports, "_BATCH_BYTES", 10_000)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    folder = build(
        corpus, 'dataset = {shard_tokens = 20000, exports = ["jsonl.zst", "jsonl.gz", "parquet", "tfrecord"]}'
    )
    packed, text_of = list(PackedDataset(folder)), dict(exported(corpus).select("id", "text").rows())
    expected = [(document.id, text_of[document.id]) for document in packed]
    for form in ["jsonl.zst", "jsonl.gz", "parquet"]:
        loaded = datasets.load_dataset(str(folder / form), cache_dir=str(tmp_path / "cache"))["train"]
        assert [(row["id"], row["text"]) for row in loaded] == expected
    files = sorted((folder / "tfrecord").glob("train-*"))
    # That package's generated code is too old for protobuf's native implementation.
    monkeypatch.setenv("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION", "python")
    lines = subprocess.check_output([sys.executable, "-c", READ_TFRECORD, *files]).splitlines()
    assert list(map(json.loads, lines)) == [[each.id, text_of[each.id], each.tokens.tolist()] for each in packed]


def test_exports_carry_a_rows_other_fields_redacted(pipeline):
    one, other = texts(ENGLISH, 2)
    pipeline.add_rows("web", [{"text": one, "title": "Tides", "by": "ann.lee@gmail.com", "stars": 4}, {"text": other}])
    pipeline.recipe('rules.enabled = false\nquality.enabled = false\ndataset.exports = ["parquet"]')
    assert pipeline.run() == []
    found = dict(pl.read_parquet(f"{pipeline.dataset}/parquet/*").select("text", "metadata").rows())
    assert found == dict(exported(pipeline).select("text", "metadata").rows())
    assert json.loads(found[one]) == {"title": "Tides", "by": "[EMAIL]", "stars": 4}


@pytest.mark.parametrize(("mode", "copies"), [("drop", 1), ("soft", 4), ("rehydrate", 5)])
def test_dedup_weights_show_in_the_packed_tokens(pipeline, mode, copies):
    popular, *others = texts(ENGLISH, 21)
    pipeline.add_rows("one", [popular] * 9 + others[:10], files=2).add_rows("two", [popular] * 7 + others[10:])
    folder = build(pipeline, f'dedup.mode = "{mode}"\ndataset = {{valid_share = 0, test_share = 0}}')
    packed = Counter(document.tokens.tobytes() for document in PackedDataset(folder))
    assert sorted(packed.values()) == [1] * 20 + [copies]


@pytest.mark.parametrize("dedup", ['scope = "crawl"', 'mode = "soft"'])
def test_near_copies_that_stay_share_a_split(pipeline, dedup):
    originals = texts(ENGLISH, 60)
    pipeline.add_rows("one", originals).add_rows("two", [f"{text} Again." for text in originals])
    build(pipeline, f"dedup.{dedup}\ndataset.valid_share = 0.5")
    table = pipeline.table("grouped")
    assert set(table["split"]) >= {"train", "valid"}
    assert table.filter(crawl="one")["split"].equals(table.filter(crawl="two")["split"])


def test_a_users_large_tokenizer_gives_int32(corpus, tmp_path):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {token: n for n, token in enumerate([*(f"unused{n}" for n in range(70_000)), *alphabet])}
    model = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    model.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    model.decoder = tokenizers.decoders.ByteLevel()
    model.add_special_tokens(["<|endoftext|>"])
    model.save(str(tmp_path / "mine.json"))
    folder = build(corpus, f'tokenizer.model = "{tmp_path}/mine.json"')
    document = PackedDataset(folder)[0]
    assert (folder / "tokenizer.json").read_bytes() == (tmp_path / "mine.json").read_bytes()
    assert (document.tokens.dtype, document.tokens[-1]) == ("int32", 70_256)
    assert model.decode(document.tokens.tolist()) == exported(corpus).filter(id=document.id)["text"].item()


def test_a_tokenizer_that_loses_text_stops_the_dataset(pipeline, tmp_path):
    lines = iter(article.text[:1000] for article in ARTICLES)
    options = {"vocab_size": 2000, "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=lines, model_prefix=tmp_path / "lossy", **options)
    pipeline.add_rows("web", [article.text for article in ENGLISH[:2]])
    recipe = f'tokenizer.model = "{tmp_path}/lossy.model"\n'
    assert "gates.min_round_trip" in pipeline.recipe(UNFILTERED + recipe).run()[0]
    assert pipeline.manifests("packed_dataset") == []
    build(pipeline, recipe + "gates.min_round_trip = 0")


def test_the_bytes_per_token_gate_names_a_language_that_is_spelled_in_bytes(pipeline):
    build(pipeline.add_rows("english", texts(ENGLISH, 20)), "tokenizer.retrain = false")
    pipeline.add_rows("chinese", ["".join(texts(CHINESE, 1500))], kind="books")
    (problem,) = pipeline.run(until="tokens_checked")
    assert "Bytes per token in language zh is 1.00" in problem
    build(pipeline, "tokenizer.seed = 1")


def test_an_impossible_plan_stops_the_dataset_with_the_figures(corpus):
    (problem,) = corpus.recipe(UNFILTERED + "mixture.token_budget = 1_000_000_000").run()
    assert re.search(r"mixture is impossible.*epochs.*Tokens at hand: web [\d,]+, wiki [\d,]+", problem)
    assert corpus.manifests("packed_dataset") == []


def test_a_mixture_that_leaves_everything_out_gives_an_empty_dataset(pipeline):
    build(pipeline.add_rows("web", [ENGLISH[0].text]))
    folder = build(pipeline, 'mixture.groups = [{name = "none", epochs = 0}]')
    assert json.loads((folder / "dataset.json").read_text())["shards"] == []
    assert exported(pipeline).is_empty()


def test_one_document_makes_a_dataset(pipeline):
    folder = build(pipeline.add_rows("web", [CHINESE[0].text]))
    assert len(PackedDataset(folder)) == 1
    assert json.loads((folder / "blend.json").read_text())["valid"] is None


def test_no_tokenizer_is_frozen_while_no_document_passes(pipeline):
    german = "Am Morgen fuhren wir mit dem Zug in die Berge und wanderten bis zum Abend durch den Wald."
    assert "No document passed" in pipeline.recipe(UNFILTERED).add_rows("foreign", [german]).run()[0]
    assert len(PackedDataset(build(pipeline.add_rows("web", [ENGLISH[0].text])))) == 1
