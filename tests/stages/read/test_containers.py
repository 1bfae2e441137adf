import gzip
import io
import json
import tarfile

import pytest

from benchmarks.made_up_files import Drawn, pdf, zipped
from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read import containers
from tests.stages.read.reading import fates, read, response

ROW = json.dumps({"text": "A row."}).encode()
MIT = b"Permission is hereby granted, free of charge, to any person obtaining a copy of this software"


def tarred(files, compression=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as package:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if content is None:
                entry.type, entry.linkname = tarfile.SYMTYPE, "../outside.txt"
            entry.size = len(content or b"")
            package.addfile(entry, io.BytesIO(content or b""))
    return file.getvalue()


PACKERS = {
    "a.zip": zipped,
    "a.tar": tarred,
    "a.tgz": lambda files: tarred(files, "gz"),
    "a.tar.bz2": lambda files: tarred(files, "bz2"),
    "a.tar.xz": lambda files: tarred(files, "xz"),
}


@pytest.mark.parametrize("name", PACKERS)
def test_every_member_is_read_or_has_a_fate_and_none_is_written(tmp_path, name):
    files = {
        "./data/train.jsonl.gz": gzip.compress(ROW),
        "data/test.jsonl": ROW,
        "../../escape.txt": b"A text.",
        "paper.pdf": pdf([[Drawn("A paper.", 72, 300)]]),
        "pages.warc": response(1, b"<p>A page."),
        "inner.zip": zipped({"deep.md": "Deep."}),
        "cut.jsonl.gz": gzip.compress(ROW)[:-12],
        "figures.csv": b"x,y\n" + b"1,2\n" * 2000,
        "logo.png": b"x",
        "__MACOSX/._paper.pdf": b"x",
    }
    found = read(tmp_path / "in/put" / name, PACKERS[name](files))
    assert {each.file.removeprefix(f"{name}/"): each.text or each.fate for each in found if each.fate != "bad_row"} == {
        "data/train.jsonl.gz": "A row.",
        "data/test.jsonl": "held_out_split",
        "escape.txt": "A text.",
        "paper.pdf": "A paper.",
        "pages.warc": "A page.",
        "inner.zip/deep.md": "Deep.",
        "cut.jsonl.gz": "unreadable_file",
        "figures.csv": "unreadable_file",
        "logo.png": "unknown_format",
    }
    assert "bad_row" not in {each.fate for each in found}
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [name]


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "outside.txt").write_text("A secret.")
    assert fates(tmp_path / "in/a.tar", tarred({"link.txt": None})) == {"a.tar/link.txt": "not_data"}


@pytest.mark.parametrize("length", [1024, 1100, 1600])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_off_tar_file_says_so_after_what_it_holds(tmp_path, pack, length):
    found = fates(tmp_path / "a.tar", pack(tarred({"a.txt": b"One.", "b.txt": b"Two." * 100})[:length]))
    assert (found["a.tar/a.txt"], found["a.tar"]) == ("kept", "unreadable_file")


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_bomb_is_refused_before_any_member_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(containers, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    (record,) = read(tmp_path / name, PACKERS[name]({"a.txt": b"One.", "b.txt": b" " * (4 << 20)}))
    assert record.fate == "record_too_large" and "200 times its size" in record.problem


def test_nesting_has_a_limit(tmp_path):
    content = zipped({"a.txt": "Deep."})
    for depth in range(1, containers.MAX_DEPTH + 2):
        (record,) = read(tmp_path / "a.zip", content)
        assert record.fate == ("kept" if depth <= containers.MAX_DEPTH else "record_too_large")
        content = zipped({"a.zip": content})


def test_a_wrong_field_name_is_an_error_if_nothing_else_can_be_read(tmp_path):
    with pytest.raises(DatapipeError, match=r"a\.zip/a\.jsonl has no row .* these hold text: body"):
        read(tmp_path / "a.zip", zipped({"a.jsonl": '{"body": "A row."}'}))


def test_a_packed_tree_of_code_has_its_licences(tmp_path):
    files = {"repo/src/a.py": b"a = 1\n", "repo/LICENSE": MIT, "b.py": b"b = 2\n"}
    found = read(tmp_path / "a.tgz", tarred(files, "gz"), kind="code")
    assert [(each.fate, each.license) for each in found] == [("kept", "unknown"), ("not_code", None), ("kept", "MIT")]
