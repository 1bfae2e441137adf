import bz2
import gzip
import io
import json
from random import Random

import pyarrow as pa
import pyarrow.parquet
import pytest
import zstandard

from benchmarks.made_up_files import wiki_dump, wiki_page, zipped
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read import containers, discover, pieces
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.parts import read_part
from tests.stages.read.reading import parts_of, response, write

RANDOM = Random(0)
TEXTS = [RANDOM.randbytes(RANDOM.randrange(10, 20_000)).hex() for _ in range(150)]
RECORDS = [response(number, f"<p>{text}".encode()) for number, text in enumerate(TEXTS)]
LINES = "".join(json.dumps({"text": text}) + "\n" * (1 + len(text) % 3) for text in TEXTS).encode()
DUMP = wiki_dump(wiki_page(number, f"Page {number}", text[:999]) for number, text in enumerate(TEXTS))


def parquet(group_rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"text": TEXTS}), file, row_group_size=group_rows)
    return file.getvalue()


def warc(pack):
    """It has a damaged record, and records that hold whole archives, as when a crawler downloads one."""
    inner = b"".join(pack(response(-number, RANDOM.randbytes(2000))) for number in range(200))
    records = [*RECORDS[:50], response("archive", inner), *RECORDS[50:100], response("again", inner), *RECORDS[100:]]
    records[20] = records[20].replace(b"Content-Length: ", b"Content-Length: oops")
    return b"".join(map(pack, records))


def quickly_gzipped(content):
    return gzip.compress(content, 1)


# How each file is made, and whether it has points of entry.
FILES = {
    "a.warc": (lambda: warc(bytes), True),
    "a.warc.gz": (lambda: warc(quickly_gzipped), True),
    "a.warc.zst": (lambda: warc(zstandard.compress), True),
    "whole.warc.gz": (lambda: quickly_gzipped(b"".join(RECORDS)), False),
    "a.jsonl": (lambda: LINES, True),
    "utf16.jsonl": (lambda: LINES.decode().encode("utf-16"), True),
    "a.jsonl.gz": (lambda: quickly_gzipped(LINES), False),
    "a.json": (lambda: json.dumps([{"text": text} for text in TEXTS]).encode(), False),
    "a.csv": (lambda: "\n".join(["text", *(text[:999] for text in TEXTS)]).encode(), False),
    "groups.parquet": (lambda: parquet(7), True),
    "a.parquet": (lambda: parquet(1000), False),
    "a.xml": (lambda: DUMP, True),
    "multistream.xml.bz2": (
        lambda: b"".join(bz2.compress(DUMP[at : at + 1001]) for at in range(0, len(DUMP), 1001)),
        True,
    ),
    "a.xml.bz2": (lambda: bz2.compress(DUMP), False),
    "a.zip": (lambda: zipped({"large.jsonl": LINES, **{f"{n}.txt": "Small." for n in range(9)}}), False),
}


def records_of(parts):
    return [list(read_part(part, Fields(), True)) for part in parts]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_BYTES", {})
    monkeypatch.setattr(pieces, "_USUAL_PIECE_BYTES", 10_000)
    monkeypatch.setattr(discover, "_SMALL_XML_BYTES", 10_000)
    monkeypatch.setattr(containers, "_SHARED_BYTES", 10_000)


@pytest.mark.parametrize("name", FILES)
def test_every_record_is_in_one_piece_just_as_in_the_whole_file(tmp_path, small_pieces, name):
    make, has_points_of_entry = FILES[name]
    write(tmp_path / name, make())
    parts = [Part.model_validate_json(part.model_dump_json()) for part in parts_of(tmp_path / name)]
    (whole,) = records_of([parts[0].model_copy(update={"name": name, "piece": 0, "pieces": 1, "span": None})])
    found = records_of(parts)
    assert len(parts) >= 4 and all(bool(part.span) == has_points_of_entry for part in parts)
    assert len(whole) >= len(TEXTS) and max(map(len, found)) < len(whole) / 3
    assert sorted((record for own in found for record in own), key=lambda each: each[1:3]) == sorted(
        whole, key=lambda each: each[1:3]
    )


def test_files_in_common_crawls_layout_stay_whole(tmp_path, small_pieces):
    write(tmp_path / "CC-MAIN-2026-03/segments/1/warc/a.warc", b"".join(RECORDS))
    assert len(parts_of(tmp_path)) == 1


@pytest.mark.parametrize(
    ("name", "content", "offsets"),
    [("a.jsonl", b'{"text": "a"}\n' * 7, [2, 5]), ("a.parquet", parquet(7), list(range(51, 101)))],
    ids=["jsonl", "parquet"],
)
def test_a_piece_listed_without_a_span_has_the_rows_that_were_dealt_to_it(tmp_path, name, content, offsets):
    write(tmp_path / name, content)
    listed = {"name": f"{name}#1", "location": str(tmp_path / name), "size": 1, "version": "v", "piece": 1, "pieces": 3}
    part = Part.model_validate(listed | {"format": name[2:]})
    assert [record.offset for record in records_of([part])[0]] == offsets
    assert part.identity == (f"{name}#1", "v", 3, ())
