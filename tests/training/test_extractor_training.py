import lightgbm
import numpy as np
import pytest

from datapipe_assets.resources.extractor_model import DEPTH
from datapipe_assets.stages.extract.engine import main_text
from datapipe_assets.stages.extract.model.scores import predict
from training.extractor.fit import as_forest, fit_extractor
from training.extractor.labels import examples_from
from training.extractor.measures import f1_of, shingle_f1
from training.extractor.pages import SourcePage


def page(number):
    """Its main text is in the `wanted` element, which comes first on every other page."""
    main, other = (" ".join(f"{word}{number}x{n}" for n in range(30)) for word in ("m", "o"))
    parts = [f"<div class=wanted>{main}</div>", f"<div class=other>{other}</div>"][:: 1 if number % 2 else -1]
    return SourcePage("wcxb", "wcxb", f"https://{number}.example/", "".join(parts).encode(), None, main, None, None)


def test_training_is_repeatable_and_carries_over_to_new_hosts():
    examples = list(examples_from(map(page, range(152))))
    assert [example.labels.tolist() for example in examples[:2]] == [[0, 1], [1, 0]]
    model = fit_extractor(examples[2:])
    np.testing.assert_equal(model, fit_extractor(examples[2:]))
    for example in examples[:2]:
        assert main_text(example.layout.tree, model) == example.page.gold_text


def test_the_kernel_predicts_what_lightgbm_does():
    rows = np.random.default_rng(0).integers(50, size=(500, 5)).astype(np.float32)
    settings = {"objective": "binary", "max_depth": DEPTH, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, rows[:, 0] + rows[:, 3] > 2 * rows[:, 4]), 10)
    np.testing.assert_allclose(predict(as_forest(booster), rows, np.arange(500)), booster.predict(rows), atol=1e-5)


def test_measures():
    assert shingle_f1("a b c d e", "a b c d") == pytest.approx(2 / 3)
    assert shingle_f1("一二三四五", "一二三，四") == pytest.approx(2 / 3)
    snippets = page(0)._replace(gold_text=None, must_have=["a  b", "c"], must_not_have=["d", "e"])
    assert f1_of([snippets], ["a\nb d"]) == 0.5
