from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_fates
from datapipe_assets.text.lines import without_lines
from tests.samples import CHINESE, ENGLISH, gibberish

GOOD = ENGLISH[0]
LINES = [f"The {gibberish(number, lines=1)[:-1]} and more" for number in range(12)]


def signals(texts, language="en", kind="web"):
    documents = pl.DataFrame({"text": texts, "language": language, "url": None, "license": None}).cast(pl.String)
    return measure_signals(documents, kind, remove_lines=True).hstack(documents.select("language", "license"))


def fate(text, language="en", kind="web", **bounds):
    return rule_fates(signals([text], language, kind), Rules(**bounds), kind)[0]


@pytest.mark.parametrize(
    ("texts", "language"), [(CHINESE, "zh"), ([text for text in ENGLISH if "    " not in text], "en")]
)
def test_good_articles_pass(texts, language):
    assert set(rule_fates(signals(texts, language), Rules(), "web")) == {"kept"}


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("too_short", GOOD[:150]),
        ("too_few_words", "Extraordinarily " * 20),
        ("few_letters", GOOD + " 1234567" * 400),
        ("few_distinct_lines", "\n".join(LINES[:1] * 9)),
        ("lorem_ipsum", GOOD + " Lorem Ipsum."),
        ("copyright_signs", GOOD + " ©" * 6),
        ("error_page", "404: Page Not Found. " + GOOD),
        ("repeated_5grams", " ".join(LINES[:1] * 9)),
        ("duplicate_paragraphs", "\n\n".join(LINES[:6] + LINES[:3])),
        ("duplicate_lines", "\n".join(LINES[:6] + LINES[:3])),
        ("top_ngram", " cheap watches ".join(gibberish(1).split()[:60])),
        ("duplicate_ngrams", " ".join(LINES[:6] + LINES[:2])),
        ("word_length", " ".join(word * 3 for word in gibberish(1).split())),
        ("many_hashes", gibberish(1).replace(" ", " #", 30)),
        ("bullet_lines", "\n".join(f"- {line}." for line in LINES)),
        ("ellipsis_lines", "\n".join(f"{line}..." for line in LINES)),
        ("few_alphabetic_tokens", GOOD + " ".join(f"{number}" for number in range(150))),
        ("few_stop_words", gibberish(1)),
        ("curly_bracket", GOOD + "\nfunction main() { return"),
        ("few_sentences", " ".join(LINES).replace(".", "") + "."),
        ("unpunctuated_lines", "\n".join(LINES)),
        ("short_lines", GOOD + "".join(f"\n{line[4:22]}." for line in [*LINES, *gibberish(99).split("\n")])),
    ],
    ids=lambda value: value[:22],
)
def test_each_rule_names_its_reason(reason, text):
    assert fate(text) == reason


def test_chinese_is_counted_in_words():
    assert signals(["我们在北京大学学习。"], "zh")["words"][0] == 4
    assert fate("".join(CHINESE[0].split("\n")[:1]) * 9, "zh") == "repeated_5grams"


def test_numbers_and_addresses_are_single_tokens():
    found = signals(["It's 1,000.5 at https://a.example/b-c, (see a.b)..."])
    assert found["words"][0] == 7 and found["alphabetic_token_share"][0] == pytest.approx(6 / 11)


def test_the_line_filter_spares_code_and_chinese():
    text = (
        "Share this\nPlease enable JavaScript to go on.\n\nThis line has enough words.\n    return\n"
        + "x" * 1001
        + " a b"
    )
    assert (
        without_lines(pl.Series([text]), signals([text])["removed_lines"])[0]
        == "This line has enough words.\n    return"
    )
    assert signals(["标题\n正文"], "zh")["removed_lines"].to_list() == [[]]


def test_web_rules_spare_other_kinds():
    novel, formulas = gibberish(1, lines=8_000), "\n".join(f"\\frac{{x_{n}}}{{{n}}} = y^{n}" for n in range(60))
    assert (fate(novel), fate(novel, kind="books")) == ("too_long", "kept")
    assert (fate(formulas), fate(formulas, kind="math")) == ("few_letters", "kept")


def test_bounds_by_language_and_kind():
    assert fate(GOOD, min_words=5000) == "too_few_words"
    assert fate(GOOD, min_words=5000, languages={"EN": {"min_words": False}}) == "kept"
    assert fate(GOOD, kind="books", min_words=5000) == "kept"
    assert fate(GOOD, kind="books", kinds={"books": {"min_words": 5000}}) == "too_few_words"
    assert (fate(GOOD + " ©", max_copyright_signs=0), fate("x", enabled=False)) == ("copyright_signs", "kept")


@given(st.lists(st.sampled_from(["a", "bb", "ccc"]), min_size=5, max_size=60))
def test_repeats_agree_with_counting_by_hand(words):
    text = " ".join(words)
    found = signals([text]).row(0, named=True)
    grams = [tuple(words[start : start + 5]) for start in range(len(words) - 4)]
    assert found["repeated_5gram_share"] == pytest.approx((len(grams) - len(set(grams))) / len(words))
    ((top, times),) = Counter(map(" ".join, zip(words, words[1:], strict=False))).most_common(1)  # noqa: RUF007
    assert found["top_2gram_characters"] == pytest.approx(len(top) * times * (times > 1) / len(text))


@given(
    st.lists(st.text(st.sampled_from("ab 1.,'’\n中。-:/{…"), max_size=40), min_size=1, max_size=5),
    st.sampled_from(["en", "zh"]),
)
def test_signals_do_not_depend_on_the_batch(texts, language):
    assert signals(texts, language).equals(pl.concat(signals([text], language) for text in texts))
