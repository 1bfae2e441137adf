import pytest

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.language import LanguageModel
from datapipe_assets.resources.model_file import EMBEDDED
from datapipe_assets.resources.quality import (
    ContentScorer,
    PerplexityModel,
    SpamModel,
    TransformerModel,
)
from datapipe_assets.resources.toxicity import ToxicityModel

MODELS = {
    "language.bin": LanguageModel,
    "content.npz": ContentScorer,
    "perplexity_zh.npz": PerplexityModel,
    "toxicity_en.npz": ToxicityModel,
}
DAMAGE = {"empty": lambda data: b"", "cut": lambda data: data[: len(data) // 2], "text": lambda data: b"hello\n" * 99}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", MODELS)
def test_a_corrupt_model_fails_by_name(tmp_path, name, damage):
    (tmp_path / name).write_bytes(DAMAGE[damage]((EMBEDDED / name).read_bytes()))
    with pytest.raises(ResourceError, match=name):
        MODELS[name]().load(str(tmp_path / name))


@pytest.mark.parametrize("resource", [*MODELS.values(), TransformerModel])
def test_a_missing_model_fails_by_name(tmp_path, resource):
    with pytest.raises(ResourceError, match="nowhere"):
        resource().load(str(tmp_path / "nowhere"))


def test_a_corrupt_kenlm_file_fails_by_name(tmp_path):
    (tmp_path / "words.arpa").write_text("\\data\\\nngram 1=5\n")
    with pytest.raises(ResourceError, match=r"words\.arpa"):
        PerplexityModel().load(str(tmp_path / "words.arpa"))


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(ResourceError, match="scores toxicity, not spam"):
        SpamModel().load("embedded:toxicity_en.npz")


def test_the_embedded_files_stay_under_40_mb():
    assert sum(path.stat().st_size for path in EMBEDDED.iterdir()) < 40_000_000
