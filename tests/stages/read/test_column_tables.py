import gzip
import io
import json
import traceback
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from datapipe_assets.errors import DatapipeError
from tests.stages.read.reading import read, texts


def stored(table, name):
    file = io.BytesIO()
    if ".parquet" in name:
        pyarrow.parquet.write_table(table, file, compression="none")
    else:
        with (pa.ipc.new_file if name.endswith(".feather") else pa.ipc.new_stream)(file, table.schema) as writer:
            writer.write_table(table)
    return gzip.compress(file.getvalue()) if name.endswith(".gz") else file.getvalue()


@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gz", "a.arrow", "a.feather"])
def test_metadata_has_every_other_field_but_binary_ones(tmp_path, name):
    far = pa.array([2**60], pa.timestamp("ms"))
    table = pa.table(
        {
            "Text": ["One."],
            "id": [7],
            "title": ["A title"],
            "date": [datetime(2026, 1, 2, 3, 4, 5)],
            "far": far,
            "seen": [[{"on": date(2026, 1, 2), "at": datetime(2026, 1, 2, tzinfo=UTC), "icon": b"x"}]],
            "nested_far": pa.StructArray.from_arrays([far], ["at"]),
            "nanoseconds": pa.array([1_500_000_001], pa.timestamp("ns")),
            "labels": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
            "kind": pa.array(["news"]).dictionary_encode(),
            "price": [Decimal("1.50")],
            "score": [float("nan")],
            "blob": [b"\xff"],
            "image": [{"bytes": b"\xff", "path": "a.png"}],
        }
    )
    (record,) = read(tmp_path / name, stored(table, name))
    assert (record.text, record.source_id, record.title, record.date) == ("One.", "7", "A title", "2026-01-02T03:04:05")
    assert json.loads(record.metadata) == {
        "title": "A title",
        "date": "2026-01-02T03:04:05",
        "far": None,
        "seen": [{"on": "2026-01-02", "at": "2026-01-02T00:00:00Z"}],
        "nested_far": {"at": None},
        "nanoseconds": "1970-01-01T00:00:01.500000",
        "labels": {"a": 1},
        "kind": "news",
        "price": "1.50",
        "score": None,
        "image": {"path": "a.png"},
    }


def test_a_picture_is_not_even_loaded(tmp_path):
    table = pa.table({"text": ["One."], "image": [{"bytes": b"P" * 5000, "path": "a.png"}]})
    content = bytearray(stored(table, "a.parquet"))
    picture = pyarrow.parquet.read_metadata(io.BytesIO(content)).row_group(0).column(1)
    start = picture.dictionary_page_offset
    content[start : start + picture.total_compressed_size] = b"\xff" * picture.total_compressed_size
    assert texts(tmp_path / "a.parquet", bytes(content)) == ["One."]


def test_a_chat_and_a_text_that_is_stored_as_bytes(tmp_path):
    chat = pa.table({"messages": [[{"role": "user", "content": "Hi."}]]})
    assert texts(tmp_path / "a.parquet", stored(chat, "a.parquet")) == ["User: Hi."]
    assert texts(tmp_path / "a.parquet", stored(pa.table({"text": ["é".encode()]}), "a.parquet")) == ["é"]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.csv.gz", "a.warc", "a.wacz"])
def test_no_error_shows_a_signed_urls_secret(serve, name):
    address = serve(lambda request: request.reply(200, b"\x1f\x8b\x08 is not what it says"))
    with pytest.raises(DatapipeError, match=f"^{address}/{name} ") as caught:
        read(f"{address}/{name}?Signature=" + "hunter2")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_a_cut_off_file_is_an_error_by_name(tmp_path):
    for name in ("a.parquet", "a.arrow"):
        with pytest.raises(DatapipeError, match=f"{name} cannot be read: it is not valid"):
            read(tmp_path / name, stored(pa.table({"text": ["One." * 100]}), name)[:-100])
