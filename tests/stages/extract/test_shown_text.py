"""What the fast engine reads from a page, before its model chooses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from datapipe_assets.stages.extract.fast.engine import all_text
from datapipe_assets.stages.extract.fast.slim import slim
from datapipe_assets.stages.extract.parsers import parsed_body, with_formulas_as_text


def shown(html, keep_menus=False):
    page = slim(html.encode(), keep_menus)
    if page.has_formulas:
        page = slim(with_formulas_as_text(html.encode()), keep_menus)
    return all_text(parsed_body(page.html))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<P>one\n  <B>tw</B>o<span> </span><i>three</i><p>four", "one two three\nfour"),
        ("a<br>b<br><br>c<div></div>d", "a\nb\nc\nd"),
        ("1 < 2 &amp;&amp; 3 &gt; 2&nbsp;&copy; &#x4e2d; 😀 &amp;lt;", "1 < 2 && 3 > 2 © 中 😀 &lt;"),
        ("<<!-- -->b>x", "<b>x"),
        ("<a title=\"a > b\" href='<p>'>link</a>", "link"),
        ("a<!-- <p>x</p> -- > y -->b<!-->c<?php z ?>d", "abcd"),
        ("<script>if (a<b) '</div><!--'</SCRIPT >a<style>p>b{}</style>", "a"),
        ("<script><!-- document.write('<script>x</script>'); y --></script>a", "a"),
        ("<svg><title>x</title><svg></svg><text>y</text></svg>a<svg/>b<svg><path><p>c", "ab\nc"),
        ("<noscript><iframe src=x></noscript><p>a", "a"),
        ("<ruby>汉<rp>(<rt>hàn<rp>)</ruby>字", "汉字"),
        ("<pre>\n<b>if</b> a:  \n    b\n\n\n\n<span>  </span>c<br> d</pre>", "if a:\n    b\n\n  c\n d"),
        ("<pre><div>a</div><div>  b</div></pre>", "a\n  b"),
        ('<div style="white-space: pre">a\n  b</div>', "a\n  b"),
        ("<table><tr><td><td>a<br>b<td></td><td><p>c</table>", "| a b | | c"),
        ("<table><tr><td>menu<td><p>a<p>b<p>c<p>d</table>", "menu\na\nb\nc\nd"),
        ("<ol start=4><li>a</ol><ol>" + "<li><p>b" * 10, "- a\n" + "\n".join(f"{n}. b" for n in range(1, 11))),
        ('<p class="hidden md:block">a<p class="overflow-hidden" aria-hidden=false>b', "a\nb"),
        ('<body style="display:none"><p>a', "a"),
    ],
)
def test_markup_reads_as_in_a_browser(html, text):
    assert shown(html) == text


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
        '<span aria-hidden="true">x</span>',
        '<span class="a sr-only">x</span>',
        "<div hidden>" + "<p>x</p>" * 6 + "</div>",
        "<template><p>x</p></template>",
        "<noscript>x</noscript>",
        "<select><option>x</select><textarea><p>x</textarea><iframe><p>x</p></iframe><video>x</video>",
    ],
)
def test_hidden_text_stays_out(hidden):
    assert shown(f"<div>before</div>{hidden}<div>after</div>") == "before\nafter"


def test_a_page_that_hides_its_whole_text_until_loaded_is_read():
    html = '<p>Loading<div hidden>x</div><div style="visibility:hidden">' + "<p>A paragraph.</p>" * 6 + "</div>"
    assert shown(html) == "Loading" + "\nA paragraph." * 6


def test_menus_go_before_parsing_unless_asked_for():
    html = "a<nav><a>x</a></nav>b<ul>" + "<li><a>y</a></li>" * 5 + "</ul>"
    assert shown(html) == "a\nb"
    assert shown(html, keep_menus=True) == "a\nx\nb" + "\n- y" * 5


TEX = '<semantics><mi>x</mi><annotation encoding="application/x-tex">x^2 &lt; y</annotation></semantics>'
KATEX = (
    f'<span class="katex"><span class="katex-mathml"><math>{TEX}</math></span><span class="katex-html">x2</span></span>'
)
MATHML = "<mfrac><mrow><mo>−</mo><mi>b</mi></mrow><msqrt><msup><mi>a</mi><mn>2</mn></msup></msqrt></mfrac>"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (KATEX, " $x^2 < y$ "),
        (f'<span class="katex-display">{KATEX}</span>', "\n$$x^2 < y$$\n"),
        (
            '<span class="MathJax_Preview">x</span><span class="MathJax" id="MathJax-Element-1-Frame"><nobr>x</nobr>'
            '<math><mi>x</mi></math></span><script type="math/tex" id="MathJax-Element-1">x_1</script>',
            " $x_1$ ",
        ),
        (
            '<mjx-container class="MathJax"><mjx-math aria-hidden="true">x</mjx-math>'
            "<mjx-assistive-mml><math><msub><mi>x</mi><mn>1</mn></msub></math></mjx-assistive-mml></mjx-container>",
            " $x_{1}$ ",
        ),
        (
            '<span class="mwe-math-element"><span style="display: none;">'
            r'<math alttext="{\displaystyle \alpha }"><mi>α</mi></math></span><img alt="x"></span>',
            r" $\alpha$ ",
        ),
        (f'<math display="block">{MATHML}</math>', "\n$$\\frac{-b}{\\sqrt{a^{2}}}$$\n"),
        (r"\(a_i\)", r" \(a_i\) "),
        (f"<span hidden>{KATEX}</span>", " "),
    ],
)
def test_formulas_become_latex_once(html, text):
    assert shown(f"<p>So {html} holds.</p>") == f"So{text}holds."


TAGS = ["p", "div", "b", "a", "span", "pre", "h2", "blockquote", "section"]
PIECES = [
    *(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")),
    *["<div class='a b' id=c>", "<br>", "<img src=x>", "<!-- <p> -->", "<script>'<p>'</script>", "< ", ">", "&amp;"],
    *["word", "字", "é", " ", "\n", '"'],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_slimming_loses_and_adds_no_character(html):
    tree = LexborHTMLParser(f"<body>{html}")
    tree.strip_tags(["script"])
    assert "".join(shown(html).split()) == "".join(tree.body.text().split())
