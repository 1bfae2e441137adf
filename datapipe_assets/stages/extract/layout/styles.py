"""What the classes and inline styles that many sites share say about an element. Style sheets are not read."""

import numpy as np

from datapipe_assets.resources.extractor_model import WORD_BITS
from datapipe_assets.stages.extract.cursor import extend_hash, look_up, name_table, read_name
from datapipe_assets.stages.extract.scan import flags, tags
from datapipe_assets.text.kernels import SPACE, as_int, is_any, is_letter, peek, small_helper

MAX_WORDS = 10


def _table(names_by_flags: dict[int, str]) -> np.ndarray:
    table: dict[str, int] = {}
    for bits, names in names_by_flags.items():
        for name in names.split():
            table[name] = table.get(name, 0) | bits
    return name_table(table)


_SHOWN_WHEN_WIDE = " ".join(
    f"{size}:{display} d-{size}-{display}"
    for size in ("sm", "md", "lg", "xl")
    for display in ("block", "flex", "grid", "inline", "inline-block", "table-cell")
)
_CLASSES = _table(
    {
        flags.HIDDEN: (
            "hidden hide is-hidden d-none sr-only u-sr-only visually-hidden visuallyhidden screen-reader-text "
            "element-invisible assistive-text"
        ),
        flags.REVEALED: f"{_SHOWN_WHEN_WIDE} rich_media_content",
        flags.ORNAMENT: (
            "material-icons material-icons-outlined material-symbols-outlined material-symbols-rounded jammer "
            "headerlink hash-link anchorjs-link mw-editsection editsection mw-cite-backlink viewcode-link "
            "input_prompt output_prompt jp-InputPrompt jp-OutputPrompt cnblogs_code_toolbar copybtn copybutton "
            "copy-button copy-code-button hljs-button crayon-toolbar urvanov-syntax-highlighter-toolbar "
            "enlighter-toolbar enlighter-raw gist-meta CodeMirror-measure CodeMirror-gutters cm-gutters ace_gutter "
            "code-snippet__line-index pre-numbering copy-code-btn code-block-extension-header "
            "hide-preCode-box ltx_tag_equation"
        ),
        flags.LINE: (
            "block d-block line code-line codeline token-line cm-line ace_line view-line crayon-line ec-line "
            "urvanov-syntax-highlighter-line blob-code code-snippet_outer highlight-line hljs-ln-code react-file-line"
        ),
        flags.SPACED: "flex d-flex inline-flex grid",
        flags.APART: "classifier badge",
        flags.KEEPS_LINES: "whitespace-pre-wrap whitespace-pre-line",
        flags.KEEPS_SPACES: "whitespace-pre",
        flags.DROP_CAP: "dropcap drop-cap dropcaps drop_cap initial-letter",
        flags.FOR_LAYOUT: "postcontent messageText",
        flags.CODE: (
            "syntaxhighlighter dp-highlighter crayon-pre urvanov-syntax-highlighter-pre CodeMirror-code cm-content "
            "js-file-line-container react-code-lines ace_text-layer view-lines enlighter codecolorer w3-code blockcode "
            "code-snippet__fix programlisting"
        ),
        flags.HIGHLIGHTED: "hljs fragment prettyprint sourceCode code codeblock code-block",
        flags.GUTTER: (
            "gutter linenos lineno linenum linenums linenumber line-number line-numbers line-num line_number "
            "line_numbers ln lnt gl rouge-gutter blob-num crayon-nums hljs-ln-numbers hljs-ln-n CodeMirror-linenumber "
            "CodeMirror-gutter-wrapper urvanov-syntax-highlighter-nums linenr lnum select-none"
        ),
        flags.TOOLBAR: "toolbar bar tools copy clipboard line-numbers-rows",
        flags.NUMBER_LITERAL: "m mi number hljs-number lit dv nu0 pl-c1 cm-number num",
        flags.EMBEDDED: "katex katex-display mwe-math-element ql-formula",
        flags.MATH_CLASS: (
            "math tex latex math-tex math-inline math-display math-block math-container katex-eq katex-inline "
            "katex--inline katex--display wp-katex-eq arithmatex equation_image ql-img-inline-formula formulaInl "
            "ql-img-displayed-equation formulaDsp latexcenter texrender inlineformula numberedequation mathcode "
            "displayformula mwe-math-fallback-image-inline mwe-math-fallback-image-display"
        ),
        flags.MATHJAX_DRAWING: (
            "MathJax MathJax_Preview MathJax_Display MathJax_SVG MathJax_SVG_Display MathJax_CHTML MJXc-display "
            "MathJax_MathML MathJax_PHTML"
        ),
    }
)
_FAR_AWAY = " ".join(f"{side}:-{far}px" for side in ("left", "top", "text-indent") for far in (9999, 10000))
_DECLARATIONS = _table(
    {
        flags.HIDDEN: f"display:none visibility:hidden visibility:collapse {_FAR_AWAY}",
        flags.NO_SIZE: "font-size:0 font-size:0px",
        flags.LINE: "display:block display:flex display:grid display:list-item display:table display:table-row",
        flags.INLINE: "display:inline",
        flags.SPACED: "display:flex display:inline-flex display:grid display:table-row",
        flags.KEEPS_LINES: "white-space:pre-wrap white-space:pre-line white-space:break-spaces",
        flags.KEEPS_SPACES: "white-space:pre",
        flags.MONOSPACE: "font-family:monospace",
        flags.RAISED: "vertical-align:super",
        flags.LOWERED: "vertical-align:sub",
        flags.GUTTER: "user-select:none -webkit-user-select:none",
    }
)
FOLDING_WORDS = _table(
    {flags.FOLDED: "tabpanel tabcontent pane accordion collapse collapsible faq answer spoiler region"}
)


@small_helper
def flags_of(html: np.ndarray, node: np.void) -> int:
    found, value = node["flags"], 0
    for at in range(node["classes"], node["classes_end"]):
        byte = as_int(html[np.uintp(at)])
        if byte > SPACE:
            value = extend_hash(value, byte)
        else:
            found, value = found | look_up(_CLASSES, value), 0
    if value:
        found, value = found | look_up(_CLASSES, value), 0
    for at in range(node["style"], node["style_end"]):
        byte = as_int(html[np.uintp(at)])
        if is_any(byte, ";!"):
            found, value = found | look_up(_DECLARATIONS, value), 0
        elif byte > SPACE:
            value = extend_hash(value, byte)
    return found | look_up(_DECLARATIONS, value) if value else found


@small_helper
def is_named(html: np.ndarray, node: np.void, words: np.ndarray) -> bool:
    """Whether its classes, id or role hold a word of that table."""
    for at, end in _named_spans(html, node):
        while at < end:
            value, _, at = _next_word(html, at, end)
            if look_up(words, value):
                return True
    return False


@small_helper
def add_words(html: np.ndarray, node: np.void, words: np.ndarray, count: int) -> int:
    """Those of an element's classes, id and role. `post-body`, `post_body2` and `postBody` all give the same two."""
    limit = count + MAX_WORDS
    for at, end in _named_spans(html, node):
        while at < end and count < limit:
            value, length, at = _next_word(html, at, end)
            if length > 1:
                words[np.uintp(count)] = word_number(value)
                count += 1
    return count


@small_helper
def word_number(value: int) -> int:
    return as_int((np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - WORD_BITS))


@small_helper
def _named_spans(html: np.ndarray, node: np.void) -> tuple[tuple[int, int], ...]:
    """A custom element's name says as much as a class."""
    name = as_int(node["start"] + 1)
    return (
        (name, read_name(html, name)[1] if node["tag"] == tags.OTHER else name),
        (as_int(node["classes"]), as_int(node["classes_end"])),
        (as_int(node["id"]), as_int(node["id_end"])),
        (as_int(node["role"]), as_int(node["role_end"])),
    )


@small_helper
def _next_word(html: np.ndarray, at: int, end: int) -> tuple[int, int, int]:
    """The hash and length of the run of letters at `at`, and where to look for the next."""
    start, value = at, 0
    while at < end and is_letter(peek(html, at)):
        byte = peek(html, at)
        value = extend_hash(value, byte)
        at += 1
        if byte >= 97 and peek(html, at) < 97:
            break
    return value, at - start, max(at, start + 1)
