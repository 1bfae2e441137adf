"""What the fast engine reads from a page, before its model chooses."""

import pytest

from datapipe_assets.stages.extract.engine import all_text
from datapipe_assets.stages.extract.layout.reader import read_layout
from datapipe_assets.stages.extract.markdown.writer import block_texts
from datapipe_assets.stages.extract.scan.parser import parse
from tests.stages.extract.shown import shown

PARAGRAPH = "The ferry leaves the old harbour at six, long before the first shops open. " * 2 + "It is never late."


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<P>one\n  <B>tw</B>o<span> </span><i>three</i><p>four", "one two three\n\nfour"),
        ("a <br> b<br> <br>c<div></div>d</p>e", "a\nb\n\nc\n\nd\n\ne"),
        ("1 < 2 &amp;&amp; 3 &gt; 2&nbsp;&copy; &#x4e2d; 😀 &amp;lt;", "1 < 2 && 3 > 2 © 中 😀 &lt;"),
        ("&Eacute;&eacute &notit; &#150;&#0;&#xD800;&#99999999999; &nGt; &x; &#;", "Éé ¬it; – ≫⃒ &x; &#;"),
        ("a\x01b&#2;\x10000001\x11", "ab000001"),
        ("<<!-- -->b>x", "<b>x"),
        ("<a title=\"a > b\" href='<p>'>link</a><a href='cut", "link"),
        ("a<!-- <p>x</p> -- > y -->b<!-->c<?php z ?>d", "abcd"),
        ("<script>if (a<b) '</div><!--'</SCRIPT >a<style>p>b{}</style>", "a"),
        ("<script><!-- document.write('<script>x</script>'); y --></script>a", "a"),
        ("<svg><title>x</title><svg></svg><text>y</text></svg>a<svg/>b<svg><path><p>c", "ab\n\nc"),
        ("<noscript><iframe src=x></noscript><p>a", "a"),
        ("<ruby>汉<rp>(<rt>hàn<rp>)</ruby>字<ruby><rb aria-hidden=true>图<rt>tú<rb>书<rt>shū</ruby>", "汉字图书"),
        ('<p class="hidden md:block">a<p class="overflow-hidden" aria-hidden=true>b', "a\n\nb"),
        ('<body style="display:none"><p>a', "a"),
        ("<div><template shadowrootmode=open><p>a</p></template></div>", "a"),
        ('a<span style="display: block">b</span><span class=d-block>c</span><br>d', "a\nb\nc\nd"),
        ('<div style="display:flex"><span>a</span><span>b</span></div>', "a b"),
        ('a<div style="display:inline">b</div>c', "abc"),
        ("<span>Anna</span><span>Admin</span> <b>un</b><i>paved</i> <b>N</b><b>ASA</b>", "Anna Admin unpaved NASA"),
        ('<p style="white-space: pre-wrap">a  b\nc\n\n\n\nd', "a b\nc\n\nd"),
    ],
)
def test_markup_reads_as_in_a_browser(html, text):
    assert shown(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "<p><span class=dropcap aria-hidden=true>W</span><span class=sr-only>W</span>alkers",
        '<p><span class=drop-cap style="display:block">W</span>alkers',
        "<div class=dropcap>W</div>\n<p>alkers",
        "<p><img class=dropcap src=w.png alt=W>alkers",
    ],
)
def test_a_drop_cap_starts_its_word(html):
    assert shown(html) == "Walkers"


@pytest.mark.parametrize(
    "hidden",
    [
        "<div hidden><p>x</p></div>",
        "<p hidden>x",
        "<div hidden><b><p>x</div></b>",
        '<div style="color:red; DISPLAY : None !important">x</div>',
        "<span style='visibility:hidden'>x</span>",
        '<div style="position:absolute;left:-9999px">x</div>',
        '<span style="font-size:0">x</span>',
        '<i class="material-icons" aria-hidden="true">search</i>',
        '<span class="a sr-only">x</span>',
        "<div hidden>" + "<p>x</p>" * 6 + "</div>",
        "<template><p>x</p></template>",
        "<noscript>x</noscript>",
        "<select><option>x</select><textarea><p>x</textarea><iframe><p>x</p></iframe><video>x</video>",
    ],
)
def test_hidden_text_stays_out(hidden):
    assert shown(f"<div>before</div>{hidden}<div>after</div>") == "before\n\nafter"


def test_long_hidden_text_stays_out_of_a_page_that_shows_its_own():
    assert shown(f"<p>{PARAGRAPH}<div hidden>{PARAGRAPH * 2}</div>") == PARAGRAPH


def test_a_hidden_article_need_only_outweigh_what_is_shown():
    assert (
        shown(f"<footer>{PARAGRAPH}</footer><div hidden><article>{PARAGRAPH * 2}</article></div>").count("ferry") == 6
    )


@pytest.mark.parametrize(
    "veiled",
    [
        f'<div style="visibility:hidden"><section>{PARAGRAPH}</section></div>',
        f'<div hidden id="S:3">{PARAGRAPH}</div>',
        f'<div class="rich_media_content" style="visibility: hidden">{PARAGRAPH}</div>',
        f'<div role="tabpanel" hidden>{PARAGRAPH}</div>',
    ],
)
def test_text_that_is_hidden_until_loaded_or_opened_is_read(veiled):
    assert shown(f"<p>Loading<div hidden>x</div>{veiled}") == f"Loading\n\n{PARAGRAPH}"


def test_menus_go_before_the_model_sees_them_unless_they_stand_among_paragraphs():
    links = "<ul>" + "<li><a href=y>y</a></li>" * 5 + "</ul>"
    html = f"a<nav><a href=x>x</a></nav>b{links}"
    assert block_texts(read_layout(parse(html.encode()))) == ["a", "b"]
    assert shown(html) == "a\n\nx\n\nb\n" + "\n- y" * 5
    assert block_texts(read_layout(parse(f"<p>{PARAGRAPH}<p>{PARAGRAPH}{links}".encode())))[2:] == ["y"] * 5


def test_cloudflares_mask_is_lifted_in_prose_and_in_code():
    mask = bytes([0x5A, *(byte ^ 0x5A for byte in b"kit@4.2")]).hex()
    link = f'<a href="/cdn-cgi/l/email-protection" data-cfemail="{mask}">[email&#160;protected]</a>'
    assert shown(f"<p>Get {link}.<pre>npm i {link}\nls</pre>") == "Get kit@4.2.\n\n```\nnpm i kit@4.2\nls\n```"
    assert shown('a <span data-cfemail="xyz">[email protected]</span>') == "a"


def test_in_xml_any_element_may_close_itself():
    assert all_text(parse(b"<p>a<sup/> b<span hidden=''/> c</p><pre/>d", is_xml=True)) == "a b c\n\nd"


def test_the_densest_markup_is_read_to_its_end():
    assert shown("<p>a" * 5000 + "<p>end") == "a\n\n" * 5000 + "end"
