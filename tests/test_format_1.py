"""A home made by commit 60d533e, moved, with its inputs gone. Beside it lies what that release printed of it.

It holds five demo articles in two WARC files and three rows of kind `wiki`, and one page was taken down.
"""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

from datapipe_assets.insight.documents import ledger, scan_documents
from datapipe_assets.insight.explain import explain
from datapipe_assets.insight.status import status_of
from datapipe_assets.loader import PackedDataset
from datapipe_assets.maintenance.garbage import find_garbage, remove
from tests.conftest import Pipeline
from tests.samples import dataset_bytes, files_under


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("data") / "home-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Pipeline(tmp_path, shards=2, buckets=1)


def test_it_reads_as_it_did_and_nothing_is_written(old):
    before, view = files_under(old.folder), old.corpus.view()
    exported, listed = (pl.read_ndjson(old.folder / f"{name}.jsonl") for name in ("export", "ledger"))
    documents = scan_documents(view).filter(fate="kept").select(exported.columns).collect()
    assert documents.drop("quality").rows() == exported.drop("quality").rows()
    assert pl.concat(ledger(view)).select(listed.columns).rows() == listed.rows()
    status, printed = status_of(view), json.loads((old.folder / "status.json").read_text())
    assert (status.documents, Path(status.dataset).name) == (printed["documents"], Path(printed["dataset"]).name)
    assert len(PackedDataset(status.dataset)) == status.documents and explain(view, exported["id"][0])[0].tokens
    assert not status.is_current and files_under(old.folder) == before


def test_a_run_keeps_its_text_tokenizer_takedown_and_datasets(old):
    datasets = {folder: dataset_bytes(folder) for folder in old.folder.glob("home/store/datasets/*/*")}
    assert old.run() == []
    remove(old.plan, find_garbage(old.plan))
    listed, exported = (pl.read_ndjson(old.folder / f"{name}.jsonl") for name in ("ledger", "export"))
    assert old.ledger().select("id", "fate").rows() == listed.select("id", "fate").rows()
    assert old.documents().filter(fate="kept")["text"].to_list() == exported["text"].to_list()
    assert all(dataset_bytes(folder) == content for folder, content in datasets.items())
    assert {content["tokenizer.model"] for content in datasets.values()} == {
        dataset_bytes(old.dataset)["tokenizer.model"]
    }
    assert status_of(old.corpus.view()).is_current and old.run() == [] and old.worked == []
