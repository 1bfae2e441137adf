import textwrap

import pytest

from benchmarks.made_up_files import Drawn, pdf
from tests.samples import ENGLISH
from tests.stages.read.reading import read, texts

PROSE = " ".join(ENGLISH[0].split())
PICTURE = b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def column(lines, x=72, top=100, **style):
    return [Drawn(line, x, top + 12 * number, **style) for number, line in enumerate(lines) if line]


def blocks(tmp_path, *pages):
    return texts(tmp_path / "a.pdf", pdf(pages))[0].split("\n\n")


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    "order", [list, lambda lines: sorted(lines, key=lambda line: line.y), lambda lines: lines[::-1]]
)
def test_columns_are_read_in_turn_in_whatever_order_they_are_drawn(tmp_path, count, order):
    lines = textwrap.wrap(PROSE, 100 // count, break_on_hyphens=False)[: 12 * count]
    page = [Drawn("Mending a tyre at the side of the road, in the rain", 72, 60, 20, "Times-Bold")]
    for number in range(count):
        page += column(lines[12 * number : 12 * number + 12], x=72 + number * 480 / count)
    assert blocks(tmp_path, order(page)) == [f"# {page[0].text}", " ".join(lines)]


def test_running_heads_and_page_numbers_go_and_a_paragraph_goes_on_over_the_page(tmp_path):
    lines = textwrap.wrap(PROSE, 90, break_on_hyphens=False)[:12]
    pages = [
        [
            Drawn("The Cyclist, volume 3", 72, 40, 9),
            *column(lines[4 * n : 4 * n + 4]),
            Drawn(f"Page {n + 7} of 9", 290, 750),
        ]
        for n in range(3)
    ]
    assert blocks(tmp_path, *pages) == [" ".join(lines)]


def test_words_are_joined_over_line_ends_and_compounds_keep_their_hyphen(tmp_path):
    lines = [
        "A rider needs a spare air-tight tube and some pa-",
        "tience, as a patch is not always quite air-",
        "tight, which is why riders prefer the self-",
        "sealing kind, such as that of the Anglo-",
        "Irish.",
    ]
    (text,) = blocks(tmp_path, column(lines))
    assert all(word in text for word in ("some patience,", "quite air-tight,", "self-sealing", "Anglo-Irish"))


def test_headings_lists_code_tables_and_verse(tmp_path):
    lines = textwrap.wrap(PROSE, 100)[:6]
    rows = [("Tyre", "Bar"), ("Road", "7"), ("Gravel", "3")]
    page = [
        Drawn("Tyres", 72, 70, 18),
        *column(lines),
        Drawn("What to bring", 72, 190, font="Times-Bold"),
        *column(["• a pump", "• two levers"], top=210),
        *column(["def mend(tube):", "    return patch(tube)"], top=250, font="Courier"),
        *(Drawn(cell, 72 + 100 * at, 290 + 14 * n) for n, row in enumerate(rows) for at, cell in enumerate(row)),
        *column(["The road is long,", "the tube is thin,", "And all the air is out, not in."], top=370),
        *[Drawn("It holds 10", 72, 430), Drawn("5", 114.8, 426, 7), Drawn("pascals.", 123, 430)],
    ]
    assert blocks(tmp_path, page) == [
        "# Tyres",
        " ".join(lines),
        "## What to bring",
        "- a pump\n- two levers",
        "```\ndef mend(tube):\n    return patch(tube)\n```",
        "| Tyre | Bar |\n| --- | --- |\n| Road | 7 |\n| Gravel | 3 |",
        "The road is long,\nthe tube is thin,\nAnd all the air is out, not in.",
        "It holds 10⁵ pascals.",
    ]


def test_line_numbers_in_the_margin_go(tmp_path):
    lines = textwrap.wrap(PROSE, 90, break_on_hyphens=False)[:12]
    numbered = [each for line in column(lines) for each in (Drawn(str(line.y // 12), 50, line.y, 6), line)]
    assert blocks(tmp_path, numbered) == [" ".join(lines)]


def test_a_scan_has_its_own_fate_and_a_few_scanned_pages_are_on_record(tmp_path):
    page = column(textwrap.wrap(PROSE, 90)[:5])
    (scan,) = read(tmp_path / "a.pdf", pdf([PICTURE, PICTURE, page]))
    assert (scan.fate, scan.text) == ("scanned_pdf", None) and "need OCR" in scan.problem
    (mixed,) = read(tmp_path / "a.pdf", pdf([page, PICTURE, page]))
    assert mixed.fate == "kept" and mixed.problem.startswith("1 of its 3 pages are pictures")


@pytest.mark.parametrize(
    "name_of",
    [lambda code: f"uni{0xE000 + code:04X}", lambda code: chr(97 + (code - 94) % 26)],
    ids=["private use", "other letters"],
)
def test_a_broken_font_has_its_own_fate(tmp_path, name_of):
    names = " ".join(f"/{name_of(code)}" for code in range(97, 123))
    font = f"/FirstChar 97 /LastChar 122 /Widths [{'480 520 ' * 13}] /Encoding << /Differences [97 {names}] >>".encode()
    (record,) = read(tmp_path / "a.pdf", pdf([column(textwrap.wrap(PROSE, 80))], font))
    assert (record.fate, record.text) == ("broken_font", None)
