"""Quantiles, phases and best fit, from a recipe to the trainers that they are meant for."""

import json
from collections import Counter
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from datapipe_assets.demo.articles import ENGLISH
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.dataset import current_version
from datapipe_assets.insight.diff import documents_in
from datapipe_assets.insight.explain import explain
from datapipe_assets.loader import PackedDataset, Samples
from tests.conftest import Pipeline
from tests.datasets import UNFILTERED, build, exported, texts

CURRICULUM = """
dataset = {valid_share = 0.05, sequence_length = 128, shard_tokens = 1000, exports = ["parquet"]}
mixture.max_epochs = 2

[[mixture.phases]]
name = "main"
token_budget = 75_000

[[mixture.phases]]
name = "anneal"
token_budget = 4_000
groups = [{name = "best", ranked_by = "metadata.stars", within = ["metadata.shelf"], min_quantile = 0.8, weight = 1}]

[[mixture.phases]]
name = "long"
sequence_length = 512
groups = [{name = "long", where = {token_count = {min = 400}}, weight = 1}]
"""


def fill(pipeline):
    pages = texts(ENGLISH, 1200, words=(20, 150)) + texts(ENGLISH, 20, seed=1, words=(400, 900))
    rows = [{"text": text, "stars": n % 100 + 1000 * (n % 3), "shelf": n % 3} for n, text in enumerate(pages)]
    return pipeline.add_rows("web", rows, files=3)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    pipeline = fill(Pipeline(tmp_path_factory.mktemp("phases"), shards=3, buckets=2))
    build(pipeline, CURRICULUM)
    return pipeline


@pytest.fixture
def folder(built):
    return Path(built.dataset)


def test_each_phase_has_its_budget_and_draws_on_unused_documents_first(built, folder):
    main, anneal, long = (list(PackedDataset(folder, phase=name)) for name in ("main", "anneal", "long"))
    assert [sum(len(each.tokens) for each in own) for own in (main, anneal)] == pytest.approx([75_000, 4_000], abs=30)
    assert not {each.id for each in main} & {each.id for each in anneal}
    assert {each.group for each in anneal} == {"anneal/best"}
    assert min(len(each.tokens) for each in long) >= 400
    documents = exported(built).filter(split="train")
    assert Counter(each.id for each in PackedDataset(folder)) == dict(documents.select("id", "copies").rows())
    assert documents["copies"].max() == 2
    best = [json.loads(each) for each in documents.filter(pl.col("phases").list.contains("anneal"))["metadata"]]
    assert len(best) == len(anneal)
    assert {each["shelf"] for each in best} == {0, 1, 2}
    assert min(each["stars"] % 1000 for each in best) > 70


def test_the_bytes_do_not_depend_on_shards_or_buckets(folder, new_pipeline):
    other = build(fill(new_pipeline(shards=1, buckets=1)), CURRICULUM)
    files = [path.relative_to(folder) for path in folder.rglob("*-0*")]
    assert other.name == folder.name
    assert [(other / name).read_bytes() for name in files] == [(folder / name).read_bytes() for name in files]


def test_exports_are_in_the_order_of_the_phases(folder):
    assert pl.read_parquet(folder / "parquet/train-*")["id"].to_list() == [each.id for each in PackedDataset(folder)]


def test_every_token_of_a_cut_document_is_traced_and_padding_is_named(built, folder):
    version, document = (
        current_version(built.plan),
        max(PackedDataset(folder, phase="long"), key=lambda each: len(each.tokens)),
    )
    (found,) = explain(built.plan, document.id)
    pieces = [each for each in found.tokens if each.copy == found.tokens[-1].copy]
    stored = np.fromfile(folder / f"{pieces[0].prefix}.bin", "<u2")
    assert len(pieces) > 1
    assert [token for each in pieces for token in stored[each.start :][: each.length]] == document.tokens.tolist()
    assert all(version.placement_at(each.prefix, each.start + each.length - 1) == each for each in pieces)
    assert documents_in(version).filter(id=document.id)["tokens"].item() == len(document.tokens)
    padding = np.flatnonzero((stored[:-1] == 2) & (stored[1:] == 2))[-1] + 1
    with pytest.raises(DatapipeError, match="is padding"):
        version.placement_at(pieces[0].prefix, padding)


def test_a_condition_that_does_not_fit_stops_the_run_until_it_is_mended(pipeline):
    pipeline.add_rows("web", texts(ENGLISH, 20))
    (problem,) = pipeline.recipe(UNFILTERED + 'mixture.groups = [{name = "a", where = {url = {min = 3}}}]').run()
    assert "The group a takes `url` for a column of numbers, but it holds text" in problem
    build(pipeline, 'mixture.groups = [{name = "a", where = {language = "english"}}]')
    assert "No document fits these groups of the mixture: a." in pipeline.said


def megatron_phases(folder, cache):
    pytest.importorskip("megatron.core")
    from benchmarks.megatron_reader import build_datasets, card_arguments

    for arguments, phase in zip(card_arguments(folder), PackedDataset(folder).phases, strict=True):
        ours = Samples(PackedDataset(folder, phase=phase.name))
        yield ours, build_datasets(arguments, cache, len(ours) - 2)[0]


def test_megatrons_samples_are_the_loaders_in_each_phase(folder, tmp_path):
    for ours, theirs in megatron_phases(folder, tmp_path):
        known = {sample["tokens"].tobytes(): sample for sample in ours}
        for sample in (theirs[number] for number in range(min(len(ours) - 2, 100))):
            own = known[sample["tokens"].numpy().tobytes()]
            has_label = own["labels"] != -100
            # Megatron takes its last label from the next sequence.
            assert sample["loss_mask"].tolist()[:-1] == has_label.tolist()[:-1]
            for name in ("labels", "position_ids"):
                assert sample[name][has_label].tolist() == own[name][has_label].tolist()


@pytest.mark.slow
def test_megatrons_gpt_model_learns_through_the_phases(folder, tmp_path, monkeypatch):
    datasets = [theirs for _, theirs in megatron_phases(folder, tmp_path)]
    import torch
    from megatron.core import parallel_state
    from megatron.core.models.gpt import GPTModel
    from megatron.core.models.gpt.gpt_layer_specs import get_gpt_layer_local_spec
    from megatron.core.tensor_parallel.random import CudaRNGStatesTracker
    from megatron.core.transformer import TransformerConfig

    from benchmarks.megatron_reader import one_process_group

    # The model asks CUDA for its device and its random state. Nothing else of it is replaced.
    monkeypatch.setattr(torch.cuda, "current_device", lambda: "cpu")
    monkeypatch.setattr(CudaRNGStatesTracker, "fork", lambda *_: nullcontext())
    torch.manual_seed(0)
    shape = {"num_layers": 2, "hidden_size": 32, "num_attention_heads": 2, "hidden_dropout": 0, "attention_dropout": 0}
    config, losses = TransformerConfig(use_cpu_initialization=True, **shape), []
    with one_process_group():
        parallel_state.initialize_model_parallel()
        model = GPTModel(config, get_gpt_layer_local_spec(), PackedDataset(folder).vocab_size, max_sequence_length=512)
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
        for dataset in datasets:
            for batch in islice(torch.utils.data.DataLoader(dataset, batch_size=4), 15):
                each = model(batch["tokens"], batch["position_ids"], batch["attention_mask"], labels=batch["labels"])
                loss = (each * batch["loss_mask"]).sum() / batch["loss_mask"].sum()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
        parallel_state.destroy_model_parallel()
    assert losses[-1] < losses[0] - 0.5


@pytest.mark.slow
def test_a_hugging_face_trainer_learns_and_keeps_documents_apart(folder, tmp_path):
    pytest.importorskip("accelerate")
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    from datapipe_assets.loader.pytorch import TrainerDataset

    tokenizer, dataset = (
        transformers.AutoTokenizer.from_pretrained(folder),
        TrainerDataset(Samples(PackedDataset(folder))),
    )
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.set_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), use_cache=False, **shape))
    settings = {"max_steps": 30, "learning_rate": 1e-2, "logging_steps": 5, "save_strategy": "no", "use_cpu": True}
    arguments = transformers.TrainingArguments(tmp_path, train_sampling_strategy="sequential", **settings)
    trainer = transformers.Trainer(model, arguments, train_dataset=dataset)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < losses[0] - 0.5

    sample = next(each for each in dataset if (each["position_ids"] == 1).sum() > 1)
    start, end = [*(sample["position_ids"] == 0).nonzero().ravel().tolist(), 128][1:3]
    with torch.no_grad():
        together = model(**{name: values[None] for name, values in sample.items()}).logits[0, start:end]
        assert torch.allclose(together, model(sample["input_ids"][None, start:end]).logits[0], atol=1e-4)
