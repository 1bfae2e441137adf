"""Listings come out line for line, whichever highlighter drew them."""

from html import escape

import pytest

from tests.stages.extract.shown import shown

CODE = 'def area(w):\n    if w < 0:  \n        raise ValueError("a  b")\n\n\n    return 1'
LINES = escape(CODE).split("\n")
NUMBERS = range(8, 8 + len(LINES))


def each(form, between="", space=" ", empty=""):
    lines = (line.replace(" ", space) or empty for line in LINES)
    return between.join(form.format(line, n=number) for number, line in zip(NUMBERS, lines, strict=True))


PLAIN, GUTTER = each("{}", "\n"), each("{n}", "\n")
HIGHLIGHTERS = {
    "plain": f"<pre>\n{PLAIN}\n</pre>",
    "windows": f"<pre>{each('{}', chr(13) + chr(10))}</pre>",
    "xmp": f"<xmp>{CODE}</xmp>",
    "breaks": f"<p><code>{each('{}', '<br>' + chr(10), '&nbsp;')}</code></p>",
    "a class and breaks": f"<div class=code>{each('{}', '<br>', '&nbsp;')}</div>",
    "code alone": f"<div><code>{PLAIN}</code></div>",
    "pasted from an editor": f'<div style="white-space: pre">{each("<div>{}</div>", empty="<br>")}</div>',
    "pygments inline": "<pre>" + each('<span class="linenos">{n}</span>{}', "\n") + "</pre>",
    "pygments table": f"<table><tr><td class=linenos><pre>{GUTTER}</pre><td class=code><pre>{PLAIN}</pre></table>",
    "rouge": f"<pre><code><table><tr><td class=gl><pre>{GUTTER}\n</pre><td><pre>{PLAIN}\n</pre></table></pre>",
    "unknown table": f"<table><tr><td>{each('{n}', '<br>')}<td><pre>{PLAIN}</pre></table>",
    "unknown column": f"<div><div>{each('<div>{n}</div>')}</div><pre>{PLAIN}</pre></div>",
    "chroma": "<pre>" + each("<span class=line><span class=ln>{n}</span><span class=cl>{}\n</span></span>") + "</pre>",
    "shiki": "<pre><code>" + each("<span class=line>{}</span>", "\n") + "</code></pre>",
    "shiki minified": "<pre><code>" + each("<span class=line>{}</span>") + "</code></pre>",
    "hexo": "<pre>" + each("<span class=line>{}</span><br>") + "</pre>",
    "docusaurus": "<pre>" + each("<span class=token-line><span>{}</span><br></span>") + "</pre><button>Copy</button>",
    "prism": f"<div><pre class=line-numbers><code>{PLAIN}<span class=line-numbers-rows></span></code></pre>"
    "<div class=toolbar><button><span>Copy</span></button></div></div>",
    "button inside": f"<pre><button>Take it</button><code>{PLAIN}</code></pre>",
    "highlight.js numbers": "<pre><code><table>"
    + each("<tr><td class=hljs-ln-numbers><div data-line-number={n}></div><td class=hljs-ln-code>{}", empty=" ")
    + "</table></code></pre>",
    "github": "<table class=js-file-line-container>\n"
    + each('  <tr>\n  <td class="blob-num"></td>\n  <td class="blob-code">{}</td>\n  </tr>\n', empty="\n")
    + "</table>",
    "codemirror 5": "<div class=CodeMirror-code>"
    + each("<div><div class=CodeMirror-linenumber>{n}</div><pre>{}</pre></div>", empty="&#8203;")
    + "</div>",
    "codemirror 6": f"<div class=cm-content>{each('<div class=cm-line>{}</div>', empty='<br>')}</div>",
    "syntaxhighlighter": "<div class=syntaxhighlighter><div class=toolbar><a href=#>?</a></div>"
    + "<table><tr><td class=gutter>"
    + each("<div class=line>{n}</div>")
    + f"<td class=code>{each('<div class=line><code>{}</code></div>', space='&nbsp;')}</table></div>",
    "crayon": f"<div><div class=crayon-toolbar>Toggle</div><textarea>{PLAIN}</textarea>"
    + "<table><tr><td class=crayon-nums>"
    + each("<div>{n}</div>")
    + f"<td><div class=crayon-pre>{each('<div class=crayon-line>{}</div>', space='&nbsp;')}</div></table></div>",
    "prettify": f"<pre class=linenums><ol class=linenums>{each('<li>{}</li>')}</ol></pre>",
    "csdn": f"<pre><code>{PLAIN}\n</code><ul class=pre-numbering>{each('<li>{n}')}</ul></pre>",
    "cnblogs": "<div class=cnblogs_code><pre>"
    + each('<span style="color:teal">{n:2}</span> {}', "\n")
    + "</pre></div>",
    "discuz": "<div class=blockcode><div><ol>"
    + each("<li>{}<br>\n", space="&nbsp;")
    + "</ol></div><em>复制代码</em></div>",
    "wechat": "<pre>" + each("<code><span class=code-snippet_outer>{}</span></code>", empty="<br>") + "</pre>",
    "doxygen": '<div class="fragment">' + each('<div class="line">{}</div>', "\n") + "</div>",
    "notebook": f"<div><div class=prompt><pre>[3]:\n</pre></div><div>In [3]:</div><pre>{PLAIN}</pre></div>",
    "phpbb": f"<div class=codebox><p>Code: <a href=#>Select all</a></p><pre><code>{PLAIN}</code></pre></div>",
}


@pytest.mark.parametrize("name", HIGHLIGHTERS)
def test_code_is_unchanged(name):
    text = shown(f"<p>Before</p>{HIGHLIGHTERS[name]}<p>After</p>").replace("\n \n \n", "\n\n\n")
    assert text == f"Before\n\n```\n{CODE}\n```\n\nAfter"


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<pre><code class="hljs language-c++">x</code></pre>', "c++"),
        ('<pre class="brush: js; gutter: false">x</pre>', "js"),
        ('<pre class="sourceCode haskell">x</pre>', "haskell"),
        ('<pre data-lang="Rust">x</pre>', "rust"),
        ('<div class="highlight-python3 notranslate"><div class=highlight><pre>x</pre></div></div>', "python3"),
        ('<div class="language-ruby highlighter-rouge"><div><pre>x</pre></div></div>', "ruby"),
        ("<div><div><span class=language-name>css</span></div><pre>x</pre></div>", "css"),
        ("<div><div>bash<button>Copy code</button></div><pre>x</pre></div>", "bash"),
        ('<div class="highlight-default lang-en"><pre lang=en>x</pre></div>', ""),
        ('<pre class="language-none">x</pre>', ""),
        ('<pre class="language-`x">x</pre>', ""),
    ],
)
def test_the_fence_names_the_language(html, language):
    assert shown(html) == f"```{language}\nx\n```"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<pre>```\na\n````</pre>", "`````\n```\na\n````\n`````"),
        (
            "<pre><span class=gp>&gt;&gt;&gt; </span>f(\\(x\\))\n\t2<sup>3</sup></pre>",
            "```\n>>> f(\\(x\\))\n\t2^3\n```",
        ),
        ("<pre><span class=mi>1</span> a\n<span class=mi>2</span> b</pre>", "```\n1 a\n2 b\n```"),
        ("<pre><b>10</b> PRINT\n<b>20</b> END</pre>", "```\n10 PRINT\n20 END\n```"),
        (
            "<div><pre>for n in range(1, 4): print(n)</pre><pre>1\n2\n3</pre></div>",
            "```\nfor n in range(1, 4): print(n)\n```\n\n```\n1\n2\n3\n```",
        ),
        ("<div><pre>seq 2</pre><div><pre>1\n2</pre></div></div>", "```\nseq 2\n```\n\n```\n1\n2\n```"),
        ("<p>Python</p><pre>x</pre><p>Go</p>", "Python\n\n```\nx\n```\n\nGo"),
        ("<p>a <code>b\nc</code> d</p>", "a `b c` d"),
        ("<pre> \n</pre>", ""),
    ],
)
def test_what_only_looks_like_furniture_stays(html, text):
    assert shown(html) == text


def test_prose_in_pre_is_not_fenced():
    answer = "The tide turns twice a day, and the ferry waits for it. " * 4 + "So do we."
    assert shown(f"<pre>{answer}\n\n{answer}</pre>") == f"{answer}\n\n{answer}"
