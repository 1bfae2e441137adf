"""Reads LaTeX back from KaTeX's drawing, for pages that have dropped its source and its MathML."""

import re

from datapipe_assets.stages.extract.markdown.markup import Markup
from datapipe_assets.stages.extract.markdown.mathml import accented, latex_of_token, tidied

_MAX_DEPTH, _MAX_WRAPPERS = 100, 3
_TOP = re.compile(r"top: ?(-?\d+(?:\.\d+)?)em")
_LOWEST_SUPERSCRIPT = -2.7  # KaTeX puts a subscript's top at about -2.5em, and a superscript's at -3em.
_CHUNK_BREAK = re.compile(r"\n\s*\n")


def latex_of_katex(markup: Markup, node: int) -> str:
    """Or "", if the element holds no drawing of KaTeX's."""
    for _ in range(_MAX_WRAPPERS):
        parts = {name: child for child in markup.children(node) for name in _classes(markup, child)}
        # CSDN strips the MathML's tags, which leaves each token on a line, and then the source.
        chunks = _CHUNK_BREAK.split(markup.text(parts["mathml"]).strip()) if "mathml" in parts else []
        if len(chunks) > 1:
            return chunks[-1]
        if "html" in parts:
            return tidied(_latex(markup, parts["html"], 0))
        node = next(markup.children(node), node)
    return ""


def _classes(markup: Markup, node: int) -> list[str]:
    """Without the prefix that only some of KaTeX's versions give them."""
    return [name.removeprefix("katex-") for name in markup.attributes(node).get("class", "").split()]


def _latex(markup: Markup, node: int, depth: int) -> str:
    classes, children = _classes(markup, node), list(markup.children(node))
    if depth > _MAX_DEPTH or "vlist-s" in classes:
        return ""
    if not children or "text" in classes:
        font = next((name for name in ("mathbb", "mathcal", "mathbf") if name in classes), None)
        return latex_of_token(markup.text(node).replace("\u200b", ""), "text" in classes, font)
    if "mtable" in classes:
        columns = [[latex for _, latex in _stack(markup, column, depth)] for column in children]
        rows = zip(*filter(None, columns), strict=False)
        return r"\begin{matrix}" + r" \\ ".join(" & ".join(row) for row in rows) + r"\end{matrix}"
    if {"msupsub", "mfrac", "sqrt", "op-limits", "accent"}.isdisjoint(classes):
        return "".join(_latex(markup, child, depth + 1) for child in children)

    stack = _stack(markup, node, depth)
    parts = [latex for _, latex in stack]
    if "mfrac" in classes and len(parts) > 1:
        has_line = len(parts) > 2
        return rf"\frac{{{parts[-1]}}}{{{parts[0]}}}" if has_line else rf"{{{parts[-1]}\atop {parts[0]}}}"
    if "sqrt" in classes and parts:
        index = f"[{_latex(markup, children[0], depth + 1)}]" if "root" in _classes(markup, children[0]) else ""
        return rf"\sqrt{index}{{{parts[0]}}}"
    if "accent" in classes and len(parts) == 2:
        return accented(parts[0], parts[1] or "\u20d7")
    if "op-limits" in classes and len(parts) > 1:
        return f"{parts[1]}_{{{parts[0]}}}" + "".join(f"^{{{upper}}}" for upper in parts[2:])
    signs = "_^" if len(parts) > 1 or (stack and stack[0][0] > _LOWEST_SUPERSCRIPT) else "^"
    return "".join(f"{sign}{{{part}}}" for sign, part in zip(signs, parts, strict=False))


def _stack(markup: Markup, node: int, depth: int) -> list[tuple[float, str]]:
    """KaTeX draws all that stands above something else as a list of boxes. Gives each one's top and LaTeX."""
    while "vlist" not in _classes(markup, node):
        children = [child for child in markup.children(node) if "root" not in _classes(markup, child)]
        if not children:
            return []
        node = children[0]
    tops = ((_TOP.search(markup.attributes(box).get("style", "")), box) for box in markup.children(node))
    return [(float(top[1]) if top else 0, _latex(markup, box, depth + 1)) for top, box in tops]
