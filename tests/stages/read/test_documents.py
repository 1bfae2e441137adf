import json
import os

import pytest

from benchmarks.made_up_files import docx, docx_paragraph, epub
from datapipe_assets.stages import ingest
from datapipe_assets.stages.extract.clean import clean_text
from datapipe_assets.stages.read.documents import convert
from tests.samples import CHINESE, ENGLISH
from tests.stages.read.reading import fates, read, texts

TRADITIONAL = "春天來了，山上的積雪慢慢融化。農夫們趕在河水上漲之前，把牲畜移到較高的地方。"


@pytest.mark.parametrize(
    ("text", "charset"),
    [(CHINESE[0], "gbk"), (TRADITIONAL, "big5"), (CHINESE[0], "utf-16"), ("Café “au lait”, très bon.", "cp1252")],
    ids=lambda value: value[:6],
)
def test_a_text_file_in_any_usual_charset(tmp_path, text, charset):
    text = "An ASCII head.\n" * 10_000 + text
    assert texts(tmp_path / "a.txt", text.replace("\n", "\r\n").encode(charset)) == [text]


def test_a_stray_nul_goes_and_a_binary_file_has_a_fate(tmp_path):
    found = read(tmp_path, {"a.txt": "One.\0\n", "b.txt": "One.".encode("utf-16-le")})
    assert [record.text or record.fate for record in found] == ["One.", "unreadable_file"]


def test_a_book_is_cleaned_in_slices_just_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "_SLICE_CHARACTERS", 20)
    book = f"{ENGLISH[0]}\n\n\n\nSo  it goes.\n\n```\n" + "a  =  1\n\n\nb = 2\n" * 9 + f"```\n\n{CHINESE[0]}\nEnd."
    assert texts(tmp_path / "a.txt", book) == [clean_text(book)]


def test_an_epub(tmp_path):
    chapters = [
        '<h1>One</h1><p>The <em>tide</em>&nbsp;<span epub:type="pagebreak">17</span>turns'
        '<a epub:type="noteref" href="#n">1</a>.<a id="x"/></p><script src="a.js"/>',
        '<div class="stanza"><p>Roses are red,</p><p>violets are blue<span class="lnum">10</span></p></div>'
        "<p>So <m:math><m:msup><m:mi>x</m:mi><m:mn>2</m:mn></m:msup></m:math> grows.</p>",
    ]
    (book,) = read(tmp_path / "a.epub", epub("Tides &amp; roses", chapters))
    assert book.title == "Tides & roses"
    assert book.text == "# One\n\nThe tide turns.\n\nRoses are red,\nviolets are blue\n\nSo $x^{2}$ grows."


def test_an_epub_of_one_chapter_past_the_limits_of_a_page(tmp_path):
    (text,) = texts(tmp_path / "a.epub", epub("Long", ["<div>" + f"<p>{'<i>a</i>' * 100}</p>" * 3100 + "</div>"]))
    assert text.count("a") == 310_000


def test_an_epub_with_drm_has_its_own_fate(tmp_path):
    locks = {"META-INF/encryption.xml": '<encryption><enc:CipherReference URI="b/text/c%200.xhtml"/></encryption>'}
    assert fates(tmp_path / "a.epub", epub("Locked", ["x"], locks)) == {"a.epub": "encrypted"}


def test_a_docx(tmp_path):
    def item(text, number):
        return docx_paragraph(text, f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{number}"/></w:numPr>')

    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc>{docx_paragraph(cell)}</w:tc>' for cell in cells)}</w:tr>"

    fraction = (
        "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath>"
    )
    raised = '<w:vertAlign w:val="superscript"/>'
    body = [
        docx_paragraph("Ratios", '<w:pStyle w:val="Heading1"/>'),
        docx_paragraph("If <b> holds, take ").replace("</w:p>", f"{fraction}</w:p>"),
        docx_paragraph("It is 10").replace("</w:p>", f"<w:r><w:rPr>{raised}</w:rPr><w:t>5</w:t></w:r></w:p>"),
        f"<w:p><m:oMathPara>{fraction}</m:oMathPara></w:p>",
        item("flour", 1) + item("salt", 1) + docx_paragraph("Then:") + item("mix", 2) + item("bake", 2),
        f"<w:tbl>{row('Name', 'Mass')}{row('a|b', '5')}</w:tbl>",
    ]
    (document,) = read(tmp_path / "a.docx", docx("".join(body)))
    assert document.title == "Ratios"
    assert document.text.split("\n\n") == [
        "# Ratios",
        r"If <b> holds, take $\frac{a}{b}$",
        "It is 10⁵",
        r"$$\frac{a}{b}$$",
        "- flour\n- salt",
        "Then:",
        "1. mix\n2. bake",
        "| Name | Mass |\n| --- | --- |\n| a\\|b | 5 |",
    ]


def test_a_notebook(tmp_path):
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["42\n"]},
        {"output_type": "stream", "name": "stderr", "text": ["A warning"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": "<Figure size 1x1>"}},
    ]
    prose = (
        "# Sums\nSee **this** [page](https://a.example/) on $a_1 * b_1 * c$, for $5 or $6. ![plot](a.png)\n\n$$x^2$$"
    )
    cells = [
        {"cell_type": "markdown", "source": prose.splitlines(keepends=True)},
        {"cell_type": "code", "source": "if a < b:\n    print(42)", "outputs": outputs},
    ]
    notebook = {"cells": cells, "metadata": {"kernelspec": {"language": "python"}}}
    assert texts(tmp_path / "a.ipynb", json.dumps(notebook))[0].split("\n\n") == [
        "# Sums",
        "See this page on $a_1 * b_1 * c$, for $5 or $6.",
        "$$x^2$$",
        "```python\nif a < b:\n    print(42)\n```",
        "```\n42\n```",
    ]


@pytest.mark.parametrize("name", ["a.pdf", "a.epub", "a.docx", "a.ipynb"])
@pytest.mark.parametrize("content", [b"", b"[1]", docx("")[:300]])
def test_a_damaged_document_has_a_fate_and_a_cause(tmp_path, name, content):
    (record,) = read(tmp_path / name, content)
    assert record.fate == "unreadable_file" and "is damaged" in record.problem


def test_a_parser_that_crashes_costs_its_file_alone(tmp_path, monkeypatch):
    isolated = convert.isolated

    def crashing_on_pdf(function, calls, seconds):
        return isolated(os.abort, [()]) if calls[0][0].format == "pdf" else isolated(function, calls, seconds)

    monkeypatch.setattr(convert, "isolated", crashing_on_pdf)
    assert fates(tmp_path, {"a.pdf": "x", "b.epub": epub("B", ["One."])}) == {
        "a.pdf": "parser_crashed",
        "b.epub": "kept",
    }
