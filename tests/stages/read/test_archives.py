import gzip
import tempfile
import zipfile
import zlib
from itertools import accumulate
from pathlib import Path

import brotlicffi
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Source
from datapipe_assets.stages.read.discover import discover
from datapipe_assets.stages.read.parts import read_part

PAGE = "<html><head><title>t</title></head><body><p>鎔基说：“你好”。这是一段用来测试编码的中文文字。</p></body></html>"
BODY = PAGE.encode()
PACKINGS = {"warc": bytes, "warc.gz": gzip.compress, "warc.zst": zstandard.ZstdCompressor(write_checksum=True).compress}


def record(number, body=BODY, headers="Content-Type: text/html", status="200 OK", kind="response"):
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{number}>\r\nWARC-Target-URI: http://a.example/{number}"
    )
    return f"{head}\r\nContent-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def read(content, name="file.warc"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        source = Source(path=f"{folder}/{name}")
        (found,) = discover(source, "")
        return list(read_part(found.parts[0], source, respect_opt_out=True))


@pytest.mark.parametrize("ending", PACKINGS)
def test_offsets_lead_to_their_records_and_ids_do_not_depend_on_packing(ending):
    members = [PACKINGS[ending](record(number)) for number in range(3)]
    found = read(b"".join(members), f"File.{ending.upper()}")
    assert [each.offset for each in found] == [0, *accumulate(map(len, members[:2]))]
    assert [each.id for each in found] == [read(record(number))[0].id for number in range(3)]


def test_a_file_gzipped_as_one_member_reads_whole():
    assert len(read(gzip.compress(b"".join(map(record, range(5)))), "a.warc.gz")) == 5


def test_wacz_arc_and_wet(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.wacz", "w") as package:
        package.writestr("archive/data.warc.gz", gzip.compress(record(1)))
    assert read((tmp_path / "a.wacz").read_bytes(), "a.wacz")[0].html.decode() == PAGE

    http = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE.encode()
    version = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
    arc = b"filedesc://a.arc 0.0.0.0 20010101000000 text/plain %d\n%s\n" % (len(version), version)
    (page,) = read(arc + b"http://a.example/ 0.0.0.0 20010203000000 text/html %d\n%s\n" % (len(http), http), "a.arc")
    assert (page.url, page.date, page.html.decode()) == ("http://a.example/", "2001-02-03T00:00:00Z", PAGE)

    wet = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Type: text/plain\r\nContent-Length: 5\r\n\r\nhello\r\n\r\n"
    assert read(wet, "a.warc.wet")[0].text == "hello"


@pytest.mark.parametrize(
    ("body", "header"),
    [
        (gzip.compress(PAGE.encode()), "Content-Encoding: GZIP"),
        (zlib.compress(PAGE.encode()), "Content-Encoding: deflate"),
        (brotlicffi.compress(PAGE.encode()), "Content-Encoding: br"),
        (zstandard.compress(PAGE.encode()), "Content-Encoding: zstd"),
        (
            b"5\r\n<html\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE.encode()) - 5, PAGE.encode()[5:]),
            "Transfer-Encoding: Chunked",
        ),
        (PAGE.encode(), "Content-Encoding: gzip"),
        (PAGE.encode(), "Content-Encoding: br\r\nTransfer-Encoding: chunked"),
        (PAGE.encode(), "X-Crawler-Content-Encoding: gzip"),
    ],
)
def test_http_encodings_are_undone(body, header):
    assert read(record(1, body, f"Content-Type: text/html\r\n{header}"))[0].html.decode() == PAGE


@pytest.mark.parametrize(
    ("codec", "in_header", "in_head"),
    [
        ("gbk", "; charset=GB2312", ""),
        ("gbk", "; charset=ISO-8859-1", "<meta charset=gbk>"),
        ("gbk", "", "<script>" + "x;\n" * 90_000 + "</script>"),
        ("gbk", "; charset=utf-8", ""),
        ("utf-8", "; charset=gbk", ""),
        ("utf-16", "", ""),
    ],
    ids=lambda value: value[:20],
)
def test_charsets(codec, in_header, in_head):
    page = PAGE.replace("<title>", f"{in_head}<title>")
    assert read(record(1, page.encode(codec), f"Content-Type: text/html{in_header}"))[0].html.decode() == page


def test_big5_and_utf8_cut_inside_a_character():
    page = "<html><head><META http-equiv=Content-Type content='text/html; charset=BIG5'></head><p>繁體中文"
    assert read(record(1, page.encode("big5")))[0].html.decode() == page
    assert read(record(1, "<p>中文".encode()[:-1]))[0].html.decode() == "<p>中"


@pytest.mark.parametrize(
    ("fate", "options"),
    [
        ("not_200", {"status": "404 Not Found"}),
        ("not_html", {"headers": "Content-Type: image/gif"}),
        ("not_html", {"body": b"%PDF-1.4"}),
        ("revisit", {"kind": "revisit"}),
        ("empty", {"body": b" \n"}),
        ("undecodable_body", {"body": b"\x1f\x8b\x09junk", "headers": "Content-Encoding: gzip"}),
        (
            "record_too_large",
            {"body": brotlicffi.compress(b" " * (40 << 20), quality=1), "headers": "Content-Encoding: br"},
        ),
        ("opted_out", {"headers": "X-Robots-Tag: noindex, NoAI"}),
        ("opted_out", {"headers": "TDM-Reservation: 1"}),
        ("opted_out", {"body": b'<html><META content="noimageai,noai" NAME="Robots">'}),
        ("opted_out", {"body": b"<html><meta name=tdm-reservation content=1>"}),
        ("kept", {"body": b'<html><meta name=tdm-reservation content=0><meta name=description content="on noai">'}),
        ("kept", {"headers": "Content-Type: application/xhtml+xml\r\nX-Robots-Tag: noimageai"}),
    ],
)
def test_fates(fate, options):
    assert [each.fate for each in read(record(1, **options) + record(2, kind="request"))] == [fate]


@given(st.sampled_from(list(PACKINGS)), st.integers(0, 3), st.floats(0, 1))
def test_a_cut_off_file_fails_by_name_and_offset(ending, whole, share):
    members = [PACKINGS[ending](record(number)) for number in range(whole + 1)]
    before = b"".join(members[:whole])
    with pytest.raises(DatapipeError, match=rf"cut\.{ending} is cut off in the record at offset {len(before)}:"):
        read(before + members[-1][: 5 + int(share * (len(members[-1]) - 10))], f"cut.{ending}")


@pytest.mark.parametrize("ending", PACKINGS)
def test_a_file_without_records_fails_by_name(ending):
    for content in (b"", PACKINGS[ending](b"\r\n")):
        with pytest.raises(DatapipeError, match=rf"lost\.{ending} holds no record"):
            read(content, f"lost.{ending}")


@given(st.sampled_from(["warc.gz", "warc.zst"]), st.integers(0, 3), st.floats(0, 1))
def test_a_damaged_member_is_counted_and_reading_goes_on(ending, victim, share):
    members = [bytearray(PACKINGS[ending](record(number))) for number in range(5)]
    members[victim][12 + int(share * (len(members[victim]) - 22))] ^= 0x55
    found = read(b"".join(members), f"a.{ending}")
    assert [each.fate for each in found] == ["damaged_record" if number == victim else "kept" for number in range(5)]
    assert found[victim].offset == sum(map(len, members[:victim]))


@pytest.mark.parametrize("length", [b"oops", b"7", b"99999"])
def test_a_wrong_length_costs_one_record(length):
    bad = record(1).replace(b"Content-Length: ", b"Content-Length: %s\r\nWas: " % length)
    assert [each.fate for each in read(record(0) + bad + record(2))] == ["kept", "damaged_record", "kept"]


def test_what_is_no_archive_and_a_bomb_are_refused():
    with pytest.raises(DatapipeError, match=r"a\.warc is not a WARC"):
        read(b"<html>Access denied</html>\n", "a.warc")
    packer = zlib.compressobj(1, wbits=31)
    head = packer.compress(b"WARC/1.0\r\nWARC-Type: response\r\nContent-Length: 99999999999\r\n\r\n")
    head += packer.flush(zlib.Z_FULL_FLUSH)
    zeros = packer.compress(bytes(16 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    with pytest.raises(DatapipeError, match="decompression bomb"):
        read(head + zeros * 100, "bomb.warc.gz")
