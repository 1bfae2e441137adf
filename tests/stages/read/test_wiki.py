import bz2

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_up_files import wiki_dump, wiki_page
from datapipe_assets.errors import DatapipeError
from datapipe_assets.stages.read.wiki import dump
from datapipe_assets.stages.read.wiki.blocks import convert_wikitext
from tests.stages.read.reading import read, texts


def rendered(tmp_path, wikitext):
    return texts(tmp_path / "a.xml", wiki_dump([wiki_page(1, "T", wikitext)]))[0].removeprefix("# T\n\n")


def test_only_articles_are_read_and_every_page_has_a_fate(tmp_path, monkeypatch):
    monkeypatch.setattr(dump, "MAX_PAGE_BYTES", 300_000)
    pages = [
        wiki_page(3, "Salt & sea", "It is ''salty''."),
        wiki_page(4, "Brine", "#REDIRECT [[Salt & sea]]"),
        wiki_page(5, "Talk:Salt", "Is it?", namespace=1),
        wiki_page(6, "Broken", "A").replace("</text>", ""),
        wiki_page(7, "Huge", "a" * 3_000_000),
        wiki_page(8, "Last", "One."),
    ]
    found = read(tmp_path / "wiki-pages-articles1.xml-p1p9.bz2", bz2.compress(wiki_dump(pages)))
    assert [each.fate for each in found] == [
        "kept",
        "redirect",
        "not_article",
        "damaged_record",
        "record_too_large",
        "kept",
    ]
    assert (found[0].url, found[0].offset) == ("https://wiki.example/wiki/Salt_%26_sea", 3)
    assert (found[0].title, found[0].text) == ("Salt & sea", "# Salt & sea\n\nIt is salty.")


@pytest.mark.parametrize("cut", [-13, -30])
def test_a_cut_off_dump_is_an_error(tmp_path, cut):
    with pytest.raises(DatapipeError, match=r"a\.xml cannot be read: it is cut off"):
        read(tmp_path / "a.xml", wiki_dump([wiki_page(1, "A", "One.")])[:cut])


@pytest.mark.parametrize(
    ("wikitext", "text"),
    [
        ("[[Sea|Seas]] and [[lake]]s [https://a.example/ differ].<ref>{{cite|a}}</ref>", "Seas and lakes differ."),
        ("[[Datei:A.png|thumb|A [[b]]]] One.[[Category:C]][[de:Eins]]{{cn|date=May}}<!-- x -->", "One."),
        ("It is {{convert|1300|mi|km}} by {{cvt|5|-|7|km2}}.", "It is 1,300 miles by 5–7 km²."),
        ("A {{convert|6|ft|m|adj=on}} pole at {{convert|-4|C|F}}.", "A 6-foot pole at −4 °C."),
        ("{{as of|2020|5}}, {{nowrap|1={{lang|fr|''la mer''}} = sea}}.", "As of May 2020, la mer = sea."),
        ("Born {{birth date|1879|3|14|df=y}}, she{{'s}} {{frac|1|1|2}}.", "Born 14 March 1879, she's 1 1/2."),
        ("{{chem|H|2|O}} weighs {{val|3|e=-26|u=kg}}, or 10<sup>2</sup>.", "H₂O weighs 3×10⁻²⁶ kg, or 10²."),
        ("Ann ({{odd|x}}; born 1900) sang ({{odd}}) well.", "Ann (born 1900) sang well."),
        ("It rose. Dr. Lee paid {{odd|5}} for it. It fell.{{odd}} It ended.", "It rose. It fell. It ended."),
        ("One. It looks so:\n{{odd\n|a=b\n}}\nTwo.", "One.\n\nTwo."),
        (
            "北京（{{lang-en|Beijing}}）是-{zh-cn:首都;zh-tw:京城}-。面积{{odd}}。很大。",
            "北京（Beijing）是首都。很大。",
        ),
        ("So <math>a<b. {{c}}</math> holds:\n:<math>x^2</math>", "So $a<b. {{c}}$ holds:\n\n$$x^2$$"),
        ("* a\n** b\n* {{odd}}\n* c\n\nThen\nmore.\n# d", "- a\n  - b\n- c\n\nThen more.\n\n1. d"),
        ('<syntaxhighlight lang="c">\nif (a<b) {{ }}\n</syntaxhighlight>', "```c\nif (a<b) {{ }}\n```"),
        ("{{quote|To be.|Someone}}\n<poem>\nA line\nand more\n</poem>", "> To be.\n\nA line\nand more"),
        ("== A ==\nOne.\n== B ==\n{{odd}}\n== See also ==\n* [[C]]", "## A\n\nOne."),
        ('{| class="x"\n! A !! B\n|-\n| 1 || 2\n|-\n| 3 || {{odd}}\n|}', "| A | B |\n| --- | --- |\n| 1 | 2 |"),
    ],
)
def test_wikitext(tmp_path, wikitext, text):
    assert rendered(tmp_path, wikitext) == text


MARKUP = ["{{", "}}", "[[", "]]", "|", "\n", "*", ":", "=", "==", "{|", "|}", "|-", "|+", " ", "word.", "(", ")", "1"]
MARKUP += ["<ref>", "</ref>", "<math>", "''", "{{convert|", "{{frac|", "{{quote|", "{{val|", "{{coord|", "&#1;", "<li>"]


@given(st.lists(st.sampled_from(MARKUP), max_size=25))
def test_no_wikitext_fails_or_leaves_braces(pieces):
    html = b"".join(convert_wikitext("".join(pieces), ()).sections).decode()
    assert "{{" not in html and "[[" not in html and not set(html) & set("\x01\x02\x03\x04\x05")
