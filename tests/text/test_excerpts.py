import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.text.excerpts import excerpts


@given(st.lists(st.text("ab é语\n", max_size=400), min_size=1, max_size=5))
def test_short_texts_stay_whole_and_long_ones_shrink(texts):
    for text, excerpt in zip(texts, excerpts(pl.Series(texts), 100), strict=True):
        assert excerpt == text if len(text.encode()) <= 100 else len(excerpt) <= 103


def test_an_excerpt_is_spread_over_the_text_and_counted_in_bytes():
    texts = pl.Series(["".join(letter * 1000 for letter in "abcd"), "".join(letter * 1000 for letter in "甲乙丙丁")])
    assert excerpts(texts, 12).to_list() == ["aaa\nbbb\nccc\nddd", "甲\n乙\n丙\n丁"]
