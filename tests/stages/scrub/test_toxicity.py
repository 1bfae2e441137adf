from importlib.resources import files

import polars as pl
import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.safety import Toxicity
from datapipe_assets.resources.linear_model import load_linear
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.scrub.toxicity import score_toxicity
from datapipe_assets.stages.scrub.word_lists import count_listed_words, read_word_lists
from datapipe_assets.text.structure import prose_of

MODELS = {language: load_linear(locate(source), "toxicity") for language, source in Toxicity().models.items()}
ABUSE = {
    "en": "You are a stupid, pathetic idiot. Shut up, you ignorant moron, nobody wants your garbage here. ",
    "zh": "这些人真恶心，又蠢又坏，素质低下，都是垃圾，赶紧滚出去。",
}
SUBJECTS = {
    "en": "The law of 1964 banned discrimination by race or sex. Black and gay veterans of the war died of cancer.",
    "zh": "该法律禁止基于种族和性别的歧视。战争结束后，许多黑人士兵和女性护士因疾病去世。",
}


def score(language, *texts):
    return score_toxicity(pl.Series(texts), pl.Series([language] * len(texts)), MODELS).to_list()


def article(language):
    folder = files("datapipe_assets.demo") / "texts" / language
    texts = pl.Series([path.read_text(encoding="utf-8") for path in sorted(folder.iterdir())[:3]])
    return "\n".join(prose_of(texts))


@pytest.mark.parametrize("language", MODELS)
def test_a_page_that_is_half_abuse_goes_wherever_the_abuse_stands(language):
    clean = article(language)
    abuse, middle = ABUSE[language] * (len(clean) // len(ABUSE[language])), len(clean) // 2
    assert score(language, clean)[0] < 0.5
    pages = [ABUSE[language], abuse + clean, clean[:middle] + abuse + clean[middle:], clean + abuse]
    assert min(score(language, *pages)) > 0.8


@pytest.mark.parametrize(("language", "curse"), [("en", " What a fucking stupid mess. "), ("zh", "真他妈的恶心。")])
def test_an_essay_with_swear_words_or_a_quoted_insult_stays(language, curse):
    clean = article(language)
    third = len(clean) // 3
    swearing = curse.join([clean[:third], clean[third : 2 * third], clean[2 * third :], ""])
    assert max(score(language, swearing, clean[:third] + ABUSE[language] * 3 + clean[third:])) < 0.8


def test_a_long_text_with_several_slurs_is_judged_by_its_worst_passages():
    clean = article("en") * 2
    third = len(clean) // 3

    def scattered(*words):
        insults = [f" These {word} are stupid, disgusting scum. I hate the pathetic idiots. " for word in words]
        return "".join(insult * 2 + clean[n * third : (n + 1) * third] for n, insult in enumerate(insults))

    plain, hateful = score("en", scattered("men", "cooks", "bosses"), scattered("troons", "retards", "ragheads"))
    assert plain < 0.8 < hateful


def test_only_the_prose_is_judged():
    code = "\n\n```python\n" + "kill(stupid_idiot, moron)  # shut up, idiot\n" * 60 + "```"
    table = "\n\n```\n" + "total = sum(values) / len(values)\n" * 300 + "```"
    assert score("en", SUBJECTS["en"] + code, ABUSE["en"] + table) == score("en", SUBJECTS["en"], ABUSE["en"])


def test_a_score_does_not_depend_on_the_batch():
    texts = [article("en") * 40, ABUSE["en"], "", "я" * 1000, article("en") * 50]
    assert score("en", *texts) == [score("en", text)[0] for text in texts]


@pytest.mark.parametrize("language", MODELS)
def test_hard_subjects_and_empty_texts_are_not_abuse(language):
    assert max(score(language, SUBJECTS[language], "", "...")) < Toxicity().threshold


def test_a_language_with_no_model_is_unscored():
    assert score("de", "Guten Tag") == [None]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n\r\n"])
def test_listed_words_match_whole_words_in_any_case_and_chinese_without_spaces(tmp_path, start, line_end):
    path = tmp_path / "words.txt"
    path.write_bytes((start + line_end.join(["ASS", "# a comment", "free money", "赌博", "Ärger"])).encode())
    expected = {
        "A first-class passage.": 0,
        "What an ass, ass!": 2,
        "FREE\n  Money and ＦＲＥＥ-money": 2,
        "禁止网上赌博活动，赌*博也不行": 2,
        "他们打赌。博士输了": 0,
        "他是ass吗, ärger": 2,
    }
    assert count_listed_words(pl.Series(list(expected)), read_word_lists([path])).to_list() == list(expected.values())


def test_an_entry_that_would_match_everything_is_refused(tmp_path):
    (tmp_path / "words.txt").write_text("fine\n***\n")
    with pytest.raises(DatapipeError, match=r"words\.txt"):
        read_word_lists([tmp_path / "words.txt"])
