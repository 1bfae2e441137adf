import pytest

from datapipe_assets.recipe.language_codes import language_code
from datapipe_assets.recipe.recipe import Recipe

LABELS = {
    "en": ["en", "EN", "eng", "eng_Latn", "__label__eng_Latn", "eng_latn", "en-US", "en_Latn_GB"],
    "zh": ["__label__cmn_Hans", "cmn_Hani", "zho_Hant", "zh-CN", "zh-Hant-TW", "chi"],
    "ar": ["arb_Arab", "ara_Arab"],
    "fa": ["pes_Arab", "prs_Arab", "fas_Arab"],
    "no": ["nob", "nb", "nor", "nob_Latn"],
    "nn": ["nno_Latn"],
    "ms": ["zsm_Latn", "msa"],
    "id": ["ind_Latn", "in"],
    "sw": ["swh_Latn"],
    "es": ["es-419"],
    "tl": ["fil_Latn", "tgl_Latn"],
    "sq": ["als_Latn"],
    "gsw": ["__label__als", "gsw_Latn"],
    "arz": ["arz_Arab"],
    "yue": ["yue_Hant"],
    "ceb": ["ceb_Latn", "CEB"],
    "old_english": ["Old_English"],
    "*": ["*"],
}


@pytest.mark.parametrize("code", LABELS)
def test_every_name_of_a_language_gives_one_code(code):
    assert {language_code(label) for label in [code, *LABELS[code]]} == {code}


def test_a_recipe_may_use_any_name_of_a_language():
    recipe = Recipe.model_validate(
        {
            "rules": {"languages": {"deu_Latn": {"min_words": 7}}},
            "quality": {"max_perplexity": {"cmn_Hani": 9}},
            "toxicity": {"models": {"eng_Latn": "mine.npz"}},
        }
    )
    assert recipe.rules.languages["de"].min_words == 7
    assert recipe.quality.max_perplexity == {"zh": 9} and recipe.toxicity.models["en"] == "mine.npz"
