"""Renders wikitext's nodes as HTML, and leaves its lines, with their marks of lists and headings, as they are."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from mwparserfromhell import nodes

from datapipe_assets.stages.read.documents.markup import element, formula, listing
from datapipe_assets.stages.read.wiki.holes import HOLE, without_holes
from datapipe_assets.stages.read.wiki.templates import Call, is_silent, shown_by

HEADING, BLOCK = "\x04", "\x05"
"""Each starts a line: the first before a heading's level, the second before finished HTML."""
_KEPT_ASIDE = re.compile("\x01(\\d+)\x02")
_HIDDEN_NAMESPACES = ("file", "image", "category", "文件", "图像", "檔案", "圖像", "分类", "分類")
_OTHER_LANGUAGE = re.compile(r"(?!doi|mw|wp)[a-z]{2,3}(?:-[a-z]+)*|simple")
_SENTENCE_END = re.compile(r"""(?:\w\w|[)"])[.!?]["”]?\Z|。\Z""")
_LINE_MARKS = re.compile(f"\n(?:[*#:;{BLOCK}]+|{HEADING}.)")
_UNPAIRED_TAG = re.compile(
    r"</?(?:span|div|small|big|center|font|[bipsu]|[ou]l|su[bp]|li)(?:\s+\w+=[^<>]*)?>", re.IGNORECASE
)
_QUOTE_MARKS = re.compile("'{5}|'{2,3}(?!')")
_SILENT_TAGS = {"ref", "references", "gallery", "imagemap", "timeline", "graph", "mapframe", "includeonly", "inputbox"}
_SILENT_TAGS |= {"templatestyles", "categorytree", "indicator", "section", "hr"}
_VERBATIM_TAGS = {"math", "chem", "ce", "syntaxhighlight", "source", "pre", "nowiki"}
_QUOTES = {"quote", "blockquote", "quotation", "cquote", "bquote", "poem quote", "poemquote"}


class Inline:
    def __init__(self, namespaces: Sequence[str], blocks: Callable[[str], str]) -> None:
        """`blocks` turns rendered lines into HTML, for the content of a quotation."""
        self._hidden = {*_HIDDEN_NAMESPACES, *map(str.lower, namespaces)}
        self._blocks = blocks
        self._aside: list[str] = []

    def render(self, code: Any) -> str:
        pieces, follows_nothing = [""], False
        for node in code.nodes if code else ():
            piece = self._node(node)
            if piece == HOLE and _SENTENCE_END.search(pieces[-1][-10:]):
                piece = ""  # What clings to a sentence's end can only be a note on it.
            if follows_nothing and pieces[-1][-1:] in "\n":
                piece = piece.lstrip(" ")  # A space at the line's start would make it a listing.
            follows_nothing = not piece
            if piece:
                pieces.append(piece)
        return "".join(pieces)

    def restore(self, html: str) -> str:
        return _KEPT_ASIDE.sub(lambda found: self.restore(self._aside[int(found[1])]), html)

    def as_display(self, line: str) -> str | None:
        """If the line is one formula, with at most a stop after it."""
        found = _KEPT_ASIDE.fullmatch(line.rstrip(" .,;，。"))
        html = self._aside[int(found[1])] if found else ""
        return element("p", html.replace('"inline"', '"block"', 1)) if html.startswith("<math") else None

    def _keep_aside(self, html: str) -> str:
        """Code and formulas must not be searched for sentences, brackets or marks."""
        self._aside.append(html)
        return f"\x01{len(self._aside) - 1}\x02"

    def _block(self, html: str) -> str:
        return f"\n{BLOCK}{self._keep_aside(html)}\n" if html else f"\n{HOLE}\n"

    def _node(self, node: Any) -> str:
        if isinstance(node, nodes.Text):
            text = _UNPAIRED_TAG.sub(lambda tag: "\n* " * (tag[0].lower() == "<li>"), node.value)
            return escape(_QUOTE_MARKS.sub("", text), quote=False)
        if isinstance(node, nodes.Wikilink):
            return self._link(node)
        if isinstance(node, nodes.Template):
            return self._template(node)
        if isinstance(node, nodes.Tag):
            return self._tag(node)
        if isinstance(node, nodes.HTMLEntity):
            character = node.normalize()
            return (
                self._keep_aside(character) if character in "*#:;|!{}[]" else escape(character) * (character > "\x1f")
            )
        if isinstance(node, nodes.Heading):
            return f"\n{HEADING}{node.level}{self.render(node.title).strip()}\n"
        if isinstance(node, nodes.ExternalLink):
            return self.render(node.title if node.brackets else node.url).strip()
        return HOLE if isinstance(node, nodes.Argument) else ""

    def _link(self, link: Any) -> str:
        prefix, colon, _ = str(link.title).strip().partition(":")
        is_other_language = _OTHER_LANGUAGE.fullmatch(prefix) and not link.text
        if colon and (prefix.strip().lower() in self._hidden or is_other_language):
            return ""
        return self.render(link.text) or self.render(link.title).strip().removeprefix(":")

    def _template(self, template: Any) -> str:
        name, colon, first = str(template.name).partition(":")
        name = " ".join(name.replace("_", " ").split()).lower()
        if name == "template":
            name, colon = first.strip().lower(), ""
        if name == "#tag":
            name = f"#tag:{first.strip().lower()}"
        if is_silent(name, has_values=any(not each.showkey for each in template.params)):
            return ""
        if name == "coord" and re.search(r"display\s*=\s*title\s*[|}]", str(template)):
            return ""
        if name == "tmath" and template.params:
            return self._keep_aside(formula(str(template.params[0].value), is_display=False))
        given = {str(each.name).strip(): self.render(each.value).strip() for each in template.params}
        if name in _QUOTES:
            quoted = self._blocks(given.get("text") or given.get("quote") or given.get("1") or "")
            return self._block(quoted and element("blockquote", quoted))
        values = [first.strip()] if colon else []
        values += [given.get(str(n), "") for n in range(1, len(given) + 1) if str(n) in given]
        shown = shown_by(Call(name, values, given)) if "{" not in first else None
        if shown is None:  # One that takes several lines is a box, and no part of a sentence.
            return f"\n{HOLE}\n" if any("\n" in str(each) for each in template.params) else HOLE
        return shown

    def _tag(self, tag: Any) -> str:
        name = str(tag.tag).strip().lower()
        source = str(tag.contents or "") if name in _VERBATIM_TAGS else ""
        if tag.wiki_markup and name in ("li", "dt", "dd"):
            return tag.wiki_markup
        if name in _SILENT_TAGS:
            return ""
        if name in ("math", "chem", "ce"):
            latex = source if name == "math" else rf"\ce{{{source.strip()}}}"
            if _attribute(tag, "display") == "block":
                return self._block(element("p", formula(latex, is_display=True)))
            return self._keep_aside(formula(latex, is_display=False))
        if name in ("syntaxhighlight", "source", "pre") and not tag.has("inline"):
            return self._block(listing(source.strip("\n"), _attribute(tag, "lang")))
        if name in ("syntaxhighlight", "source", "nowiki"):
            return self._keep_aside(escape(source) if name == "nowiki" else element("code", escape(source)))
        if name == "table":
            return self._block(self._table(tag))
        if name in ("score", "hiero", "maplink"):
            return HOLE
        return self._around(name, self.render(tag.contents))

    def _around(self, name: str, inside: str) -> str:
        if name == "br":
            return "<br>"
        if name in ("sup", "sub", "code", "tt", "kbd") and inside.strip() and HOLE not in inside:
            return self._keep_aside(element(name if name.startswith("su") else "code", inside))
        if name == "blockquote":
            quoted = self._blocks(inside)
            return self._block(quoted and element(name, quoted))
        if name == "poem":
            lines = (line.strip(" :") for line in inside.strip().split("\n"))
            return self._block("" if HOLE in inside else element("p", "<br>".join(lines)))
        if name == "li":
            return f"\n* {inside.strip()}"
        return f"\n\n{inside}\n\n" if name in ("p", "div", "center", "ul", "ol") else inside

    def _table(self, table: Any) -> str:
        """A row with a hole is left out. So is the table, if that is most rows, the first, or one beside a span."""
        children = table.contents.filter_tags(recursive=False)
        captions = [cell for cell in children if str(cell).startswith("|+")]  # The parser takes them for cells.
        rows = [[cell for cell in children if not str(cell).startswith("|+")]]  # The first row needs no `|-`.
        rows += [row.contents.filter_tags(recursive=False) for row in children if row.tag == "tr" and row.contents]
        rows = [cells for row in rows if (cells := [cell for cell in row if cell.tag in ("td", "th")])]
        written = [element("tr", "".join(map(self._cell, row))) for row in rows]
        whole = [row for row in written if HOLE not in row]
        has_spans = any(cell.has("rowspan") for row in rows for cell in row)
        if 2 * len(whole) <= len(written) or HOLE in written[0] or (has_spans and whole != written):
            return ""
        caption = " ".join(without_holes(self.render(each.contents).removeprefix("+").strip()) for each in captions)
        return element("p", caption) + element("table", "".join(whole))

    def _cell(self, cell: Any) -> str:
        text = self.render(cell.contents).rstrip()
        if HOLE in text:
            text = without_holes(text) or HOLE
        if any(mark in text for mark in ("{{", "}}", "[[", "]]", "||", '="')):
            text = HOLE
        spans = "".join(f' {name}="{escape(_attribute(cell, name) or "1")}"' for name in ("colspan", "rowspan"))
        return f"<{cell.tag}{spans}>{_LINE_MARKS.sub(' ', text)}</{cell.tag}>"


def _attribute(tag: Any, name: str) -> str | None:
    return str(tag.get(name).value or "").strip() if tag.has(name) else None
