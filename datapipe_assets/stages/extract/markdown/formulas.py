"""Finds a formula's LaTeX, wherever the page keeps it, and writes it between dollar signs."""

import re
from collections.abc import Callable
from urllib.parse import unquote, unquote_plus

from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.markdown.katex import latex_of_katex
from datapipe_assets.stages.extract.markdown.markup import Markup, decoded, without_controls
from datapipe_assets.stages.extract.markdown.mathml import latex_of_mathml
from datapipe_assets.stages.extract.scan import tags
from datapipe_assets.stages.extract.scan.attributes import FORMULA_ATTRIBUTES
from datapipe_assets.stages.extract.scan.parser import parse

APART = chr(marks.APART)

_ENVIRONMENTS = "equation|align|alignat|eqnarray|gather|multline|displaymath|flalign"
# Each alternative gives up at the next opening delimiter, so the search takes linear time.
_DELIMITED = re.compile(
    r"\\\((?P<inline>(?:[^\\]|\\[^()])++)\\\)"
    r"|\\\[(?P<display>(?:[^\\]|\\[^\[\]])++)\\\]"
    r"|\$\$(?P<dollars>(?:[^$]|\$(?!\$))++)\$\$"
    r"|\$latex[ =](?P<wordpress>[^$]++)\$"
    r"|\[(?P<tag>i?tex|latex|math|katex|imath)\](?P<tagged>(?:[^\[]|\[(?!/?(?P=tag)\]))++)\[/(?P=tag)\]"
    rf"|(?<![$])(?P<environment>\\begin\{{(?P<name>{_ENVIRONMENTS})\*?\}}"
    r"(?:[^\\]|\\(?!(?:begin|end)\{(?P=name)))*+\\end\{(?P=name)\*?\})",
    re.IGNORECASE,
)
_SIGN_OF_MATH = re.compile(r"\\[a-zA-Z]{2}|[\^_=<>]")
_SIGN_OF_TEX = re.compile(
    r"[\^_]\{|\w\^\w|\\(?:frac|dfrac|sqrt|sum|int|prod|lim|left|begin|displaystyle|math[a-z]+|text|cdot|times|infty|partial"
    r"|alpha|beta|gamma|delta|epsilon|theta|lambda|mu|pi|rho|sigma|tau|phi|omega|leq?|geq?|neq?|in|to|vec|hat|bar|pm"
    r"|approx|sin|cos|log|Delta|Omega)(?![a-zA-Z])"
)
_WORDS = re.compile(r"[^\W\d]{3,}(?:[ ,]+[^\W\d]+)*[.:]?")
_ANNOTATION = re.compile(
    rb"""<(?:\w+:)?annotation\s[^<>]{0,200}encoding=["']?(?:application/x-)?(?:la)?tex\b[^<>]{0,200}>([^<]*)""",
    re.IGNORECASE,
)
_SAYS_DISPLAY = re.compile(
    rb"""display=["']?(?:block|true)|mode=display|[-" ][dD]isplay(?:ed)?[-" ]|math-block|Dsp| block\b"""
)
_IN_QUERY = re.compile(r"[?&](?:latex|tex|chl|formula|math|eq)=([^&]+)")
_AS_QUERY = re.compile(
    r"(?:tex(?:\.cgi|\.exe|\.php)?/?\?|\.image\?|(?:upmath\.me|s2cms\.ru)/(?:svg|png)/)(?![a-z]{2,}=)(.+)", re.S
)
_NO_FORMULA = re.compile(
    r"\[?(?:公式|equation|formula|math|latex|tex|image)\]?\s*\d*|.*\.(?:png|gif|svg|jpe?g)|Rendered by.*", re.I
)
_RENDERING_OPTIONS = re.compile(
    r"^(?:\s*\\(?:dpi\{\d+\}|bg[_{]\w+\}?|fn[_{]\w+\}?|inline|[lL]arge|LARGE|small|huge)(?![a-zA-Z]))+"
)
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_COMMENT = re.compile(r"(?<!\\)%[^\n]{0,200}\n")
_WRAPPING = re.compile(r"% <!\[CDATA\[|%\]\]>|<!\[CDATA\[|\]\]>|&(?:amp;)?(?:bg|fg|s)=\w+")
_DELIMITERS = {"$$": "$$", r"\[": r"\]", r"\(": r"\)", "$": "$"}
_MAX_SEARCHED_NODES = 12


def with_dollar_signs(text: str, page_has_renderer: Callable[[], bool]) -> str:
    """Gives the formulas that a text spells out, for MathJax or a forum to draw, the same delimiters."""

    def rewrite(found: re.Match) -> str:
        kind = found.lastgroup or ""
        latex = found[kind]
        is_certain = kind in ("wordpress", "tagged", "environment") or (kind == "inline" and len(latex) < 3)
        if is_certain or _SIGN_OF_MATH.search(latex) or (any(map(str.isalnum, latex)) and page_has_renderer()):
            return _formula(latex, kind in ("display", "dollars", "environment"))
        return found[0]

    return _DELIMITED.sub(rewrite, text)


def has_renderer(html: bytes) -> bool:
    return any(name in html for name in (b"athjax", b"athJax", b"katex", b"KaTeX"))


def formula_in(markup: Markup, node: int) -> str:
    """What an element says that looks like a formula: its LaTeX, or else its text."""
    source = markup.source(node)
    is_display = bool(_SAYS_DISPLAY.search(source, 0, source.find(b">") + 1))
    if markup.tags[node] == tags.SCRIPT:
        return _formula(source.partition(b">")[2].decode(errors="ignore"), is_display)
    is_display = (
        is_display or markup.tags[node] == tags.DIV or b"katex-display" in source or b'display="block' in source
    )
    if annotation := _ANNOTATION.search(source):
        return _formula(decoded(annotation[1]), is_display)
    for inner in [node, *markup.descendants(node)[:_MAX_SEARCHED_NODES]]:
        if markup.tags[inner] != tags.TEXT and (latex := _in_attributes(markup, inner)):
            return _formula(latex, is_display)
    drawn = [inner for inner in (node, *markup.descendants(node)) if tags.TRAITS[markup.tags[inner]] & tags.FORMULA]
    if drawn and any(markup.children(drawn[-1])):
        return _formula(latex_of_mathml(markup, drawn[-1]), is_display)
    if latex := latex_of_katex(markup, node):
        return _formula(latex, is_display)
    for inner in markup.descendants(node):
        if markup.tags[inner] == tags.IMG:
            return formula_in_image(markup, inner, is_known=True)
    text = markup.text(node)
    if any(markup.children(node)) or _WORDS.fullmatch(text.strip()):
        return text
    spelled = with_dollar_signs(text, page_has_renderer=lambda: True)
    return spelled if spelled != text or "$" in text else _formula(text, is_display)


def _in_attributes(markup: Markup, node: int) -> str:
    given = markup.attributes(node)
    names = ["alttext", *FORMULA_ATTRIBUTES, *["data-value"] * ("ql-formula" in given.get("class", ""))]
    for value in filter(None, map(given.get, names)):
        if value not in ("true", "false", "inline", "display", "block"):
            return value
    return ""


def formula_in_image(markup: Markup, node: int, is_known: bool) -> str:
    """`is_known` says that a class calls it a formula, so that any text of it will do."""
    given = markup.attributes(node)
    is_display = bool(_SAYS_DISPLAY.search(markup.source(node)))
    latex = _in_attributes(markup, node) or _in_address(given.get("data-src") or given.get("src", ""))
    for text in (given.get("alt", "").strip(), given.get("title", "").strip()):
        is_tex = _SIGN_OF_TEX.search(text) or text[:1] == text[-1:] == "$" or text.startswith((r"\(", r"\["))
        is_named = (is_known or "eeimg" in given) and not _WORDS.fullmatch(text)
        if not latex and (is_tex or is_named) and not _NO_FORMULA.fullmatch(text):
            latex = text
    return _formula(latex, is_display)


def _in_address(address: str) -> str:
    if found := _IN_QUERY.search(address):
        is_other_chart = "chl=" in found[0] and "cht=tx" not in address
        return "" if is_other_chart else unquote_plus(found[1])
    found = _AS_QUERY.search(address)
    if not found or (".image?" in found[0] and "codecogs" not in address):
        return ""
    return unquote(found[1]).replace("&space;", " ").replace("&plus;", "+").replace("&hash;", "#")


def _formula(latex: str, is_display: bool) -> str:
    if latex.lstrip().startswith("<math"):
        latex = latex_of_mathml(Markup(parse(latex.lstrip().encode(errors="ignore"))), 1)
    latex = " ".join(_COMMENT.sub(" ", _WRAPPING.sub("", without_controls(latex))).split())
    for opening, closing in _DELIMITERS.items():
        inside = latex[len(opening) : -len(closing)]
        if latex.startswith(opening) and latex.endswith(closing) and closing not in inside:
            latex, is_display = inside.strip(), is_display or opening in ("$$", r"\[")
            break
    styled = _STYLED.fullmatch(latex)
    latex = _RENDERING_OPTIONS.sub("", styled[1] if styled else latex).strip()
    if (len(latex) - len(latex.rstrip("\\"))) % 2:  # What is left of `\ ` would escape the dollar sign.
        latex = latex[:-1].rstrip()
    if not latex:
        return ""
    return f"{APART}$${latex}$${APART}" if is_display else f"${latex}$"
