"""A formula comes out once, as LaTeX between dollar signs, however the page publishes it."""

from urllib.parse import quote, quote_plus

import pytest

from tests.stages.extract.shown import shown

TEX = r"q = \frac{v+1}{t}"
MATH = f'<math><semantics><mi>q</mi><annotation encoding="application/x-tex">{TEX}</annotation></semantics></math>'
DRAWN = '<span class="katex-html" aria-hidden="true"><span>q=</span><span>tv+1</span></span>'
KATEX = f'<span class="katex"><span class="katex-mathml">{MATH}</span>{DRAWN}</span>'


@pytest.mark.parametrize(
    "html",
    [
        KATEX,
        MATH,
        KATEX.replace(MATH, f"\n q\n \n =\n \n {TEX}\n"),
        f'<span data-math="{TEX}"><span class="katex">{DRAWN}</span></span>',
        f'<span data-latex="{TEX}"></span>',
        f'<span class="ql-formula" data-value="{TEX}">{DRAWN}</span>',
        rf'<span class="ztext-math" data-tex="{TEX}">{TEX}</span>',
        '<span class="MathJax_Preview">x</span><span class="MathJax" id="MathJax-Element-1-Frame"><nobr>x</nobr>'
        f'<math><mi>x</mi></math></span><script type="math/tex" id="MathJax-Element-1">{TEX}</script>',
        f'<mjx-container class="MathJax"><mjx-math data-latex="{TEX}"><mjx-mi></mjx-mi></mjx-math></mjx-container>',
        '<span class="mwe-math-element"><span style="display: none;">'
        rf'<math alttext="{{\displaystyle {TEX}}}"><mi>q</mi></math></span><img alt="{TEX}"></span>',
        f'{MATH}<img src="old.png" alt="{TEX}">',
        rf"\({TEX}\)",
        rf'<span class="math notranslate">\( {TEX} \)</span>',
        f'<span class="math inline">{TEX}</span>',
        f'<span class="math-container">${TEX}$</span>',
        f"${TEX}$",
        f"[tex]{TEX}[/tex]",
        f"[ITEX]{TEX}[/ITEX]",
        f"$latex {TEX}&s=2$",
        f"<d-math>{TEX}</d-math>",
        f'<img class="math" src="_images/math/3f.png" alt="{TEX}">',
        f'<img src="3f.png" alt="${TEX}$">',
        f'<img src="3f.png" title="{TEX}">',
        f'<img class="ql-img-inline-formula" alt="{"".join(f"&#{ord(sign)};" for sign in TEX)}" title="Rendered by Q">',
        f'<img src="https://wp.example/latex.php?latex={quote_plus(TEX)}&amp;bg=fff">',
        f'<img src="https://latex.codecogs.com/gif.latex?\\dpi{{120}}&space;{TEX.replace(" ", "&space;")}">',
        f'<img src="https://latex.codecogs.com/svg.image?{quote(TEX)}" alt="equation">',
        f'<img src="https://www.zhihu.com/equation?tex={quote_plus(TEX)}" alt="[公式]" eeimg="1">',
        f'<img src="/cgi-bin/mimetex.cgi?{TEX}">',
        f'<img src="https://chart.example/chart?cht=tx&chl={quote(TEX)}">',
    ],
)
def test_a_formula_in_a_line(html):
    assert shown(f"<p>So {html} holds.</p>") == f"So ${TEX}$ holds."


@pytest.mark.parametrize(
    "html",
    [
        f'<span class="katex-display">{KATEX}</span>',
        MATH.replace("<math>", '<math display="block">'),
        f'<script type="math/tex; mode=display">% <![CDATA[\n{TEX} % why\n%]]></script>',
        rf"\[{TEX.replace(' = ', '<br>= ')}\]",
        f"$${TEX}$$",
        rf'<div class="math">\[{TEX}\]</div>',
        f'<div class="math"><p><img src="3f.png" alt="{TEX}"></p></div>',
        f'<span class="math display">{TEX}</span>',
    ],
)
def test_a_formula_on_its_own(html):
    assert shown(f"<div>So {html} holds.</div>") == f"So\n\n$${TEX}$$\n\nholds."


@pytest.mark.parametrize(
    ("mathml", "latex"),
    [
        (
            "<mfrac><mrow><mo>−</mo><mi>b</mi></mrow><msqrt><msup><mi>a</mi><mn>2</mn></msup></msqrt></mfrac>",
            r"\frac{-b}{\sqrt{a^{2}}}",
        ),
        ("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>", "{a+b}^{2}"),
        (
            "<mi>sin</mi><mo>&#x2061;</mo><mi>&alpha;</mi><mi>x</mi><mspace/><mtext>if</mtext>",
            r"\sin\alpha x\ \text{if}",
        ),
        (
            "<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mover><mi>x</mi><mo>^</mo></mover>",
            r"\sum_{i}^{n}\hat{x}",
        ),
        ('<mfenced open="[" close="]"><mi mathvariant="bold">a</mi><mi>b</mi></mfenced>', r"[\mathbf{a},b]"),
        ("<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>", r"\begin{matrix}1 & 2\end{matrix}"),
    ],
)
def test_mathml_without_its_source_is_converted(mathml, latex):
    assert shown(f"a <math>{mathml}</math>") == f"a ${latex}$"
    drawn = f"<mjx-math aria-hidden=true>x</mjx-math><mjx-assistive-mml><math>{mathml}</math></mjx-assistive-mml>"
    assert shown(f"a <mjx-container class=MathJax>{drawn}</mjx-container>") == f"a ${latex}$"


def test_what_katex_has_only_drawn_is_converted():
    def stack(kind, *boxes):
        drawn = "".join(f'<span style="top:{top}em"><span class=mord>{text}</span></span>' for top, text in boxes)
        return f"<span class={kind}><span class=vlist-t><span class=vlist>{drawn}</span></span></span>"

    power, index = stack("msupsub", (-3.06, 2)), stack("msupsub", (-2.55, "i"))
    fraction = stack("mfrac", (-2.6, f"<span>α</span>{index}"), (-3.2, ""), (-3.4, f"<span>x</span>{power}"))
    html = f"a <span class=katex><span class=katex-html>{fraction}</span></span>"
    assert shown(html) == r"a $\frac{x^{2}}{\alpha_{i}}$"


def test_what_mathjax_has_only_drawn_is_converted():
    x, two = '<g data-mml-node="mi"><use data-c="1D465"/></g>', '<g data-mml-node="mn"><use data-c="32"/></g>'
    raised = two.replace("<g ", '<g transform="translate(605,413) scale(0.707)" ')
    svg = f'<svg><g data-mml-node="math"><g data-mml-node="msubsup">{x}{raised}{x}</g></g></svg>'
    x, two = '<mjx-mi><mjx-c class="mjx-c1D465"></mjx-c></mjx-mi>', '<mjx-mn><mjx-c class="mjx-c32"></mjx-c></mjx-mn>'
    boxes = f"<mjx-math><mjx-msubsup>{x}<mjx-script>{two}{x}</mjx-script></mjx-msubsup></mjx-math>"
    for drawn in (svg, boxes):
        assert shown(f"a <mjx-container>{drawn}</mjx-container>") == "a $x_{x}^{2}$"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (r"\begin{align} a &amp;= b \end{align}", r"$$\begin{align} a &= b \end{align}$$"),
        (r"<script src=mathjax.js></script>so \(f(x)\)", "so $f(x)$"),
        (r"as in \[12\] and \(see below\), from $$ to $$$", r"as in \[12\] and \(see below\), from $$ to $$$"),
        (r"type <code>\(x^2\)</code>", r"type `\(x^2\)`"),
        (r'a <img alt="C:\Users\anna.png" src="a.png?text=b"><img src="/p?math=">', "a"),
        ('<span class="math">Mathematics</span> <div class="math"><p>a</p></div>', "Mathematics\n\na"),
        ('a <a class="math"><img src="b.png" alt="School logo"></a>', "a"),
        ('a <script type="math/mml"><math><msqrt><mi>x</mi></msqrt></math></script>', r"a $\sqrt{x}$"),
        (f"a <span hidden>{KATEX}</span>", "a"),
        (f"<ul><li>a $${TEX}$$<li>{KATEX}</ul>", f"- a\n\n$${TEX}$$\n\n- ${TEX}$"),
    ],
)
def test_formulas_among_other_things(html, text):
    assert shown(html) == text
