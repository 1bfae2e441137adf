import json
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.safety import Benchmark, Decontamination
from datapipe_assets.stages.scrub.benchmarks import name_of, read_items
from datapipe_assets.stages.scrub.contamination import BenchmarkIndex

ENGLISH = "Marta's orchard has 1,240 trees. Each gives 35 pears, and she sells a third of them. How many does she keep?"
CHINESE = "小明家的果园有240棵梨树，每棵树结35个梨，他卖掉了三分之一，还剩下多少个梨？"
SHORT = "Which planet has the most moons of all?"
PAGE = "Some words come before it. {} And others follow, 然后是别的话。"


def find(items, *texts, **settings):
    return BenchmarkIndex({"quiz": pl.Series(items)}, Decontamination(**settings)).find(pl.Series(texts)).to_list()


@given(st.sampled_from([ENGLISH, CHINESE, SHORT]), st.randoms(use_true_random=False))
def test_case_spacing_and_punctuation_hide_nothing(item, chance):
    marks = ["", "", "", " ", "\n", "-", "，", "’", "\u200b"]
    letters = re.findall(r"\w", item)
    disguised = "".join(chance.choice([letter.upper(), letter]) + chance.choice(marks) for letter in letters)
    assert find([ENGLISH, CHINESE, SHORT], PAGE.format(disguised), disguised, PAGE, "") == ["quiz", "quiz", None, None]


def test_a_long_part_of_an_item_counts_and_a_short_one_does_not():
    assert find([ENGLISH], ENGLISH[:90], ENGLISH[20:], ENGLISH[:50]) == ["quiz", "quiz", None]


def test_one_phrase_of_a_long_passage_is_too_little():
    passage = " ".join(f"word{number}" for number in range(1000, 1200))
    assert find([passage], passage[:90], passage[:400]) == [None, "quiz"]


def test_what_items_share_is_boilerplate():
    prompt = "Read the following problem with care, and then choose the one best answer from those given below. "
    stem = "Which of the following statements is true?"
    items = [prompt + ENGLISH, prompt + CHINESE, prompt + SHORT, stem, stem, stem, "What is two and two?"]
    assert find(items, prompt, stem, "What is two and two?", ENGLISH) == [None, None, None, "quiz"]


def test_a_passage_that_many_rows_repeat_still_counts():
    assert find([ENGLISH] * 10, PAGE.format(ENGLISH)) == ["quiz"]


def test_web_boilerplate_in_an_item_does_not_count(tmp_path):
    notice = "This website uses cookies to improve your experience while you navigate through the pages of the site."
    (path := tmp_path / "quiz.jsonl").write_text(json.dumps({"question": f"{notice} {ENGLISH}"}))
    assert find(read_items(Benchmark(path=str(path)), path), notice, ENGLISH) == [None, "quiz"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quiz.test.jsonl", "\ufeff" + json.dumps({"Question": SHORT, "choices": ["a", 2]}) + "\r\n\r\n"),
        ("quiz.csv", f"\ufeffQUESTION,choices\r\n{SHORT},a 2\r\n"),
    ],
)
def test_files_are_read_by_field(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    benchmark = Benchmark(path=str(tmp_path / name), fields=("question", "choices"))
    assert (name_of(benchmark), read_items(benchmark, tmp_path / name).to_list()) == ("quiz", [SHORT, "a 2"])


def test_a_benchmark_that_would_find_nothing_is_an_error(tmp_path):
    (path := tmp_path / "quiz.jsonl").write_text('{"problem": "Two and two?"}\n')
    with pytest.raises(DatapipeError, match=r'line 1, has no field "question".*problem'):
        read_items(Benchmark(path=str(path)), path)
    with pytest.raises(DatapipeError, match="nothing to look for"):
        find(["Two and two?"], PAGE)
