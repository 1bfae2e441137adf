"""Headings, lists, quotes, tables and inline text, in the dialect that later stages read."""

import pytest

from tests.stages.extract.shown import shown


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h1>A</h1><h6>B<br>C</h6>d", "# A\n\n###### B C\n\nd"),
        ('<h2>Tides<a class="headerlink" href="#t">¶</a></h2>', "## Tides"),
        ('<h2><a href="#t" aria-hidden=true>#</a> Tides <a href="/p#t">&para;</a></h2>', "## Tides"),
        ('<h2><a href="#t">Tides</a></h2><h2>C<a href="/c">++</a> and C#</h2>', "## Tides\n\n## C++ and C#"),
        ('<h2>Tides <span>[<a href="?e">edit</a> | <a href="?s">edit source</a>]</span></h2>', "## Tides"),
        ('<h2>历史<a href="javascript:;">编辑</a></h2><h2>沿革</h2><a href="/e">编辑</a>', "## 历史\n\n## 沿革"),
        ('<h2><a href="#e">Edit</a></h2><h2>How to <a href="/e">edit</a></h2>', "## Edit\n\n## How to edit"),
        ("<p># not a heading<p>```<p>a<br>## nor this", "\\# not a heading\n\n\\```\n\na\n\\## nor this"),
    ],
)
def test_headings(html, text):
    assert shown(html) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a<ul><li>b<li>c<ol><li>d<ul><li>e</ul><li>f</ol></ul>g", "a\n\n- b\n- c\n  1. d\n     - e\n  2. f\n\ng"),
        ("<ul><li><ul><li>a<li>b</ul></ul>", "- a\n- b"),
        ("<ul><li>a</ul><ul><li>b</ul>", "- a\n\n- b"),
        ("<ul><li>a</li><ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ol start=9><li>a<li><p>b<p>c<br>d<li value=20>e<li>f</ol>", "9. a\n10. b\n    c\n    d\n20. e\n21. f"),
        ("<ol reversed><li>a<li>b</ol><ol start=x><li>1. c</ol>", "2. a\n1. b\n\n1. c"),
        ("<ul><li>• a<li>-5 degrees</ul>", "- a\n- -5 degrees"),
        (
            "<ol><li>Run:<pre> ls\n\n\tcd</pre>then wait<li>b</ol>",
            "1. Run:\n\n```\n ls\n\n\tcd\n```\n\nthen wait\n2. b",
        ),
        ("<ul><li><div><div>Anna</div></div>" + "<div>b</div>" * 4 + "</ul>", "Anna" + "\n\nb" * 4),
        ("<dl><dt>a<dt>b<dd><p>c<p>d<dt>e<dd>f</dl>", "a\nb\nc\n\nd\n\ne\nf"),
        ("<blockquote><p>a<br>b<p>c<blockquote>d</blockquote></blockquote>e", "> a\n> b\n>\n> c\n>\n> > d\n\ne"),
        ("<blockquote>a<ul><li>b<li>c</ul></blockquote><blockquote>d</blockquote>", "> a\n>\n> - b\n> - c\n\n> d"),
        ("<blockquote>a<pre>b</pre>c</blockquote>", "> a\n\n```\nb\n```\n\n> c"),
        ('<blockquote class="postcontent restore">a</blockquote>', "a"),
    ],
)
def test_lists_and_quotes(html, text):
    assert shown(html) == text


def table(*rows):
    lines = [f"| {' | '.join(row.split(','))} |" for row in rows]
    return "\n".join([lines[0], "| --- " * (rows[0].count(",") + 1) + "|", *lines[1:]])


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<caption>Sheep</caption><tr><th><th>a<tr><td>b<br>c<td><p>d<p>e", "Sheep\n\n" + table(",a", "b c,d e")),
        ("<tr><td>a | b<td><code>|</code><tr><td>c<td><pre>d</pre>", table(r"a \| b,`\|`", "c,`d`")),
        ("<tr><th>a<th>b<tr><td rowspan=2>c<td>d<tr><td>e<tr><td>f", table("a,b", "c,d", "c,e", "f,")),
        ("<tr><th rowspan=2>a<th colspan=2>b<tr><th>c<th>d<tr><td colspan=2>e<td>f", table("a,b,b", "a,c,d", "e,,f")),
        ("<tr><td>a<td rowspan=9>b<td>c<tr><td>d<td>e", table("a,b,c", "d,b,e")),
        ("<tr><td>a<td> <td>b<tr><td><td><td><tr><td colspan=x>c<td><td>d", table("a,b", "c,d")),
        ("<tr><th>a<th>b<tr><td colspan=99999999>c<tr><td>d<td>e", table("a,b", "c,", "d,e")),
        ("<tr><td>menu<td>text", "menu\n\ntext"),
        ("<tr><td>a<tr><td>b", "a\n\nb"),
        ("<tr><td>a<td>b<tr><td>menu<td><p>c<p>d<p>e<p>f", "a\n\nb\n\nmenu\n\nc\n\nd\n\ne\n\nf"),
        ("<tr><td>a<td>b<tr><td>c<td><pre>d\n e</pre>", "a\n\nb\n\nc\n\n```\nd\n e\n```"),
        ("<tr><td>a<td><table><tr><td>b<td>c<tr><td>d<td>e</table>", "a\n\n" + table("b,c", "d,e")),
    ],
)
def test_tables(html, text):
    assert shown(f"<table>{html}</table>") == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<b>a</b> <i>b</i> <a href=/c>c</a> <img src=d.png alt=d>", "a b c"),
        (
            "call <code>f(<b>x</b>)</code>, <kbd><kbd>Ctrl</kbd>+C</kbd> or<tt> a`b </tt>.",
            "call `f(x)`, `Ctrl+C` or `` a`b `` .",
        ),
        ("10<sup>9</sup> and 10<sup>&minus;3</sup> m<sup>2</sup> H<sub>2</sub>O", "10⁹ and 10⁻³ m² H₂O"),
        (
            "2<sup><i>n</i>+1</sup> e<sup>x</sup> x<sub>i</sub> a<sub>n</sub>x 10<sup>2.5</sup>",
            "2^(n+1) e^x x_i a_(n)x 10^(2.5)",
        ),
        ("2<sup>2<sup>3</sup></sup> Na<sup>+</sup> <sup>14</sup>C", "2^2³ Na⁺ ¹⁴C"),
        ('10<span style="vertical-align: super">6</span>', "10⁶"),
        ("1<sup>st</sup> 22<sup>ND</sup> XIX<sup>e</sup> M<sup>me</sup> Tide<sup>®</sup>", "1st 22ND XIXe Mme Tide®"),
        ("1<sup>1</sup>&frasl;<sub>2</sub> or <sup>3</sup>/<sub>4</sub> at 20<sup>o</sup>C", "1 1/2 or 3/4 at 20°C"),
        ('in 1874<sup><a href="#f">3</a>,<a href="#g">4</a></sup> and', "in 1874 and"),
        ('in 1874<a href="notes.html#f"><sup>3</sup></a> and 1875<a href="#g">4</a>.', "in 1874 and 1875."),
        ('in 1874.<sup class=reference><a href="#c"><span>[</span>12<span>]</span></a></sup> So', "in 1874. So"),
        ("in 1874<sup>3</sup> and 1875<sup>[4]</sup>", "in 1874³ and 1875[4]"),
        ('see step <a href="#s">3</a> and 第<a href="#c">2</a>章 <a href="#r">↩</a>', "see step 3 and 第2章"),
        ("<sub>Prices may change.</sub>", "Prices may change."),
    ],
)
def test_inline_text(html, text):
    assert shown(f"<p>{html}</p>") == text
