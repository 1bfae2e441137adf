"""Which tokenizer a home uses as it grows, which tokens mark its documents, and whether trainers can open it."""

import json
from pathlib import Path

import pytest
import sentencepiece
import tokenizers

from datapipe_assets.demo.articles import CHINESE, ENGLISH
from datapipe_assets.loader import PackedDataset
from datapipe_assets.maintenance import garbage
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.tokenizer import TokenizerModel
from tests.datasets import UNFILTERED, build, exported, texts


def model_of(folder):
    return (folder / "tokenizer.model").read_bytes()


def grow(pipeline):
    return pipeline.add_rows("real", texts(ENGLISH, 250, seed=1) + texts(CHINESE, 50))


@pytest.fixture
def trial(pipeline):
    return pipeline.add_rows("trial", texts(ENGLISH, 20))


def save_tokenizer(folder, special=(), ordinary=(), config=None):
    vocabulary = [*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), *ordinary]
    model = tokenizers.Tokenizer(tokenizers.models.BPE({token: n for n, token in enumerate(vocabulary)}, []))
    model.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    model.decoder = tokenizers.decoders.ByteLevel()
    model.add_special_tokens(list(special))
    model.save(str(folder / "tokenizer.json"))
    if config:
        (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    return f'tokenizer.model = "{folder}/tokenizer.json"\n'


def marks(folder):
    """The first document's first and last token."""
    ids, model = PackedDataset(folder)[0].tokens, tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return model.id_to_token(ids[0]), model.id_to_token(ids[-1])


def test_an_outgrown_tokenizer_is_trained_again_once_with_a_message(trial, new_pipeline):
    small = model_of(build(trial))
    assert not any("outgrown" in line for line in trial.said)
    grown = build(grow(trial))
    at_once = build(grow(new_pipeline().add_rows("trial", texts(ENGLISH, 20))))
    assert model_of(grown) == model_of(at_once) != small
    assert model_of(build(trial.add_rows("more", texts(ENGLISH, 50, seed=2)))) == model_of(grown)
    (message,) = (line for line in trial.said if "outgrown" in line)
    assert "tokenizer.retrain = false" in message


@pytest.mark.parametrize("pin", ["retrain = false", 'model = "{}/tokenizer.model"'])
def test_a_pinned_tokenizer_stays_however_the_corpus_grows(trial, pin):
    first = build(trial)
    assert model_of(build(grow(trial), f"tokenizer.{pin.format(first)}")) == model_of(first)


def test_a_mixture_that_selects_little_does_not_leave_the_home_a_poor_tokenizer(trial, new_pipeline):
    one_page = 'mixture.groups = [{name = "a", where = {url = "https://trial-0.example/"}, weight = 1}]'
    assert model_of(build(trial, one_page)) == model_of(build(new_pipeline().add_rows("trial", texts(ENGLISH, 20))))


def test_gc_keeps_every_tokenizer(trial):
    small, other = model_of(build(trial)), model_of(build(trial, "tokenizer.seed = 1\ntokenizer.vocab_size = 700"))
    grown = model_of(build(grow(trial)))
    garbage.remove(trial.plan, garbage.find_garbage(trial.plan))
    assert {path.read_bytes() for path in Path(trial.home.store_url).glob("data/*/tokenizer/*/*")} == {
        small,
        other,
        grown,
    }
    assert model_of(build(trial, "tokenizer = {seed = 1, vocab_size = 700, retrain = false}")) == other


def test_the_default_tokenizer_has_the_fingerprint_that_stored_homes_know(trial):
    plan = trial.plan
    assert plan.fingerprint(plan.pipeline["tokenizer"], Partition()) == "ccff7b4c6676ae1f15239dd0"


def test_the_end_token_is_the_configured_one_and_follows_a_change(trial, tmp_path):
    special = ["<|endoftext|>", "<|im_end|>", "<|start|>"]
    recipe = save_tokenizer(tmp_path, special, ["</s>"], {"eos_token": "<|im_end|>"})
    assert marks(build(trial, recipe))[1] == "<|im_end|>"
    save_tokenizer(tmp_path, special, ["</s>"], {"eos_token": {"content": special[0]}, "bos_token": special[2]})
    assert marks(build(trial, recipe + "tokenizer.begin_token = true")) == ("<|start|>", "<|endoftext|>")
    assert marks(build(trial, recipe + 'tokenizer.end_token = "<|start|>"'))[1] == "<|start|>"


@pytest.mark.parametrize("token", ["<|endoftext|>", "[SEP]", "<｜end▁of▁sentence｜>"])
def test_the_only_plausible_special_token_ends_documents(trial, tmp_path, token):
    assert marks(build(trial, save_tokenizer(tmp_path, ["<pad>", token], ["</s>"])))[1] == token


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ({"ordinary": ["</s>"]}, "", "it has no special tokens"),
        ({"special": ["</s>", "<|endoftext|>"]}, "", "end token (</s>, <|endoftext|>)"),
        ({"special": ["</s>"], "config": {"eos_token": "<eos>"}}, "", "has no token <eos>"),
        ({"special": ["</s>"]}, "tokenizer.begin_token = true", "`tokenizer.begin_token`"),
        ({"special": ["</s>"], "config": {"bos_token": "</s>"}}, "tokenizer.begin_token = true", "is its end token"),
    ],
)
def test_a_token_that_is_in_doubt_is_asked_for(trial, tmp_path, files, keys, message):
    (problem,) = trial.recipe(UNFILTERED + save_tokenizer(tmp_path, **files) + keys).run()
    assert message in problem


def test_a_sentencepiece_model_names_its_own_end_token(trial, tmp_path):
    options = {"eos_piece": "<stop>", "control_symbols": ["</s>"], "byte_fallback": True, "minloglevel": 2}
    lines = iter(texts(ENGLISH, 20))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_prefix=tmp_path / "m", vocab_size=400, **options
    )
    assert PackedDataset(build(trial, f'tokenizer.model = "{tmp_path}/m.model"'))[0].tokens[-1] == 2


def test_the_configuration_is_read_from_the_hub_too(tmp_path, monkeypatch):
    from huggingface_hub import constants

    repository, commit = tmp_path / "models--owner--repo", "a" * 40
    (folder := repository / "snapshots" / commit / "sub").mkdir(parents=True)
    save_tokenizer(folder, ["<stop>"], config={"eos_token": "<stop>"})
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert TokenizerModel().configured_tokens(f"hf://owner/repo@{commit}/sub/tokenizer.json").end == "<stop>"


@pytest.mark.parametrize("content", ["{", "[]", '{"eos_token": 2}'])
def test_a_damaged_configuration_is_refused_by_name(tmp_path, content):
    save_tokenizer(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(content)
    with pytest.raises(ResourceError, match=r"tokenizer_config\.json cannot be read"):
        TokenizerModel().configured_tokens(f"{tmp_path}/tokenizer.json")


@pytest.mark.parametrize("kind", ["bpe", "byte_bpe", "another end token"])
def test_megatrons_tokenizers_open_it_as_the_card_says(trial, tmp_path, kind):
    pytest.importorskip("megatron.core")
    pytest.importorskip("transformers")
    from benchmarks.megatron_reader import build_datasets, card_arguments

    recipe = f'tokenizer.type = "{kind}"'
    if kind == "another end token":
        recipe = f'tokenizer = {{model = "{build(trial)}/tokenizer.model", end_token = "<s>"}}'
    folder = build(trial, recipe)
    (arguments,), dataset = card_arguments(folder), PackedDataset(folder)
    train = build_datasets(arguments, tmp_path / "cache", 2)[0]
    theirs, text = train.config.tokenizer, exported(trial).filter(id=dataset[0].id)["text"].item()
    assert arguments.tokenizer_type == ("GPTSentencePieceTokenizer" if kind == "bpe" else "HuggingFaceTokenizer")
    assert theirs.vocab_size == dataset.vocab_size
    assert [*theirs.tokenize(text), theirs.eod] == dataset[0].tokens.tolist()
    assert train[0]["loss_mask"].sum() == 2048
