"""Jupyter notebooks: their prose, their code, and the short text that the code printed."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from datapipe_assets.stages.read.documents.markup import Converted, Unreadable, element, formula, listing
from datapipe_assets.stages.read.record import UNREADABLE

_LONGEST_OUTPUT = 2000  # More is a log or a dump of data.
_STANDS_FOR_AN_OBJECT = re.compile(r"\[?<.*>\]?", re.DOTALL)  # such as `<Figure size 640x480 with 1 Axes>`
_OVERWRITTEN = re.compile(r"^.*\r(?!\n)", re.MULTILINE)  # by a progress bar
_HEADING = re.compile(r"\s*# +(.+)")
_CELL_MAGIC = re.compile(r"%%(bash|sh|sql|html|javascript|R|ruby|perl|cython)\b")


def convert_notebook(content: bytes) -> Converted:
    try:
        notebook = json.loads(content)
        about = notebook.get("metadata") or {}
        language = about.get("language_info", {}).get("name") or about.get("kernelspec", {}).get("language")
        # Up to version 3, cells lie in worksheets.
        cells = [cell for sheet in notebook.get("worksheets") or [notebook] for cell in sheet["cells"]]
        # A section for each, so that a tag that one cell leaves open does not reach into the next.
        sections = [html.encode(errors="ignore") for cell in cells for html in _cell(cell, language or "python")]
        first = next((_joined(cell.get("source")) for cell in cells if cell["cell_type"] == "markdown"), "")
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Unreadable(UNREADABLE, "it is damaged, or is no Jupyter notebook; open it and save it again") from None
    heading = _HEADING.match(first)
    return Converted(sections, heading[1] if heading else None)


def _cell(cell: dict[str, Any], language: str) -> Iterator[str]:
    source = _joined(cell.get("source") or cell.get("input"))
    if not source.strip():
        return
    if cell["cell_type"] == "code":
        magic = _CELL_MAGIC.match(source)
        yield listing(source, (magic[1] if magic else language).lower())
        yield from filter(None, map(_output, cell.get("outputs") or []))
    elif cell["cell_type"] == "heading":
        yield _markdown().render(f"{'#' * min(cell.get('level', 1), 6)} {source}")
    elif cell["cell_type"] == "markdown":
        yield _markdown().render(source)
    else:
        yield listing(source)


def _output(output: dict[str, Any]) -> str:
    data = output.get("data") or {}
    latex = _joined(data.get("text/latex")).strip()
    if latex.startswith("$") and len(latex) <= _LONGEST_OUTPUT:
        return element("p", formula(latex.strip("$").removeprefix(r"\displaystyle"), is_display=True))
    text = _joined(output.get("text") or data.get("text/plain"))
    text = _OVERWRITTEN.sub("", text) if "\r" in text else text
    is_for_a_picture = any(kind.startswith("image/") for kind in data)
    if is_for_a_picture or output.get("name") == "stderr" or _STANDS_FOR_AN_OBJECT.fullmatch(text.strip()):
        return ""
    return listing(text) if text.strip() and len(text) <= _LONGEST_OUTPUT else ""


def _joined(lines: str | list[str] | None) -> str:
    return "".join(lines or "")


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    markdown.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True).use(amsmath_plugin)

    def render(_renderer: object, tokens: list[Any], at: int, *_: object) -> str:
        return formula(tokens[at].content, is_display=tokens[at].type != "math_inline")

    for kind in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        markdown.add_render_rule(kind, render)
    return markdown
