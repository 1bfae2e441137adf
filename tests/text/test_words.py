import re
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datapipe_assets.text.hashing import hash_runs
from datapipe_assets.text.lines import find_lines, word_offsets
from datapipe_assets.text.ngrams import hash_ngrams
from datapipe_assets.text.utf8 import as_utf8
from datapipe_assets.text.words import find_words

batches = st.lists(st.text("aZ9é中𠀀 \n.，😀", max_size=12), max_size=5)
quickly = settings(derandomize=True, deadline=None, max_examples=150)


def utf8(texts):
    return as_utf8(pl.Series(texts, dtype=pl.String))


def pieces(texts, find):
    batch = utf8(texts)
    spans = find(batch)
    found = [batch.data[start:end].tobytes().decode() for start, end in zip(spans.starts, spans.ends, strict=True)]
    return [found[first:last] for first, last in pairwise(spans.offsets)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Two words.", ["Two", "words"]),
        ("我用Python3写代码。", ["我", "用", "Python3", "写", "代", "码"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("한국어 단어", ["한국어", "단어"]),
        ("ภาษาไทยเป็นภาษาที่ใช้๑๒ปี", ["ภา", "ษา", "ไทย", "เป็น", "ภา", "ษา", "ที่", "ใช้", "๑๒", "ปี"]),
        ("ພາສາລາວ", ["ພາ", "ສາ", "ລາວ"]),
        ("ភាសាខ្មែរ។", ["ភា", "សា", "ខ្មែរ"]),
        ("မြန်မာဘာသာ။", ["မြန်", "မာ", "ဘာ", "သာ"]),
        ("བོད་ཀྱི་སྐད།", ["བོད", "ཀྱི", "སྐད"]),
        ("私はコーヒーを飲みます。", ["私", "は", "コーヒー", "を", "飲", "みます"]),
        ("می\u200cخواهم بروم", ["می\u200cخواهم", "بروم"]),
        ("Ինչո՞ւ ոչ։", ["Ինչո՞ւ", "ոչ"]),
        ("ሰላም፡ዓለም።", ["ሰላም", "ዓለም"]),
        (None, []),
    ],
)
def test_words_follow_their_script(text, words):
    assert pieces([text], find_words) == [words]


@quickly
@given(batches)
def test_words_match_their_definition_in_any_batch(texts):
    assert pieces(texts, find_words) == [re.findall("[aZ9é]+|[中𠀀]", text) for text in texts]


@quickly
@given(batches)
def test_lines_are_those_of_split_and_hold_their_words(texts):
    lines = [text.split("\n") for text in texts]
    assert pieces(texts, find_lines) == lines
    batch = utf8(texts)
    each_line_alone = find_words(utf8([line for text in lines for line in text]))
    assert list(word_offsets(find_lines(batch), find_words(batch))) == list(each_line_alone.offsets)


def test_hashes_ignore_case_and_width_but_not_order():
    hashes = find_words(utf8(["Café CAFÉ ｃａｆé facé"])).hashes
    assert hashes[0] == hashes[1] == hashes[2] != hashes[3]


@quickly
@given(st.lists(st.text("กราเ้ក្ាက်္のカー中a ", max_size=12), max_size=4))
def test_unspaced_words_hold_every_letter_in_any_batch(texts):
    found = pieces(texts, find_words)
    assert found == [pieces([text], find_words)[0] for text in texts]
    assert ["".join(words) for words in found] == [text.replace(" ", "") for text in texts]


def test_ngrams_stay_inside_their_text():
    grams = hash_ngrams(find_words(utf8(["a b c a b c", "a b", "", "c b a"])), 3)
    assert list(grams.offsets) == [0, 4, 4, 4, 5]
    assert grams.hashes[0] == grams.hashes[3]
    assert len(set(grams.hashes)) == 4


def test_a_run_hash_sees_words_and_their_order_only():
    words = find_words(utf8(["one two", "One, two!", "two one"]))
    first, same, swapped = hash_runs(words.hashes, words.offsets)
    assert first == same != swapped
