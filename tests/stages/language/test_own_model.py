import polars as pl
import pytest

from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.stages.language.detection import check_languages, detect_languages, language_fate
from datapipe_assets.stages.language.training import train_language

ENGLISH, CHINESE = "the river reaches the sea", "這條河 發源於 山區"
RUSSIAN, NORWEGIAN = "река впадает в море", "elva renner ut i sjøen"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its two labels for Norwegian have the same texts, so each gets half the probability."""
    labelled = {"eng_Latn": ENGLISH, "cmn_Hani": CHINESE, "RU": RUSSIAN, "nob_Latn": NORWEGIAN, "nor_Latn": NORWEGIAN}
    texts, labels = pl.Series([*labelled.values()] * 40), pl.Series([*labelled] * 40)
    return train_language(texts, labels, tmp_path_factory.mktemp("model") / "own.bin")


def test_labels_become_codes_and_those_of_one_language_add_up(model):
    texts = pl.Series([ENGLISH, CHINESE, RUSSIAN, NORWEGIAN, "12 34", None])
    found = detect_languages(texts, model, 1200)
    assert found["language"].to_list() == ["en", "zh", "ru", "no", "und", "und"]
    assert found["script"].to_list() == ["Latn", "Hant", "Cyrl", "Latn", None, None]
    assert model.top(texts)["probability"][3] < 0.7
    assert found["language_score"][:4].min() > 0.9
    assert detect_languages(texts[:0], model, 1200).schema == found.schema


@pytest.mark.parametrize("name", ["eng_latn", "en"])
def test_a_threshold_may_name_the_label_or_the_code(model, name):
    settings = Language(thresholds={name: 0.8})
    check_languages(settings, model)
    found = detect_languages(pl.Series([ENGLISH, RUSSIAN]), model, 1200)
    assert found.select(language_fate(settings, "web")).to_series().to_list() == ["kept", "other_language"]


def test_fasttext_gives_the_named_label_and_not_the_winner(model):
    texts = pl.Series([f"{RUSSIAN}\n{RUSSIAN}", f"the\n</s> {ENGLISH}"])
    english = model.probability(texts, "__label__eng_Latn")
    assert english[0] < 0.1 < 0.9 < english[1] <= 1
    assert model.top(texts)["probability"].max() <= 1
    with pytest.raises(ResourceError, match="no label 'klingon'"):
        model.probability(texts, "klingon")
