import numpy as np
import pytest

from datapipe_assets.stages.extract.engine import main_text
from datapipe_assets.stages.extract.markdown.writer import block_texts
from datapipe_assets.stages.extract.model.network import chances_of
from training.extractor.labels import examples_from
from training.extractor.measures import f1_of, shingle_match
from training.extractor.pages import SourcePage
from training.extractor.shorten import shortened


def page(number):
    """Its main text is in the `wanted` element, which comes first on every other page."""
    main, other = (" ".join(f"{word}{number}x{n}" for n in range(30)) for word in ("m", "o"))
    parts = [f"<div class=wanted>{main}</div>", f"<div class=other>{other}</div>"][:: 1 if number % 2 else -1]
    return SourcePage("wcxb", "wcxb", f"https://{number}.example/", "".join(parts).encode(), None, main, None, None)


@pytest.fixture
def fit(monkeypatch):
    pytest.importorskip("torch")
    from training.extractor import fit, network

    monkeypatch.setattr(network, "_EPOCHS", 4)
    return fit


def test_training_is_repeatable_and_carries_over_to_new_hosts(fit):
    examples = list(examples_from(map(page, range(152))))
    assert [example.labels.tolist() for example in examples[:2]] == [[0, 1], [1, 0]]
    model = fit.fit_extractor(examples[2:])
    np.testing.assert_equal(model, fit.fit_extractor(examples[2:]))
    for example in examples[:2]:
        assert main_text(example.layout.tree, model) == example.page.gold_text


def test_the_kernel_predicts_what_torch_does(fit):
    nested = b"".join(
        b"<div class=part><h2>Part %d</h2><ul><li>a, b<li><a href=c>c</a></ul></div>" % n for n in range(9)
    )
    pages = [each._replace(html=each.html + nested) for each in map(page, range(40))]
    lessons = fit.lessons_from(list(examples_from(pages)))
    model = fit.fit_network(lessons)
    features = lessons[0].features
    np.testing.assert_allclose(chances_of(features, model.export()), model.chances(features), rtol=1e-3)


def test_a_long_article_is_shortened_to_its_opening():
    paragraphs = [" ".join(f"w{number}x{n}" for n in range(40)) for number in range(10)]
    html = "".join(f"<p>{text}</p>" for text in [*paragraphs, "A teaser stays here."]).encode()
    [example] = examples_from([page(0)._replace(html=html, page_type="article", gold_text="\n".join(paragraphs))])
    short = shortened(example, np.random.default_rng(0))
    assert block_texts(short.layout) == [*paragraphs[:3], "A teaser stays here."]
    assert short.labels.tolist() == [1, 1, 1, 0]


def test_measures():
    assert shingle_match("a b c d e", "a b c d") == pytest.approx((1 / 2, 1, 2 / 3))
    assert shingle_match("一二三四五", "一二三，四").f1 == pytest.approx(2 / 3)
    snippets = page(0)._replace(gold_text=None, must_have=["a  b", "c"], must_not_have=["d", "e"])
    assert f1_of([snippets], ["a\nb d"]) == 0.5
