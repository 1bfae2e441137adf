"""Turns the marks in a block's text into what they stand for: powers, indices, inline code and formulas."""

import re
from functools import cached_property

from datapipe_assets.stages.extract.layout import marks
from datapipe_assets.stages.extract.layout.layout import Layout
from datapipe_assets.stages.extract.markdown import formulas
from datapipe_assets.stages.extract.markdown.markup import Markup, without_controls
from datapipe_assets.stages.extract.scan import flags, tags


def stretch(mark: int) -> re.Pattern:
    """Matches the innermost text between a pair of marks."""
    opening, closing = chr(mark), chr(mark + 1)
    return re.compile(f"{opening}([^{opening}{closing}]*){closing}")


_RAISED, _LOWERED, _CODE, _LINK = map(chr, (marks.RAISED, marks.LOWERED, marks.INLINE_CODE, marks.MINOR_LINK))
_EMBEDDED, _RAISED_END, _LINK_END = chr(marks.EMBEDDED), chr(marks.RAISED + 1), chr(marks.MINOR_LINK + 1)
_IN_RAISED, _IN_LOWERED, _IN_CODE, _IN_LINK, _IN_EMBEDDED = map(
    stretch, (marks.RAISED, marks.LOWERED, marks.INLINE_CODE, marks.MINOR_LINK, marks.EMBEDDED)
)
_MARK = re.compile("[\x01-\x06\x0e-\x13]")
_FRACTION = re.compile(f"{_RAISED}(\\d+){_RAISED_END} ?[⁄/∕] ?{_LOWERED}(\\d+){chr(marks.LOWERED + 1)}")
_SUPERSCRIPTS = dict(zip("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾", strict=True))
_SUBSCRIPTS = dict(zip("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
_ORDINAL = re.compile(r"(?i:st|nd|rd|th)|e|er|re|ère|[èe]mes?|es|nde|de|ste|te|[oaºª]s?|me|lle|gr|r|й|я|го")
_BEFORE_ORDINAL = re.compile(r"(?:\d\.?|\b[IVX]+|\b[MNnD])$")
_NEEDS_NO_RAISING = re.compile(r"[^\w]*|TM|SM|MD|\[.*\]")
_FOOTNOTE_MARK = re.compile(r"\W*(?:(?:note |注 ?|n ?)?\d{1,3}|[a-z])?\W*", re.IGNORECASE)
_BEFORE_FOOTNOTE = re.compile(r"[a-zA-Z\d.,;。，]")
_CONTROL_WORDS = "edit|edit source|permalink|link|anchor|top|bearbeiten|modifier|editar|编辑|编辑本段|編輯|編集|播报"
# A link that reads as the last word of the heading's sentence is part of it.
_HEADING_CONTROLS = re.compile(
    f"(?!(?<= ){_LINK}[a-z])(?:[\\[(【|] ?)?(?:{_LINK}\\W?(?i:{_CONTROL_WORDS})\\W?{_LINK_END}[ |\\])】]*)+$"
)
_PERMALINK = re.compile("[ ¶#§↩↑^🔗\ufe0e\ufe0f]*")
_SPACES = re.compile("  +")
_BACKTICKS = re.compile("`+")
_MAX_SCRIPT_LENGTH, _MAX_NESTING = 40, 3


class Inline:
    def __init__(self, page: Layout) -> None:
        self._page = page

    @cached_property
    def markup(self) -> Markup:
        return Markup(self._page.tree)

    def resolve(self, text: str, is_heading: bool) -> str:
        if _LINK in text:
            text = _without_minor_links(text, is_heading)
        if _RAISED in text or _LOWERED in text:
            text = _with_scripts(text)
        pieces = _IN_CODE.split(text) if _CODE in text else [text]
        pieces[::2] = [self._with_embedded(self.with_dollar_signs(piece)) for piece in pieces[::2]]
        pieces[1::2] = [in_backticks(self._with_embedded(piece)) for piece in pieces[1::2]]
        text = _MARK.sub("", "".join(pieces))
        return (_SPACES.sub(" ", text) if "  " in text else text).strip(" \n")

    def with_dollar_signs(self, text: str) -> str:
        if "\\" in text or ("$" in text and ("$$" in text or "$latex" in text)) or ("[" in text and "[/" in text):
            return formulas.with_dollar_signs(text, lambda: self._has_renderer)
        return text

    def in_code(self, text: str) -> str:
        text = self._with_embedded(text).replace(_RAISED, "^").replace(_LOWERED, "_")
        return _MARK.sub("", text).replace(formulas.APART, "")

    def _with_embedded(self, text: str) -> str:
        if _EMBEDDED not in text:
            return text
        pieces = _IN_EMBEDDED.split(text)
        last = ""
        for at in range(1, len(pieces), 2):
            found = self._embedded(int(pieces[at]))
            # A page may give a formula twice, as MathML and as an image for older browsers.
            is_repeated = found == last and found.endswith(("$", formulas.APART)) and not pieces[at - 1].strip()
            pieces[at], last = "" if is_repeated else found, found
            if at > 1 and not pieces[at - 1] and pieces[at].startswith("$"):
                pieces[at - 1] = " "
        return "".join(pieces)

    def _embedded(self, node: int) -> str:
        markup = self.markup
        if markup.tags[node] == tags.IMG:
            own = self._flags_by_node[node]
            if own & flags.DROP_CAP:
                return markup.attributes(node).get("alt", "").strip()[:2]
            found = formulas.formula_in_image(markup, node, is_known=bool(own & flags.MATH_CLASS))
        elif markup.tags[node] in (tags.A, tags.SPAN) and b"data-cfemail" in markup.source(node)[:300]:
            found = _unmasked(markup.attributes(node).get("data-cfemail", ""))
        else:
            found = formulas.formula_in(markup, node)
        return " ".join(found.split())

    @cached_property
    def _flags_by_node(self) -> dict[int, int]:
        embedded = self._page.elements[self._page.elements["flags"] & flags.EMBEDDED > 0]
        return dict(zip(embedded["node"].tolist(), embedded["flags"].tolist(), strict=True))

    @cached_property
    def _has_renderer(self) -> bool:
        return formulas.has_renderer(self._page.tree.html)


def in_backticks(text: str) -> str:
    code = _MARK.sub("", text).replace("\n", " ").strip()
    if not code:
        return " " * bool(text)
    fence = "`"
    if "`" in code:
        fence, code = "`" * (max(map(len, _BACKTICKS.findall(code))) + 1), f" {code} "
    return f"{' ' * (text[0] == ' ')}{fence}{code}{fence}{' ' * (text[-1] == ' ')}"


def _unmasked(mask: str) -> str:
    """Cloudflare hides whatever looks like an e-mail address: the first byte is the key to the others."""
    try:
        key, *masked = bytes.fromhex(mask)
    except ValueError:
        return ""
    return without_controls(bytes(byte ^ key for byte in masked).decode(errors="ignore"))


def _without_minor_links(text: str, is_heading: bool) -> str:
    """Footnote marks, permalinks and edit links go. Other short links keep their text."""
    if is_heading and (controls := _HEADING_CONTROLS.search(text, max(len(text) - 100, 1))):
        text = text[: controls.start()]
    return _IN_LINK.sub(_minor_link, text)


def _minor_link(found: re.Match) -> str:
    label, before = _MARK.sub("", found[1]), found.string[max(found.start() - 40, 0) : found.start()]
    if _PERMALINK.fullmatch(label):
        return " " * (" " in label)
    if not before.strip(_RAISED) or _CODE in found[1] or not _FOOTNOTE_MARK.fullmatch(label):
        return found[1]
    is_raised = _RAISED in found[1] or before.rfind(_RAISED) > before.rfind(_RAISED_END)
    follows_word = _BEFORE_FOOTNOTE.match(before[-1]) and (label.isdigit() or label.startswith("["))
    return "" if is_raised or follows_word else found[1]


def _with_scripts(text: str) -> str:
    text = _FRACTION.sub(
        lambda found: f"{' ' * text[found.start() - 1 : found.start()].isdigit()}{found[1]}/{found[2]}", text
    )
    for _ in range(_MAX_NESTING):
        text = _IN_RAISED.sub(_raised, _IN_LOWERED.sub(_lowered, text))
    return text


def _raised(found: re.Match) -> str:
    script, before = found[1].strip(), found.string[max(found.start() - 6, 0) : found.start()]
    if not script.strip("[](),–- ") and len(script) != 1:  # All that footnote marks have left.
        return " " * found[1].endswith(" ")
    if script in (",", "–") or script in ("st", "nd", "rd", "th"):
        return found[1] * (script[0].isalpha())
    if (
        script == "o"
        and before[-1:].isdigit()
        and found.string[found.end() : found.end() + 2].strip()[:1] in ("C", "F")
    ):
        return "°"
    is_ordinal = _ORDINAL.fullmatch(script) and _BEFORE_ORDINAL.search(before) and script not in ("a", "r")
    if is_ordinal or (_NEEDS_NO_RAISING.fullmatch(script) and script not in _SUPERSCRIPTS):
        return found[1]
    return _script(found, "^", _SUPERSCRIPTS)


def _lowered(found: re.Match) -> str:
    return _script(found, "_", _SUBSCRIPTS)


def _script(found: re.Match, sign: str, small: dict[str, str]) -> str:
    script, before = found[1].strip(), found.string[found.start() - 1 : found.start()]
    after = " " * found[1].endswith(" ")
    if all(character in small for character in script):
        return "".join(map(small.__getitem__, script)) + after
    if len(script) > _MAX_SCRIPT_LENGTH or not before.strip() or not any(map(str.isalnum, script)):
        return f"{' ' * before.isalnum()}{found[1]}"  # Small print, not mathematics.
    is_followed = not after and found.string[found.end() : found.end() + 1].isalnum()
    return f"{sign}{script}{after}" if script.isalnum() and not is_followed else f"{sign}({script}){after}"
