import polars as pl
import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.language import Language
from datapipe_assets.resources.fasttext_model import load_fasttext
from datapipe_assets.resources.model_file import locate
from datapipe_assets.stages.language.detection import check_languages, detect_languages, language_fate

MODEL = load_fasttext(locate(Language().model))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The river rises in the hills\nand reaches the sea after forty miles."),
        ("zh", "这条河发源于山区，流经四十公里后注入大海。"),
        ("zh", "這條河發源於山區，流經四十公里後注入大海。"),
        ("ja", "この川は山間部に源を発し、四十キロ流れて海に注いでいます。"),
        ("de", "Der Fluss entspringt in den Bergen und mündet nach vierzig Kilometern ins Meer."),
        ("ru", "Река берёт начало в горах и через сорок километров впадает в море."),
        ("und", "| 12 | 13 |\n| --- | 14.5 |"),
        ("und", ""),
    ],
)
def test_languages_are_named(language, text):
    assert detect_languages(pl.Series([text]), MODEL, 1200)["language"].item() == language


def test_a_long_text_is_judged_by_more_than_its_opening():
    text = "Sign in to read the whole story. " * 40 + "Der Fluss entspringt in den Bergen und mündet ins Meer. " * 400
    assert detect_languages(pl.Series([text]), MODEL, 1200)["language"].item() == "de"


@pytest.mark.parametrize(
    ("settings", "kind", "expected"),
    [
        ({}, "web", ["kept", "uncertain_language", "kept", "other_language"]),
        ({}, "math", ["kept", "kept", "kept", "other_language"]),
        ({"thresholds": {"DE": 0.5}}, "web", ["other_language"] * 3 + ["kept"]),
        ({"thresholds": {"*": 0.8}}, "web", ["kept", "uncertain_language", "uncertain_language", "kept"]),
        ({"enabled": False}, "web", ["kept"] * 4),
    ],
)
def test_fates(settings, kind, expected):
    tagged = pl.DataFrame({"language": ["en", "en", "zh", "de"], "language_score": [0.85, 0.75, 0.75, 0.99]})
    assert tagged.with_columns(fate=language_fate(Language(**settings), kind))["fate"].to_list() == expected


def test_a_language_that_the_model_lacks_is_an_error():
    with pytest.raises(DatapipeError, match="names english"):
        check_languages(Language(thresholds={"english": 0.5}), MODEL)
