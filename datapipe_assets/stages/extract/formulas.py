"""Replaces a parsed page's formulas, as MathJax, KaTeX and MathML write them, with LaTeX between dollar signs."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_SOURCES = 'math, script[type^="math/tex"]'
# What MathJax 2 draws beside the script that holds the source.
_DRAWINGS = ".MathJax_Preview, .MathJax_Display, .MathJax_SVG_Display, .MJXc-display, [id^=MathJax-Element][id$=-Frame]"
_WRAPPERS = {"katex", "katex-display", "mwe-math-element", "MathJax", "MathJax_SVG", "MathJax_CHTML"}
_MAX_WRAPPERS = 5
_MAX_DEPTH = 100
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{}^{{{}}}",
    "msub": "{}_{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
}
_JOINED = {
    "msqrt": (r"\sqrt{", "", "}"),
    "mfenced": ("(", ", ", ")"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
}
_SYMBOLS = str.maketrans(
    {"{": r"\{", "}": r"\}", "%": r"\%", "&": r"\&", "#": r"\#", "$": r"\$", "−": "-", "±": r"\pm ", "×": r"\times "}
    | {"∑": r"\sum ", "∏": r"\prod ", "∫": r"\int ", "∞": r"\infty ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne "}
    | {"⋅": r"\cdot ", "→": r"\to ", "∂": r"\partial ", "∈": r"\in ", "≈": r"\approx ", "π": r"\pi "}
)


def write_out_formulas(tree: LexborHTMLParser) -> None:
    if tree.css_first('script[type^="math/tex"]'):
        for drawing in reversed(tree.css(_DRAWINGS)):
            drawing.remove()
    # Read all first: replacing one formula may take another out of the tree.
    for whole, latex, is_display in [_read(source) for source in tree.css(_SOURCES)]:
        if latex and is_display:
            whole.insert_before(tree.create_node("br"))
            whole.insert_after(tree.create_node("br"))
        if latex:
            whole.insert_before(f"$${latex}$$" if is_display else f"${latex}$")
        whole.remove()


def _read(source: LexborNode) -> tuple[LexborNode, str, bool]:
    """The element that holds all forms of the formula, its LaTeX, and whether it stands on a line of its own."""
    whole = around = source
    is_display = source.attrs.get("display") == "block" or "mode=display" in (source.attrs.get("type") or "")
    for _ in range(_MAX_WRAPPERS if source.tag == "math" else 0):
        around = around.parent or around
        classes = (around.attrs.get("class") or "").split() if around.is_element_node else []
        if around.tag == "mjx-container" or (around.tag == "span" and _WRAPPERS.intersection(classes)):
            whole, is_display = around, is_display or "katex-display" in classes
    written = (
        source if source.tag == "script" else source.css_first('annotation[encoding*="tex" i]:not([encoding^=text])')
    )
    latex = " ".join((written.text() if written else source.attrs.get("alttext") or _latex(source, 0)).split())
    styled = _STYLED.fullmatch(latex)
    return whole, styled[1].strip() if styled else latex, is_display


def _latex(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_latex(child, depth + 1) for child in node.iter() if child.is_element_node] if depth < _MAX_DEPTH else []
    if not parts:
        text = node.text().strip().translate(_SYMBOLS)
        return rf"\text{{{text}}}" if tag == "mtext" and text else text
    if tag in _FORMS and len(parts) >= 2:
        return _FORMS[tag].format(*parts, "")
    opening, separator, closing = _JOINED.get(tag, ("", "", ""))
    return opening + separator.join(parts) + closing
