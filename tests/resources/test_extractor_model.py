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


def test_a_model_of_another_version_is_refused_with_advice(tmp_path, monkeypatch):
    model = load_extractor(MODEL)
    with monkeypatch.context() as patch:
        patch.setattr(extractor_model, "FORMAT", 1)
        save_extractor(model, tmp_path / "old.npz")
    with pytest.raises(ResourceError, match=r"old\.npz has format 1.*Train it again"):
        load_extractor(str(tmp_path / "old.npz"))


def test_weights_that_the_kernel_would_read_past_are_refused(tmp_path):
    model = load_extractor(MODEL)
    wrong = model.network._replace(first=model.network.first[:-4])
    save_extractor(model._replace(network=wrong), tmp_path / "wrong.npz")
    with pytest.raises(ResourceError, match="`first` has the wrong shape"):
        load_extractor(str(tmp_path / "wrong.npz"))
