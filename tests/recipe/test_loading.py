import re
from pathlib import Path

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import PRESETS, load_recipe
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.recipe.reference import commented_recipe, reference_page


def load(folder, text):
    (folder / "recipe.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_recipe(folder / "recipe.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[qualty]", "`qualty` is not a key. The nearest is `quality`."),
        ("dedup.minhash.treshold = 1", "The nearest is `dedup.minhash.threshold`."),
        ("rules.languages.zh.MIN_WORDS = 1", "The nearest is `rules.languages.zh.min_words`."),
        ('[[sources]]\npath = "a"\nknd = "web"', "The nearest is `sources.0.kind`."),
        ("quality.threshold = 7", "`quality.threshold`: Input should be less than or equal to 1."),
        ("rules.min_words = true", "`rules.min_words`: give a number, or false"),
        ("quality = ", "is not valid TOML"),
        ("a = " + "[" * 5000, "is not valid TOML"),
        ("[rules]".encode("utf-16"), "is not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(DatapipeError, match=rf"recipe\.toml.*{re.escape(message)}"):
        load(tmp_path, text)


def test_a_bom_and_crlf_change_nothing_and_paths_are_relative_to_the_file(tmp_path):
    recipe = load(
        tmp_path,
        '\ufeff[language]\r\n\r\nmodel = "lid.bin"\r\n[toxicity.models]\r\nen = "hf://a/b/c"\r\nzh = "zh.npz"\r\n',
    )
    assert recipe.language.model == f"{tmp_path}/lid.bin"
    assert recipe.toxicity.models == {"en": "hf://a/b/c", "zh": f"{tmp_path}/zh.npz"}


def test_the_commented_recipe_shows_the_true_defaults(tmp_path):
    tables = [table for table in commented_recipe().split("\n\n") if "\n# [" not in f"\n{table}"]
    uncommented = re.sub(r"(?m)^# (\w+ = (?!\.\.\.).*)", r"\1", "\n\n".join(tables))
    assert uncommented.count("\nenabled = true") > 6
    assert load(tmp_path, commented_recipe()) == load(tmp_path, uncommented) == Recipe()


@pytest.mark.parametrize("name", PRESETS)
def test_presets_load(name):
    assert load_recipe(PRESETS[name]) != Recipe()


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/recipe.md").read_text() == reference_page()
