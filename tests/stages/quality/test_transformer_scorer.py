"""Needs the `scorers` extra, and downloads unitary/toxic-bert."""

import polars as pl
import pytest

from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.errors import ResourceError

transformers = pytest.importorskip("transformers")
TEXTS = pl.Series(["You are a stupid idiot and everyone hates you.", "The library opens at nine. " * 400, "", "你好"])


def score(**scorer):
    return Scoring(Recipe(quality={"scorers": [{"name": "extra", "languages": ["en"], **scorer}]})).score(TEXTS)


def test_toxic_bert_scores_in_batches_and_lowers_quality():
    settings = {"model": "hf://unitary/toxic-bert", "label": "toxic", "higher_is_better": False, "max_tokens": 64}
    scores = score(**settings)
    rude, polite, _, chinese = scores["score_extra"]
    assert (rude > 0.9, polite < 0.1, chinese) == (True, True, None)
    assert scores["quality"][0] < Scoring(Recipe()).score(TEXTS)["quality"][0]
    assert score(**settings, batch_size=1)["score_extra"][:3].to_list() == pytest.approx([rude, polite, _], abs=1e-4)


def test_a_wrong_label_lists_the_right_ones():
    with pytest.raises(ResourceError, match="Its labels: toxic, severe_toxic"):
        score(model="hf://unitary/toxic-bert", label="rude")


def tiny_model(folder, kind, outputs):
    config = transformers.BertConfig(hidden_size=4, num_hidden_layers=1, num_attention_heads=1, num_labels=outputs)
    model = kind(config)
    if hasattr(model, "classifier"):
        model.classifier.weight.data.zero_()
        model.classifier.bias.data.fill_(2)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained("unitary/toxic-bert").save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("outputs", "settings", "expected"),
    [(1, {}, 0.8808), (1, {"output_range": [0, 5]}, 0.4), (4, {"label": "LABEL_2"}, 0.25)],
)
def test_reward_regression_and_exclusive_outputs(tmp_path, outputs, settings, expected):
    folder = tiny_model(tmp_path, transformers.BertForSequenceClassification, outputs)
    assert score(model=folder, **settings)["score_extra"][0] == pytest.approx(expected, abs=1e-3)


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    with pytest.raises(ResourceError, match="not a trained sequence classifier"):
        score(model=tiny_model(tmp_path, transformers.BertModel, 1))
