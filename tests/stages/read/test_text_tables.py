import bz2
import csv
import io
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read.record import id_from
from datapipe_assets.stages.read.rows import read_rows
from tests.samples import CHINESE
from tests.stages.read.reading import fates, read, texts

TEXTS = ['One, "two"; three.', CHINESE[0][:150].replace("\n", "")]
ROWS = [{"id": str(number), "text": text} for number, text in enumerate(TEXTS)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
CHAT = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": [{"type": "text", "text": "So."}]}]


def as_csv(rows, separator=",", line_end="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=line_end).writerows([rows[0], *map(dict.values, rows)])
    return file.getvalue()


SAVED = {
    "a.jsonl.bz2": bz2.compress(LINES.encode()),
    "a.jsonl.xz": lzma.compress(LINES.encode()),
    "cr.jsonl": LINES.replace("\n", "\r"),
    "utf16.jsonl": LINES.encode("utf-16"),
    "gbk.jsonl": LINES.encode("gbk"),
    "array.json": json.dumps(ROWS),
    "indented.json": "\ufeff" + json.dumps(ROWS, indent=2, ensure_ascii=False),
    "objects.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "tags": [{"a": 1}], "data": ROWS}),
    "title.csv": "Export, of March\r\n,\r\n" + as_csv(ROWS),
    "sep.csv": "sep=;\r\n" + as_csv(ROWS, ";"),
    "cr.csv": as_csv(ROWS, line_end="\r"),
    "pipes.csv": as_csv(ROWS, "|"),
    "gbk.csv": as_csv(ROWS).encode("gbk"),
    "excel.tsv": as_csv(ROWS, "\t").encode("utf-16"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_records_however_it_was_saved(tmp_path, name):
    expected = [(id_from(row["id"], None, row["text"]), row["text"]) for row in ROWS]
    assert [(record.id, record.text) for record in read(tmp_path / name, SAVED[name])] == expected


@pytest.mark.parametrize("above", ["", "sep=;\n", "Questions of March\n\n", "Questions, March;\n;\n"])
def test_the_header_is_found_without_a_fields_name(tmp_path, above):
    (tmp_path / "a.csv").write_text(f"{above}question;answer\nWhy, then?;So.\n")
    assert [row.fields for row in read_rows(tmp_path / "a.csv")] == [{"question": "Why, then?", "answer": "So."}]


@given(st.lists(st.text('ab ,"\n', min_size=1).map("A {}.".format), min_size=1), st.sampled_from(",;\t"))
def test_rightly_quoted_cells_are_read_as_they_were_written(tmp_path_factory, cells, separator):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_text(as_csv([{"id": number, "text": cell} for number, cell in enumerate(cells)], separator), newline="")
    assert [row.fields["text"] for row in read_rows(path)] == cells


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(
    "cells",
    [['"Open', "Plain", 'Closed"'], ['"Hello" she said.', "Plain"], ['"Open', "Plain", 'A "word" in it', "Last"]],
)
def test_an_open_quote_merges_no_rows(tmp_path, separator, cells):
    lines = [f"{number}{separator}{cell}\n" for number, cell in enumerate(cells)]
    assert texts(tmp_path / "a.csv", "".join([f"id{separator}text\n", *lines])) == cells


@pytest.mark.parametrize("rest", ['"Cut off', '"Open\nand so on\n2,"Quoted"\n'])
def test_a_quote_after_which_rows_cannot_be_told_apart_is_an_error(tmp_path, rest):
    with pytest.raises(DatapipeError, match=r"a\.csv cannot be read: the row at line 3 has a stray or open quote"):
        read(tmp_path / "a.csv", f"id,text\n0,Fine\n1,{rest}")


@pytest.mark.parametrize(("name", "content"), [("a.csv", "id,text\n1,\n2\n"), ("a.csv", 'text\n""\n\n""\n'),
                                               ("a.jsonl", '{"text": null}\n{"text": ""}')])  # fmt: skip
def test_an_empty_cell_is_an_empty_text(tmp_path, name, content):
    assert [record.fate for record in read(tmp_path / name, content)] == ["empty", "empty"]
    assert [row.fields["text"] for row in read_rows(tmp_path / name, ["Text"])] == ["", ""]


@pytest.mark.parametrize("form", ["%s", "[%s]"])
def test_half_a_surrogate_pair_costs_only_itself(tmp_path, form):
    (record,) = read(tmp_path / "a.json", form % r'{"text": "a\ud83d \\ud83d \ud83d\ude00", "note": "\udc00"}')
    assert (record.text, json.loads(record.metadata)) == ("a \\ud83d 😀", {"note": "\ufffd"})


def test_a_long_array_is_streamed_and_a_cut_one_is_an_error(tmp_path):
    rows = [{"text": f"Row {number}. " * 100 + "End."} for number in range(1000)]
    assert texts(tmp_path / "a.json", json.dumps(rows)) == [row["text"] for row in rows]
    for cut in (-1, -10):
        with pytest.raises(DatapipeError, match=r"a\.json cannot be read: it"):
            read(tmp_path / "a.json", json.dumps(rows)[:cut])


@pytest.mark.parametrize(
    ("row", "field", "text", "metadata"),
    [
        ({"Doc": {"Body": "A.", "N": [1]}, "id": 1}, "doc.body", "A.", {"Doc": {"N": [1]}}),
        ({"doc.body": "A."}, "doc.body", "A.", None),
        ({"q": "A?", "hint": None, "a": "B.", "n": 1}, "q, hint,a", "A?\n\nB.", {"n": 1}),
        ({"q": "A?", "a": ["B.", "C."]}, ("q", "a"), "A?\n\nB.\n\nC.", None),
        ({"messages": CHAT, "n": 1}, "text", "User: Why?\n\nAssistant: So.", {"n": 1}),
        ({"chosen": CHAT}, "chosen", "User: Why?\n\nAssistant: So.", None),
        ({"conversations": [{"from": "gpt", "value": "```\nx\n```"}]}, "text", "Assistant:\n\n```\nx\n```", None),
        ({"doc": {"text": "A."}}, "text", "A.", None),
        ({"text": "A.", "messages": CHAT}, "text", "A.", {"messages": CHAT}),
    ],
)
def test_where_a_rows_text_can_be(tmp_path, row, field, text, metadata):
    (record,) = read(tmp_path / "a.jsonl", json.dumps(row), text_field=field)
    assert (record.text, record.metadata and json.loads(record.metadata)) == (text, metadata)


@pytest.mark.parametrize(
    ("content", "field", "advice"),
    [
        (
            '{"n": 1, "doc": {"body": "A long text."}, "by": "Me"}',
            "text",
            "--text-field; these hold text: doc.body, by",
        ),
        ('{"a": {"text": "A."}, "b": {"text": "B."}}', "text", "these hold text: a.text, b.text"),
        ('{"title": "A", "body": "B."}', "title,bdy", 'no row with the field "bdy"'),
        ("<html>Access denied</html>", "text", r"not one line of JSON [^-]*\. Mend or replace the file[^-]*$"),
    ],
)
def test_the_advice_can_help(tmp_path, content, field, advice):
    with pytest.raises(DatapipeError, match=advice):
        read(tmp_path / "a.jsonl", content, text_field=field)


def test_a_table_without_rows_is_on_record(tmp_path):
    assert fates(tmp_path, {"a.jsonl": "", "b.csv": "id,text\n"}) == {"a.jsonl": "empty", "b.csv": "empty"}


def test_a_settings_file_beside_the_data_is_no_error(tmp_path):
    files = {"a.jsonl": LINES, "settings.json": json.dumps({"seed": 1}, indent=1)}
    assert fates(tmp_path, files) == {"a.jsonl": "kept", "settings.json": "not_data"}


def test_every_licence_of_a_row_of_code_counts(tmp_path):
    rows = [
        {"text": "a"},
        {"text": "b", "license": None},
        {"text": "c", "metadata": {"license": ["MIT", "GPL-3.0"]}},
        {"text": "# SPDX-License-Identifier: GPL-2.0-only", "license": "MIT"},
    ]
    found = read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)), kind="code")
    assert [each.license for each in found] == ["unknown", "unknown", "MIT AND GPL-3.0", "MIT AND GPL-2.0-only"]
