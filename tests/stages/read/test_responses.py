import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_up_files import Drawn, pdf
from datapipe_assets.stages.read.html import as_utf8_html
from datapipe_assets.stages.read.truncation import without_cut_sentence
from tests.samples import CHINESE, ENGLISH
from tests.stages.read.reading import read, response

WHOLE = ENGLISH[0].split("\n\n")[0]
CUT = f"<html><body><article><p>{WHOLE}</p><p>{WHOLE} And then the".encode()


@pytest.mark.parametrize(
    "status",
    [
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK",
        "HTTP/2 103\r\nLink: </a.css>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/2 200",
        "HTTP 200 Document follows",
    ],
)
def test_the_final_answer_counts(tmp_path, status):
    assert read(tmp_path / "a.warc", response(1, f"<p>{WHOLE}".encode(), status=status))[0].text == WHOLE


@pytest.mark.parametrize(
    ("label", "content", "text"),
    [
        ("big5", "佢哋去咗".encode("big5hkscs"), "佢哋去咗"),
        ("EUC-JP", b"\xad\xa1" + "番目".encode("euc-jp"), "①番目"),
        ("ks_c_5601-1987", "똠방각하".encode("cp949"), "똠방각하"),
        ("x-sjis", "①髙橋".encode("cp932"), "①髙橋"),
        ("iso-2022-jp", "日本語".encode("iso-2022-jp"), "日本語"),
        ("iso-8859-1", b"\x93caf\xe9\x94", "“café”"),
    ],
)
def test_charsets_are_read_as_browsers_read_them(label, content, text):
    assert as_utf8_html(b"<p>" + content, f"text/html; charset={label}").decode() == f"<p>{text}"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"body": CUT, "warc": "WARC-Truncated: length\r\n"}, "length"),
        ({"body": CUT, "headers": "Content-Length: 99999"}, "unspecified"),
        ({"body": b"ffff\r\n" + CUT, "headers": "Transfer-Encoding: chunked"}, "unspecified"),
        ({"body": gzip.compress(CUT)[:-8], "headers": "Content-Encoding: gzip"}, "unspecified"),
        ({"body": CUT + b"</html>", "headers": "Content-Length: 99999"}, None),
        ({"body": CUT}, None),
    ],
    ids=["header", "length", "chunks", "gzip", "wrong length", "whole"],
)
def test_a_cut_body_is_on_record_and_ends_with_a_whole_sentence(tmp_path, options, reason):
    (record,) = read(tmp_path / "a.warc", response(1, **options))
    assert record.truncated == reason
    assert record.text.endswith(WHOLE if reason else "And then the")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("One ends. Two ends.", "One ends. Two ends."),
        ('He said "Go." Then Dr. Smi', 'He said "Go."'),
        ("One ends. It costs 3.", "One ends."),
        ("One ends. A line\nthat wraps and", "One ends."),
        ("One ends.\n\n## Next\n\nIt sta", "One ends."),
        ("他说：“好。”然后就", "他说：“好。”"),
        ("Take:\n\n- flour\n- sug", "Take:\n\n- flour"),
        ("| a | b |\n| --- | --- |\n| 1 | 2 |\n| 3 |  |", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("So.\n\n```python\na = 1\nb = f(\n```", "So.\n\n```python\na = 1\n```"),
        ("So.\n\n```python\nb = f(\n```", "So."),
        ("No sentence en", ""),
    ],
)
def test_what_a_cut_text_ends_with(text, left):
    assert without_cut_sentence(text) == left


@given(st.sampled_from([WHOLE, CHINESE[0].split("\n")[0]]), st.floats(0, 1))
def test_wherever_prose_is_cut_what_is_left_is_whole_sentences(text, share):
    left = without_cut_sentence(text[: int(share * len(text))])
    assert text.startswith(left) and left[-1:] in ("", ".", "。", "？", "?")


def test_a_pdf_in_an_archive_is_read_only_on_request(tmp_path):
    paper = pdf([[Drawn("The tide turns.", 72, 300)]])
    kind = "Content-Type: application/pdf"
    archive = b"".join(
        [response(1, paper, kind), response(2, paper, f"{kind}\r\nX-Robots-Tag: noai"), response(3, paper[:200], kind)]
    )
    assert [each.fate for each in read(tmp_path / "a.warc", archive)] == ["not_html"] * 3
    kept, opted_out, cut = read(tmp_path / "a.warc", crawled_pdfs=True)
    assert (kept.text, kept.url, opted_out.fate) == ("The tide turns.", "http://a.example/1", "opted_out")
    assert (cut.fate, cut.problem) == ("unreadable_file", "the crawler stored only its start")
