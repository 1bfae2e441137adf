import json
import re
from urllib.parse import unquote, urlsplit

import pytest

from datapipe_assets.errors import DatapipeError
from datapipe_assets.resources.errors import InputMissing
from tests.stages.read.reading import fates, parts_of, read

ROW = json.dumps({"text": "A row."})
CARD = """---
configs:
- config_name: default
  data_files:
  - {split: train, path: "data/train-*"}
  - {split: test, path: ["exam/*"]}
---
# A dataset
"""
DATASET = {
    "README.md": CARD,
    "data/train-00000-of-00001.jsonl": ROW,
    "data/validation-00000-of-00001.jsonl": ROW,
    "exam/questions.jsonl": ROW,
}


def kept(found):
    return [name for name, fate in found.items() if fate == "kept"]


def test_a_datasets_card_and_held_out_splits_have_fates(tmp_path):
    assert list(fates(tmp_path, DATASET).values()) == ["dataset_card", "kept", "held_out_split", "held_out_split"]
    assert kept(fates(tmp_path, splits=["Test"])) == ["exam/questions.jsonl"]
    assert kept(fates(tmp_path, kind="code")) == ["data/train-00000-of-00001.jsonl"]


@pytest.mark.parametrize(
    ("names", "read_names"),
    [
        (["README.md", "train.jsonl", "dev.jsonl", "test_sft.jsonl"], ["train.jsonl"]),
        (["train/0.jsonl", "train/dataset_info.json", "train/state.json", "test/0.jsonl"], ["train/0.jsonl"]),
        (["test-run/train.jsonl", "latest.jsonl"], ["latest.jsonl", "test-run/train.jsonl"]),
        (["README.md", "blood-test.md", "test.jsonl"], ["README.md", "blood-test.md", "test.jsonl"]),
    ],
)
def test_which_folders_are_datasets(tmp_path, names, read_names):
    found = fates(tmp_path, dict.fromkeys(names, ROW))
    assert kept(found) == read_names and len(found) == len(names)


def test_a_dataset_with_nothing_to_train_on_says_how_to_read_it(tmp_path):
    with pytest.raises(DatapipeError, match=r"test\.jsonl is held out: .*`splits`"):
        read(tmp_path, {"README.md": CARD, "test.jsonl": ROW})
    assert kept(fates(tmp_path / "test.jsonl")) == ["test.jsonl"]


@pytest.fixture
def hub(serve, monkeypatch):
    """Serves DATASET as `us/rows`, at the revisions `main` and `v1`, to those who have the token."""

    def entry(name):
        return {"type": "file", "path": name, "size": len(DATASET[name]), "oid": f"{hash(name) % 10**9:040}"}

    def answer(request):
        path = unquote(urlsplit(request.path).path)
        asked = re.fullmatch(r"(?:/api)?/datasets/us/rows(?:/(\w+|paths-info)/(main|v1)/?(.*))?", path)
        if not asked or request.headers["Authorization"] != "Bearer hf_made_up":
            request.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif asked[1] == "resolve":
            start, end = map(int, re.findall(r"\d+", request.headers["Range"]))
            request.reply(206, DATASET[asked[3]].encode()[start : end + 1])
        elif asked[1] in ("tree", "paths-info"):
            request.reply(200, json.dumps([entry(name) for name in DATASET if name.startswith(asked[3])]).encode())
        else:
            request.reply(200, b'{"id": "us/rows"}')

    monkeypatch.setenv("HF_ENDPOINT", serve(answer))
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")


def test_a_dataset_on_the_hub_is_read_as_its_folder_is(hub, tmp_path):
    assert read("hf://datasets/us/rows") == read(tmp_path, DATASET)
    assert list(fates("hf://datasets/us/rows@v1/data/*.jsonl").values()) == ["kept", "held_out_split"]
    assert list(fates("hf://datasets/us/rows/**/validation-*").values()) == ["kept"]


def test_a_mistaken_address_on_the_hub_says_what_to_check(hub):
    with pytest.raises(InputMissing, match="name and revision"):
        parts_of("hf://datasets/us/rows@v2")
    with pytest.raises(DatapipeError, match=r"matches no file\. The dataset has README"):
        parts_of("hf://datasets/us/rows/*.parquet")
    with pytest.raises(DatapipeError, match="Write hf://datasets/OWNER/REPO"):
        parts_of("hf://us/rows")
