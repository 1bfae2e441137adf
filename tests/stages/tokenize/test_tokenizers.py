import io
import json
import random
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sentencepiece
import tokenizers

from datapipe_assets.demo.articles import ARTICLES
from datapipe_assets.recipe.mixture import Mixture
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.tokenizer_model import NamedTokens, load_codec
from datapipe_assets.stages.tokenize import encode as encoding
from datapipe_assets.stages.tokenize.bpe import train_bpe
from datapipe_assets.stages.tokenize.encode import Encoder, token_type
from datapipe_assets.stages.tokenize.sample import draw_passages, sampling_rates
from datapipe_assets.stages.tokenize.special import find_special_tokens
from datapipe_assets.stages.tokenize.train import train_by_library, train_tokenizer

ROOT = Path(__file__).parents[3]
TYPES = ["bpe", "unigram", "byte_bpe", "wordpiece"]
TEXTS = [article.text for article in ARTICLES]
FRAGMENTS = [
    *["</s>", "<s>", "<unk>", "<0x41>", "▁", "▅", "\ue000", "##", "Ġ", "\n", "\n\n", "\t", " ", "    ", "\u00a0"],
    *["，", "（Ａ）", "𠮷", "🙂", "é", "e\u0301", "\ufffd", "the", "中国", "12345", "x" * 300, "'s", "."],
]


def documents(texts):
    ids = [f"{random.Random(number).getrandbits(128):032x}" for number in range(len(texts))]
    return pl.DataFrame({"id": ids, "text": texts})


def train(texts=TEXTS, **settings):
    passages = draw_passages(documents(texts), np.ones(len(texts)), seed=0)
    return train_tokenizer(passages, Tokenizer(**settings))


@cache
def trained(kind):
    return train(type=kind)


def encode(model, texts, **settings):
    codec, settings = load_codec(model), Tokenizer(**settings)
    encoder = Encoder(codec, *find_special_tokens(codec, settings, NamedTokens()), settings.subword_sampling)
    table = encoder.encode_documents(documents(texts), settings.seed)
    assert table["round_trips"].all()
    return [np.frombuffer(tokens, token_type(codec.vocab_size)).tolist() for tokens in table["tokens"]]


def awkward_texts():
    chance = random.Random(0)
    return ["".join(chance.choices(FRAGMENTS, k=chance.randint(1, 12))) for _ in range(400)]


def library_of(model):
    if model.startswith(b"{"):
        library = tokenizers.Tokenizer.from_buffer(model)
        return library.token_to_id("</s>"), lambda text: library.encode(text).ids, library.decode
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    return library.eos_id(), library.encode, library.decode


@pytest.mark.parametrize("kind", TYPES)
def test_any_text_comes_back_exactly_and_never_holds_the_end_token(kind):
    texts = TEXTS + awkward_texts()
    end, _, decode = library_of(trained(kind))
    for text, ids in zip(texts, encode(trained(kind), texts), strict=True):
        assert decode(ids[:-1]) == text
        assert ids.index(end) == len(ids) - 1


@pytest.mark.parametrize("kind", TYPES)
def test_ids_are_those_of_the_models_own_library(kind):
    texts = TEXTS + [text for text in awkward_texts() if not any(mark in text for mark in ("▁", "</s>", "<unk>"))]
    _, reference, _ = library_of(trained(kind))
    assert [ids[:-1] for ids in encode(trained(kind), texts)] == [reference(text) for text in texts]


@pytest.mark.parametrize("kind", TYPES)
def test_training_again_gives_the_same_model(kind):
    assert train(type=kind) == trained(kind)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("text", ["a", "中", "…", "▅ ▅"])
def test_a_sample_far_too_small_for_the_vocabulary_still_trains(kind, text):
    model = train([text], type=kind, vocab_size=128_000)
    texts = [TEXTS[0], TEXTS[-1], "a ▁ b"]
    assert [library_of(model)[2](ids[:-1]) for ids in encode(model, texts)] == texts


def test_a_vocabulary_smaller_than_the_alphabet_is_kept_to():
    assert load_codec(train(vocab_size=600)).vocab_size == 600


def test_one_long_line_is_learned_from():
    assert len(encode(train(["zebra crossing " * 5000]), ["zebra crossing " * 100])[0]) < 210


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_subword_sampling_depends_on_the_seed_and_the_document_alone(kind):
    model, texts = trained(kind), [*TEXTS[:3], "a▁b </s>"]
    sampled = encode(model, texts, subword_sampling=0.2)
    assert sampled[:2] == encode(model, texts[:2], subword_sampling=0.2)
    assert sampled not in (encode(model, texts), encode(model, texts, subword_sampling=0.2, seed=1))
    assert [library_of(model)[2](ids[:-1]) for ids in sampled] == texts


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_subword_sampling_is_the_same_in_another_process(kind, tmp_path):
    (tmp_path / "model").write_bytes(trained(kind))
    code = f"from {__name__} import *; print(encode(open(sys.argv[1], 'rb').read(), TEXTS[:2], subword_sampling=0.2))"
    there = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], cwd=ROOT)
    assert json.loads(there) == encode(trained(kind), TEXTS[:2], subword_sampling=0.2)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_segmentations_are_drawn_as_often_as_the_library_draws_them(kind):
    library, text, draws = sentencepiece.SentencePieceProcessor(model_proto=trained(kind)), " the water", 4000
    ours = Counter(tuple(ids[:-1]) for ids in encode(trained(kind), [text] * draws, subword_sampling=0.3))
    theirs = Counter(map(tuple, library.encode([text] * draws * 5, enable_sampling=True, alpha=0.3, nbest_size=-1)))
    assert len(ours) > 10
    assert max(abs(ours[ids] - theirs[ids] / 5) for ids in ours + theirs) / draws < 0.04


@pytest.mark.parametrize(("seed", "pieces"), [(0, 2500), (1, 6000), (2, 128_000)])
def test_our_bpe_trainer_writes_the_file_that_sentencepieces_does(seed, pieces):
    chance = random.Random(seed)
    scripts = [
        "привет",
        "Ωμέγα",
        "안녕",
        "かなカナー漢",
        "مرحبا",
        "हिन्दी",
        "１２",
        "aaaaa",
        "abab",
        "\r\n",
        "\x1f",
        "\0",
        "=" * 40,
    ]
    mixed = ["".join(chance.choices(FRAGMENTS + scripts, k=12)).replace("▅", "")[:1000] for _ in range(300)]
    passages = [text[:1000] for text in TEXTS] + mixed
    assert train_bpe(passages, pieces, 0.995) == train_by_library(passages, pieces, 0.995, "bpe")


@pytest.mark.parametrize("kind", [*TYPES, "dummy prefix"])
def test_a_long_text_is_encoded_in_parts_to_the_same_ids(kind, monkeypatch):
    model = with_dummy_prefix() if kind == "dummy prefix" else trained(kind)
    texts = ["\n\n".join(TEXTS), "short", "中国" * 3000, "a </s> b " * 1000]
    whole = encode(model, texts)
    monkeypatch.setattr(encoding, "LONG_TEXT_BYTES", 2000)
    monkeypatch.setattr(encoding, "PART_BYTES", 3000)
    in_parts = encode(model, texts)
    if kind in ("unigram", "wordpiece"):  # These choose within a whole word or text, and one has no words.
        assert [library_of(model)[2](ids[:-1]) for ids in in_parts] == texts
        assert len(in_parts[0]) == len(whole[0])
    else:
        assert in_parts == whole


def with_dummy_prefix():
    model = io.BytesIO()
    options = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "byte_fallback": True}
    passages = (text[:1000] for text in TEXTS)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=passages, model_writer=model, model_type="bpe", vocab_size=3000, minloglevel=2, **options
    )
    return model.getvalue()


@pytest.mark.parametrize("kind", TYPES)
def test_a_begin_token_starts_each_document_and_no_text_turns_into_it(kind):
    model = train(TEXTS[:3], type=kind, begin_token=True)
    (ids,) = encode(model, ["a <s> b"], begin_token=True)
    assert ids[0] == load_codec(model).token_id("<s>")
    assert ids[0] not in ids[1:]


def test_an_end_token_that_is_also_an_ordinary_piece_stays_text():
    pieces = [("<unk>", 0.0), ("</s>", 0.0), *((letter, -5.0) for letter in "</s>a")]
    library = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))
    library.add_special_tokens(["</s>"])
    library.decoder = tokenizers.decoders.Fuse()
    assert encode(library.to_str().encode(), ["a</s>a"]) == [[6, 2, 3, 4, 5, 6, 1]]


def test_a_files_own_truncation_is_ignored():
    library = tokenizers.Tokenizer.from_buffer(trained("wordpiece"))
    library.enable_truncation(8)
    assert encode(b"\xef\xbb\xbf" + library.to_str().encode(), TEXTS[:1]) == encode(trained("wordpiece"), TEXTS[:1])


@pytest.mark.parametrize("content", [b"", b"not a model", b"{}", json.dumps({"model": 3}).encode()])
def test_a_corrupt_model_is_refused_by_name(content):
    with pytest.raises(ResourceError, match=r"mine\.model"):
        load_codec(content, "mine.model")


def test_the_sample_follows_the_mixture():
    mixture = Mixture(groups=[{"name": "a", "weight": 1}, {"name": "b", "weight": 3}])
    (rates,) = sampling_rates(Tokenizer(sample_bytes=1_000_000), mixture, [np.array([9e6, 1e6, 0])])
    corpus = documents(["a" * 10_000] * 900 + ["b" * 500_000] * 2)
    sample = "".join(draw_passages(corpus, rates[[0] * 900 + [1] * 2], seed=0))
    assert (sample.count("a"), sample.count("b")) == pytest.approx((250_000, 750_000), rel=0.15)


def test_phases_share_the_sample_by_their_budgets():
    phases = [
        {"name": name, "token_budget": n, "groups": [{"name": "a", "weight": 1}]} for name, n in [("x", 3), ("y", 1)]
    ]
    rates = sampling_rates(Tokenizer(sample_bytes=10**6), Mixture(phases=phases), [np.array([1e7, 0])] * 2)
    assert [own[0] for own in rates] == pytest.approx([0.075, 0.025])


def test_token_types_follow_megatrons_rule():
    assert (token_type(65_499), token_type(65_500)) == (np.uint16, np.int32)
