"""Needs the `scorers` extra. The models are tiny, with random weights, and run on the CPU."""

from random import Random

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from datapipe_assets.resources import transformer_model
from datapipe_assets.resources.transformer_model import Transformer

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")
WORDS = ["<end>", "<unknown>", "a", "b", "c", "incomprehensibilities"]
TEXTS = ["", " ", *(" ".join(Random(n).choices(WORDS[2:], k=n)) for n in (40, 1, 9, 3, 100, 9, 3, 1))]


@pytest.fixture(params=["Bert", "GPT2"])
def folder(request, tmp_path, monkeypatch):
    """Saved in half precision, with a tokenizer that pads on the left and knows no limit, like many reward models."""
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unknown>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", padding_side="left")
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "max_position_embeddings": 64}
    config = getattr(transformers, f"{request.param}Config")(vocab_size=len(WORDS), initializer_range=0.3, **sizes)
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_config(config).bfloat16().save_pretrained(tmp_path)
    return tmp_path


def test_a_score_does_not_depend_on_its_batch(folder):
    model = Transformer(folder)
    alone = np.concatenate([model.logits([text], 1, 512) for text in TEXTS])
    assert alone.std(axis=0).min() > 0.01 and model.logits([], 4, 512).shape == (0, 2)
    for batch_size in (3, 100):
        assert model.logits(TEXTS, batch_size, 512) == pytest.approx(alone, abs=1e-5)


def test_batches_are_made_by_the_number_of_tokens(folder):
    model, widths = Transformer(folder), []
    model._model.register_forward_pre_hook(
        lambda _, __, inputs: widths.append(inputs["input_ids"].shape[1]), with_kwargs=True
    )
    model.logits(["a b c", WORDS[-1], "b " * 12, "a"], 2, 512)
    assert widths == [1, 12]


def test_mixed_precision_only_rounds(folder, monkeypatch):
    exact = Transformer(folder).logits(TEXTS, 4, 512)
    monkeypatch.setattr(transformer_model, "_half_type", lambda device: torch.bfloat16)
    mixed = Transformer(folder).logits(TEXTS, 4, 512)
    assert mixed.dtype == np.float32 and 0 < np.abs(mixed - exact).max() < 0.1
