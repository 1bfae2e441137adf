"""What a local store and one on S3 must both do."""

import time
from random import Random

import pytest


def check_contract(store, folder):
    large = Random(0).randbytes(9 << 20)
    (folder / "large").write_bytes(large)
    contents = {"a/empty": b"", "a/b/中文 %20+?#x": b"0123456789", "a/large": large, "ab/other": b"x"}
    stamps = {path: store.put(path, folder / "large" if body is large else body) for path, body in contents.items()}
    assert store.list("") == stamps and list(store.list("a")) == ["a/b/中文 %20+?#x", "a/empty", "a/large"]
    assert store.list("a/") == store.list("a") and store.list("none") == store.list("a/empty") == {}
    assert [abs(time.time() - written) < 600 for written in store.times("a").values()] == [True] * 3
    for path, content in contents.items():
        assert store.get(path) == b"".join(store.stream(path)) == content
        assert store.stamp(path) == stamps[path] and stamps[path].size == len(content)
    for start, end in [(0, 1), (5, 200_001), (len(large) - 3, len(large) + 3)]:
        assert store.get_range("a/large", start, end) == (large[start:end], stamps["a/large"])
    assert store.put("ab/other", b"y") != stamps["ab/other"]

    assert store.stamp("none") is None
    for read in (store.get, lambda path: store.get_range(path, 0, 1), lambda path: list(store.stream(path))):
        with pytest.raises(FileNotFoundError):
            read("a/none")
    store.delete("none")
    store.delete("ab/other")
    store.delete_many([])
    assert len(store.list("")) == 3
    store.delete_many(path for path in contents)
    assert store.list("") == {}
