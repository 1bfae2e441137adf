import random

import numpy as np
import polars as pl
import pytest

from datapipe_assets.resources.model_file import locate
from datapipe_assets.resources.ngram_model import load_ngrams
from datapipe_assets.stages.quality.perplexity import perplexity_of, train_perplexity
from datapipe_assets.stages.quality.sample import Sample


def perplexities(model, *texts):
    return perplexity_of(Sample(pl.Series(texts)), model)


@pytest.mark.parametrize("max_entries", [1 << 19, 256])
def test_perplexity_is_the_number_of_equal_choices_whether_or_not_ngrams_are_pruned(max_entries):
    chance, words = random.Random(0), [f"w{letter}" for letter in "abcdefghijklmnop"]
    texts = [" ".join(chance.choices(words, k=500)) for _ in range(201)]
    assert perplexities(train_perplexity(pl.Series(texts[1:]), max_entries), texts[0]) == pytest.approx(16, rel=0.1)


def test_two_words_of_context_are_used():
    text = "a x b c x d " * 80
    assert perplexities(train_perplexity(pl.Series([text] * 5)), text) < 1.05


@pytest.mark.parametrize(
    ("language", "words", "space"),
    [
        ("en", "it was one of the first times that the city had been used as a place for the games", " "),
        ("zh", "这 座 城 市 是 中 国 历 史 上 最 重 要 的 文 化 中 心 之 一", ""),
    ],
)
def test_word_order_counts(language, words, space):
    model = load_ngrams(locate(f"embedded:perplexity_{language}.npz"))
    fluent, backwards, empty = perplexities(model, space.join(words.split()), space.join(words.split()[::-1]), "")
    assert 3 * fluent < backwards < empty < np.inf


def test_words_in_the_other_script_do_not_count():
    model, text = load_ngrams(locate("embedded:perplexity_zh.npz")), "这座城市是中国历史上最重要的文化中心之一"
    alone, mixed, foreign = perplexities(model, text, text + " torch.nn.Conv2d(kernel_size)", "kernel size")
    assert alone == mixed < foreign


def test_code_and_formulas_do_not_count():
    model, text = load_ngrams(locate("embedded:perplexity_en.npz")), "The city was one of the first to hold the games."
    alone, marked_up = perplexities(model, text, f"{text}\n\n```c\nint qzx = frob(nitz);\n```\n\n$$\\frac{{x}}{{y}}$$")
    assert alone == marked_up
