import numpy as np
import pytest

from datapipe_assets.resources import extractor_model
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.extractor_model import load_extractor, save_extractor
from datapipe_assets.resources.model_file import EMBEDDED

MODEL = "embedded:extractor.npz"


def test_a_saved_model_loads_unchanged(tmp_path):
    model = load_extractor(MODEL)
    save_extractor(model, tmp_path / "copy.npz")
    np.testing.assert_equal(load_extractor(str(tmp_path / "copy.npz")), model)


@pytest.mark.parametrize("size", [0, 3, 5000])
def test_a_cut_off_file_is_named(tmp_path, size):
    (tmp_path / "cut.npz").write_bytes((EMBEDDED / "extractor.npz").read_bytes()[:size])
    with pytest.raises(ResourceError, match=r"cut\.npz is not an extractor model"):
        load_extractor(str(tmp_path / "cut.npz"))


def test_another_format_is_refused(tmp_path, monkeypatch):
    model = load_extractor(MODEL)
    with monkeypatch.context() as patch:
        patch.setattr(extractor_model, "FORMAT", 99)
        save_extractor(model, tmp_path / "new.npz")
    with pytest.raises(ResourceError, match="format 99"):
        load_extractor(str(tmp_path / "new.npz"))


def test_trees_that_would_read_past_a_row_are_refused(tmp_path):
    model = load_extractor(MODEL)
    wrong = model.first._replace(features=np.full_like(model.first.features, 255))
    save_extractor(model._replace(first=wrong), tmp_path / "wrong.npz")
    with pytest.raises(ResourceError, match="unknown features"):
        load_extractor(str(tmp_path / "wrong.npz"))
