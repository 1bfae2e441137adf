import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import load_recipe
from datapipe_assets.recipe.safety import PII_KINDS, Pii


def read(tmp_path, text):
    (tmp_path / "recipe.toml").write_text(text)
    return load_recipe(tmp_path / "recipe.toml").pii


def test_reference_works_keep_only_their_street_addresses():
    assert Pii().kinds_for("web") == Pii().kinds_for("code") == PII_KINDS
    assert set(PII_KINDS) - set(Pii().kinds_for("wiki")) == {"address"}
    assert Pii(enabled=False).kinds_for("web") == ()


@pytest.mark.parametrize(
    ("text", "code", "web"),
    [
        ('[pii]\nkinds = ["email"]', ("email",), ("email",)),
        ("[pii]\nkinds = []", (), ()),
        ('[pii.kinds]\ncode = ["email"]', ("email",), PII_KINDS),
        ('[pii.kinds.code]\nkinds = ["email"]', ("email",), PII_KINDS),
        ("[pii.kinds.code]\nenabled = false", (), PII_KINDS),
    ],
)
def test_kinds_are_set_for_all_sources_or_for_one_kind(tmp_path, text, code, web):
    pii = read(tmp_path, text)
    assert (pii.kinds_for("code"), pii.kinds_for("web")) == (code, web)
    assert Pii.model_validate_json(pii.model_dump_json()) == pii


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[pii]\nkinds = ["mail"]', r"`pii\.kinds\.0`: Input should be 'email'"),
        ('[pii.kinds]\nnovels = ["email"]', r"pii\.kinds\.novels.*'books'"),
        ("[pii.kinds.code]\nemail = true", r"`pii\.kinds\.code`: give a list"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(DatapipeError, match=message):
        read(tmp_path, text)
