"""Writes a listing between fences, and recognises the labels and buttons around it."""

import re

import numpy as np

from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.markdown.markup import Markup
from datapipe_assets.stages.extract.scan import tags

_LANGUAGE_NAMES = (
    "ada apache applescript asm awk bash bat batch c c# c++ clojure cmake cmd coffeescript console cpp cs csharp css "
    "csv cuda cython dart delphi diff django docker dockerfile elisp elixir elm erlang fish fortran fsharp gdscript "
    "glsl go golang gradle graphql groovy haskell hcl html http ini ipython ipython3 java javascript jinja js jscript "
    "json json5 jsonc jsx julia kotlin latex less lisp lua make makefile markdown matlab md mysql nginx nim nix objc "
    "objective-c objectivec ocaml pascal perl php plsql powershell prolog properties protobuf ps1 py pycon python "
    "python2 python3 r racket rb rst ruby rust sass scala scheme scss sh shell shell-session smalltalk solidity sql "
    "svelte swift tcl terraform tex toml ts tsx typescript vb vba vbnet verilog vhdl vim vue wasm xhtml xml yaml yml "
    "zig zsh"
)
_LANGUAGES = frozenset(_LANGUAGE_NAMES.split())
_NO_LANGUAGE = {"none", "default", "text", "txt", "plain", "plaintext", "undefined", "auto", "nohighlight", "null"}
_DECLARED = re.compile(r"(?:^|\s)(?:language-|lang-|lang:|brush: ?)([a-z][\w+#-]{0,23})(?![\w+#-])")
_PREFIX = re.compile(r"^(?:highlight-source-|mw-highlight-lang-|highlight-|language-|lang-|src-|code-|hljs-|type-)")
_LANGUAGE_ATTRIBUTES = (
    "data-lang",
    "data-language",
    "data-enlighter-language",
    "data-code-language",
    "lang",
    "language",
)
_WRAPPERS = 5

_BUTTON = (
    r"copy(?: code| to clipboard)?|copied!?|select all|view (?:raw|plain|source)|raw|run|try it|edit|expand|print\??"
    r"|(?:登录后|一键)?复制(?:代码)?|複製(?:代碼|程式碼)?|运行|コピー|kopieren|copier|copiar|code:|代码(?:如下)?[:：]"
    r"|(?:in|out) ?\[[\d ]*\]:"
)
_FURNITURE = re.compile(rf"(?P<label>[a-z][a-z\d+#-]*?)??(?:\W*(?:{_BUTTON}))*\W*")
_PROMPT = re.compile(r"(?:In|Out)? ?\[[\d ]*\]:")
MAX_FURNITURE_BYTES = 40

_OPENING, _CLOSING = chr(marks.LINE_NUMBER), chr(marks.LINE_NUMBER + 1)
_NUMBERED_LINE = re.compile(f"{_OPENING} *(\\d{{1,9}})[ .:|]*{_CLOSING}(.*)")
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t]*\n)+")
_BACKTICKS = re.compile("`{3,}")
_PROSE_LINE_LENGTH = 160
_SENTENCE_END = re.compile(r"[^\W\d][.!?]\s|[。！？]")
_SIGN_OF_CODE = re.compile(r"[{}=<>\\_$]|\w\(|  ")


def fenced(code: str, language: str) -> str:
    code = _LEADING_BLANK_LINES.sub("", code).removesuffix("复制代码").rstrip()  # Discuz's button is a bare `em`.
    if not code or _PROMPT.fullmatch(code):
        return ""
    fence = "`" * (max(map(len, _BACKTICKS.findall(code)), default=2) + 1) if "```" in code else "```"
    return f"{fence}{language}\n{code}\n{fence}"


def is_prose(text: str) -> bool:
    """Some sites put whole answers and articles in `<pre>`, and wrap its lines by a style sheet."""
    size = len(text.encode())
    if size < _PROSE_LINE_LENGTH * (text.count("\n") - text.count("\n\n") + 1):
        return False
    return len(_SENTENCE_END.findall(text)) > max(size / 400, 1) and len(_SIGN_OF_CODE.findall(text)) < size / 200


def without_line_numbers(code: str) -> str:
    """Numbers are taken for a gutter if each line begins with one, in an element of its own, and they count up."""
    lines = [_NUMBERED_LINE.fullmatch(line) for line in code.strip("\n").split("\n")]
    numbered = [(int(line[1]), line[2]) for line in lines if line]
    if len(numbered) < max(len(lines), 2) or not any(rest.strip() for _, rest in numbered):
        return code
    if any(number != numbered[0][0] + at for at, (number, _) in enumerate(numbered)):
        return code
    gap = all(rest[:1] in ("", " ") for _, rest in numbered)
    return "\n".join(rest[gap:] for _, rest in numbered)


def furniture(text: str) -> str | None:
    """For a label or button that belongs to a listing, the language that it names, or "". For other text, None."""
    found = _FURNITURE.fullmatch(text.lower())
    if not found:
        return None
    label = found["label"] or ""
    if label in _LANGUAGES:
        return label
    return "" if label in _NO_LANGUAGE or (not label and any(map(str.isalpha, text))) else None


def language_of(page: Layout, markup: Markup, element: int) -> str:
    """As the listing, the `code` in it or a wrapper around it names it."""
    elements = page.elements
    own = int(elements[element]["node"])
    inner = [node for node in markup.descendants(own)[:4] if markup.tags[node] in (tags.CODE, tags.DIV)]
    outer, size = [], _size(elements[element])
    for _ in range(_WRAPPERS):
        element = elements[element]["parent"]
        if not element or _size(elements[element]) > size + 2:
            break
        outer.append(int(elements[element]["node"]))
    for node in [*inner[:1], own, *outer]:
        given = markup.attributes(node)
        classes = given.get("class", "").lower()
        if declared := _DECLARED.search(classes):
            if declared[1] in _NO_LANGUAGE:
                return ""
            if node not in outer or declared[1] in _LANGUAGES:
                return declared[1]
        names = [given.get(name, "").lower() for name in _LANGUAGE_ATTRIBUTES]
        names += [_PREFIX.sub("", name) for name in classes.split() if len(name) > 2 or len(classes) < 16]
        if known := next((name for name in names if name in _LANGUAGES), None):
            return known
    return ""


def _size(element: np.void) -> int:
    return element["end_block"] - element["first_block"]
