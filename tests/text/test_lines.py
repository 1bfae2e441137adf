import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.stages.dedup.passages import find_sentences, hash_lines
from datapipe_assets.text.lines import find_lines, without_lines, word_offsets
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words


def without(texts, numbers):
    return without_lines(pl.Series(texts, dtype=pl.String), pl.Series(numbers, dtype=pl.List(pl.UInt32))).to_list()


@pytest.mark.parametrize(
    ("text", "numbers", "left"),
    [
        ("a\nb\nc", [1], "a\nc"),
        ("a\n\nb\n\nc\n\nd", [4, 2, 2], "a\n\nd"),
        ("a\n\nb\n\nc", [0, 4], "b"),
        ("a\nb\n\nc", [1], "a\n\nc"),
        ("a\n\n```\nx\n\n\n\ny\n```", [0], "```\nx\n\n\n\ny\n```"),
        ("a", [0], ""),
    ],
)
def test_a_removal_closes_its_own_gap_and_no_other(text, numbers, left):
    assert without([None, text, "a\n\n\nb"], [[], numbers, []]) == [None, left, "a\n\n\nb"]


@given(st.lists(st.tuples(st.text("a中\n", max_size=40), st.lists(st.integers(0, 9))), min_size=1, max_size=4))
def test_all_other_lines_stay_in_any_batch(cases):
    for (text, numbers), left in zip(cases, without(*zip(*cases, strict=True)), strict=True):
        assert left.split() == [line for number, line in enumerate(text.split("\n")) if line and number not in numbers]


def test_only_plain_prose_can_be_removed():
    text = """This line is plain and may go.
# A heading of some words
- an item of some words
> a quotation of some words
It calls `main` at the start.
Then for all of them we have
$$ a = b + c $$
The steps are as follows:
| a cell | another cell |
| --- | --- |
```
Words inside a fence.
```
So may this one, at $5 or $10."""
    texts = as_utf8(pl.Series([text]))
    lines, words = find_lines(texts), find_words(texts)
    assert np.flatnonzero(hash_lines(texts, lines, words, word_offsets(lines, words))).tolist() == [0, 13]


@pytest.mark.parametrize(
    "sentences",
    [
        ['He said "Go." ', "It costs 3.5 at a.b now! ", "Why"],
        ["他说：“走吧。”", "真的吗？！", "“好。”"],
        ["यह घर है। ", "वह बड़ा है।"],
        ["هل أنت هنا؟ ", "یہ گھر ہے۔ ", "نعم."],
        ["ሰላም ነው። ", "Բարև ձեզ։ ", "Բարև: ", "ភាសាខ្មែរ។", "မြန်မာ။", "བོད་སྐད། ", "end"],
        ["วันนี้ อากาศดีมากและเราจะไปเดินเล่นที่สวน ", "พรุ่งนี้ฝนจะตก"],
    ],
)
def test_sentences_end_as_their_script_ends_them(sentences):
    texts = as_utf8(pl.Series(["".join(sentences)]))
    found = find_sentences(texts, find_lines(texts), np.ones(1, np.bool_))
    assert [texts.data[start:end].tobytes().decode() for start, end in zip(*found[:2], strict=True)] == sentences
