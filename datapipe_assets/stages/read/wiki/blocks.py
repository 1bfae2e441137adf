"""From an article's wikitext to HTML: paragraphs, lists and sections, without its apparatus."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import mwparserfromhell

from datapipe_assets.stages.read.documents.markup import Converted, element, sections_of
from datapipe_assets.stages.read.wiki.holes import HOLE, sentences_of, without_holes
from datapipe_assets.stages.read.wiki.inline import BLOCK, HEADING, Inline

# Footnotes are half of an article's markup, and parsing is the cost, so they go first. Code may spell them.
_UNSHOWN = re.compile(
    r"(<(nowiki|pre|syntaxhighlight|source|math)\b[^<>]*(?<!/)>.*?</\2\s*>)|\n *<!--(?:(?!-->).)*--> *(?=\n)"
    r"|<!--.*?(?:-->|\Z)|<ref\b[^<>]*/\s*>|<ref\b[^<>]*>(?:(?!<ref\b).)*?</ref\s*>|__[A-Z]{3,}__",
    re.DOTALL | re.IGNORECASE,
)
_VARIANTS = re.compile(r"-\{(?!\{)(?:([A-Za-z])\|)?([^{}]*)\}-")
_FIRST_VARIANT = re.compile(r"\s*zh(?:-\w+)?\s*:([^;]*)")
_LIST_MARKS = re.compile(r"[*#:;]+")
_BROKEN_MARKUP = re.compile(r"\{\{|\}\}|\[\[|\]\]|&lt;/?ref\b")
_OF_A_TABLE = re.compile(r"\s*(?:\{\||\||!)")
_LOOSE_STOP = re.compile(r"(?<=\w) +(?=[.,](?: |$))")
_APPARATUS = re.compile(
    "references?|(?:foot)?notes(?: and references)?|citations|sources|see also|external links?|further reading"
    "|bibliography|works cited|einzelnachweise|weblinks|liens externes|referencias|enlaces externos"
    "|[参參]考(?:文[献獻]|[资資]料|[来來]源)?|外部[链連连鏈][接结結]|[参參][见見]|相[关關][条條]目"
    "|[注註][释釋解]|[脚腳][注註]|延伸[阅閱][读讀]",
    re.IGNORECASE,
)


def convert_wikitext(wikitext: str, namespaces: Sequence[str]) -> Converted:
    def blocks(text: str) -> Iterator[str]:
        return _blocks(_without_empty_sections(_whole_lines(text)), inline)

    inline = Inline(namespaces, lambda text: "".join(blocks(text)))
    wikitext = _VARIANTS.sub(_one_variant, _UNSHOWN.sub(_in_place_of_unshown, wikitext))
    text = inline.render(mwparserfromhell.parse(wikitext, skip_style_tags=True))
    return Converted(sections_of(map(inline.restore, blocks(text))))


def _in_place_of_unshown(found: re.Match[str]) -> str:
    """An empty footnote stays before a space at a line's start, which would otherwise make the line a listing."""
    source, start, end = found.string, found.start(), found.end()
    return found[1] or "<ref/>" * (source[start - 1 : start] in "\n" and source[end : end + 1] == " ")


def _one_variant(found: re.Match[str]) -> str:
    """The Chinese Wikipedia gives a word for each region, and hides rules for converting in the same marks."""
    first = _FIRST_VARIANT.match(found[2])
    return "" if found[1] in ("H", "T") else first[1].strip() if first else found[2]


def _whole_lines(text: str) -> list[str]:
    lines: list[str] = []
    for line in _joined_lines(text):
        marks = found[0] if (found := _LIST_MARKS.match(line)) else ""
        body = HOLE if _OF_A_TABLE.match(line) else _BROKEN_MARKUP.sub(HOLE, line[len(marks) :])
        if line.startswith(HEADING):
            lines.append(body.replace(HOLE, ""))
        elif line.startswith(" ") and line.strip():
            lines.append(body if HOLE not in body else "")
        elif any(map(str.isalnum, whole := _LOOSE_STOP.sub("", without_holes(body)).strip())):
            lines.append(marks + whole)
        elif not marks:
            lines.append(HOLE if HOLE in body else "")
    return _without_dangling_colons(lines)


def _joined_lines(text: str) -> Iterator[str]:
    """A single line break does not end a paragraph, but a line of templates alone is no part of one."""

    def is_prose(line: str) -> bool:
        is_marked = line.startswith((HEADING, BLOCK, " ", "*", "#", ":", ";")) or _OF_A_TABLE.match(line)
        return not is_marked and bool(line.strip(f"{HOLE} "))

    for prose, own in groupby(text.split("\n"), key=is_prose):
        group = list(own)
        yield from [" ".join(group)] if prose else group


def _without_dangling_colons(lines: list[str]) -> list[str]:
    """A sentence that announces a list, table or quotation goes with it. A line that is a hole becomes blank."""
    marked = (BLOCK, " ", "*", "#", ":", ";")
    is_announced_lost = False
    for at in reversed(range(len(lines))):
        line = lines[at]
        if line == HOLE:
            lines[at], is_announced_lost = "", is_announced_lost or not _next_line(lines, at).startswith(marked)
        elif line:
            if is_announced_lost and line.endswith((":", "：")) and not line.startswith((HEADING, *marked)):
                lines[at] = "".join(sentences_of(line)[:-1]).strip()
            is_announced_lost = False
    return lines


def _next_line(lines: list[str], at: int) -> str:
    return next(filter(None, lines[at + 1 : at + 5]), "")


def _without_empty_sections(lines: list[str]) -> list[str]:
    kept: list[str] = []
    skipped_level = None
    for line in [*lines, f"{HEADING}0"]:
        if line.startswith(HEADING):
            level = line[1]
            while kept and (not kept[-1] or (kept[-1].startswith(HEADING) and kept[-1][1] >= level)):
                kept.pop()
            if skipped_level is None or level <= skipped_level:
                skipped_level = level if _APPARATUS.fullmatch(line[2:].strip()) else None
        if skipped_level is None:
            kept.append(line)
    return kept[:-1]


def _blocks(lines: list[str], inline: Inline) -> Iterator[str]:
    def kind_of(line: str) -> str:
        if not line or line.startswith((HEADING, BLOCK)) or inline.as_display(line.lstrip(": ")):
            return "alone"
        return {"*": "list", "#": "list", ":": "indented", " ": "listing"}.get(line[0], "alone")

    for kind, own in groupby(lines, key=kind_of):
        if kind == "list":
            yield _list(list(own))
        elif kind == "indented":
            yield element("p", "<br>".join(line.lstrip(":*#; ") for line in own))
        elif kind == "listing":
            yield element("pre", "\n".join(line[1:] for line in own))
        else:
            yield from (_alone(line, inline) for line in own if line)


def _alone(line: str, inline: Inline) -> str:
    if line.startswith(HEADING):
        return element(f"h{line[1]}", line[2:])
    if line.startswith(BLOCK):
        return line[1:]
    return inline.as_display(line.lstrip(": ")) or element("p", line.lstrip(";: "))


def _list(lines: list[str]) -> str:
    html, open_marks = [], ""
    for line in [*lines, ""]:
        text = line.lstrip("*#:;")
        given = line[: len(line) - len(text)]
        marks = given.replace(":", "").replace(";", "")
        if given.endswith(":") and marks == open_marks:  # It goes on with the item before.
            html.append(f"<br>{text}")
            continue
        shared = max(length for length in range(len(marks) + 1) if open_marks.startswith(marks[:length]))
        html += ["</li></ol>" if mark == "#" else "</li></ul>" for mark in reversed(open_marks[shared:])]
        html += ["<ol><li>" if mark == "#" else "<ul><li>" for mark in marks[shared:]]
        html.append(f"</li><li>{text}" if marks and shared == len(marks) else text)
        open_marks = marks
    return "".join(html)
