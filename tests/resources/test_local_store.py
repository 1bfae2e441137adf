import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.object_store import ObjectStore
from tests.store_contract import check_contract


@pytest.fixture
def store(tmp_path):
    return ObjectStore(url=str(tmp_path / "store"))


def test_it_does_what_a_store_must(store, tmp_path):
    check_contract(store, tmp_path)
    assert list((tmp_path / "store").iterdir()) == [] and store.client_options() is None


def test_a_tag_keeps_the_form_that_stored_manifests_hold(store):
    store.put("a", b"x" * 255)
    os.utime(store.address("a"), ns=(0, 0xABCDEF * 1000))
    assert store.stamp("a").etag == f'"{os.stat(store.address("a")).st_ino:x}-abcdef-ff"'  # noqa: PTH116


def test_a_write_outlasts_a_delete_that_removes_its_empty_folder(store):
    def churn(name):
        for _ in range(300):
            store.put(f"a/b/{name}", b"x")
            assert f"a/b/{name}" in store.list("a")
            store.delete(f"a/b/{name}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, "xyz"))


def test_a_killed_write_is_not_listed_and_can_be_removed(store, tmp_path):
    store.put("a/table#two", b"whole")
    (tmp_path / "store/a/table#1").write_bytes(b"ha")
    assert list(store.list("a")) == ["a/table#two"]
    store.remove_partial_writes()
    assert [path.name for path in (tmp_path / "store/a").iterdir()] == ["table#two"]


@pytest.mark.parametrize(("code", "kind"), [(errno.ESTALE, TransientError), (errno.ENOSPC, ResourceError)])
def test_a_failed_write_is_typed_and_leaves_the_old_object(store, tmp_path, monkeypatch, code, kind):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    store.put("a", b"old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(ResourceError, match=f"Cannot write .*/a: {os.strerror(code)}") as failure:
        store.put("a", b"new")
    assert failure.type is kind and [path.read_bytes() for path in (tmp_path / "store").iterdir()] == [b"old"]


def test_no_path_leads_out_of_the_store(store, tmp_path):
    (tmp_path / "other").touch()
    for use in (store.get, store.delete, lambda path: store.delete_many([path]), lambda path: store.put(path, b"")):
        with pytest.raises(ResourceError, match="leads out"):
            use("../other")


def test_it_starts_no_thread_that_a_fork_would_lose(store):
    program = f"""
import psutil, sys
from datapipe_assets.resources.object_store import ObjectStore
store = ObjectStore(url={store.url!r})
store.put("a/b", b"x"), store.get("a/b"), store.list("a"), store.delete("a/b")
print(psutil.Process().num_threads(), "boto3" in sys.modules, "dagster" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1", "False", "False"]
