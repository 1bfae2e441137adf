"""Turns MathML into LaTeX, also as MathJax 3 redraws it in SVG or in HTML."""

import re
import unicodedata

from datapipe_assets.stages.extract.markdown.markup import Markup

_MAX_DEPTH = 100
_UNSEEN = {"annotation", "annotation-xml", "mphantom", "defs", "title", "none", "mprescripts", "surd"}
_FORMS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
}
_SCRIPTS = {"msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^", "munder": "_", "mover": "^"}
_JOINED = {
    "msqrt": (r"\sqrt{", "", "}"),
    "mtable": (r"\begin{matrix}", r" \\ ", r"\end{matrix}"),
    "mtr": ("", " & ", ""),
    "mlabeledtr": ("", " & ", ""),
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "\u0302": "hat", "¯": "bar", "‾": "overline", "―": "overline", "\u0304": "bar"}
_ACCENTS |= {"~": "tilde", "˜": "tilde", "˙": "dot", "¨": "ddot", r"\to ": "vec", "\u20d7": "vec", "⏞": "overbrace"}
_FUNCTIONS = re.compile(
    r"(?:arc)?(?:sin|cos|tan)|(?:sin|cos|tan|cot)h|cot|sec|csc|log|ln|exp|lim|max|min|sup|inf|det|gcd"
)
_TAKES_LIMITS = re.compile(r"\\(?:sum|prod|int|oint|bigcup|bigcap|lim|max|min|sup|inf) ")
_ONE_TOKEN = re.compile(r"\w+|\\[a-zA-Z]+ |\\[a-z]+\{\w+\}|.|\(.*\)")
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_COMMANDS = (
    "±pm ∓mp ×times ÷div ⋅cdot ·cdot ∘circ ∑sum ∏prod ∫int ∮oint ∞infty ≤le ≥ge ≠ne ≈approx ≡equiv ∼sim ≅cong ≪ll ≫gg "
    "∝propto →to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ∂partial ∇nabla ∈in ∉notin "
    "⊂subset ⊆subseteq ⊃supset ⊇supseteq ∪cup ∩cap ⋃bigcup ⋂bigcap ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee ⊕oplus "
    "⊗otimes ⊥perp ∥parallel ∠angle …ldots ⋯cdots ⋮vdots ⋱ddots ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ℏhbar "
    "ℓell ∣mid \\backslash αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu νnu ξxi πpi ρrho σsigma τtau υupsilon ϕphi φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi "
    "ΠPi ΣSigma ΦPhi ΨPsi ΩOmega"
)
_ESCAPES = {sign: "\\" + sign for sign in "{}%&#$"}
_SYMBOLS = str.maketrans(
    {entry[0]: f"\\{entry[1:]} " for entry in _COMMANDS.split()}
    | {letter: rf"\mathbb{{{unicodedata.normalize('NFKC', letter)}}}" for letter in "ℂℕℚℝℤ"}
    | _ESCAPES
    | {"−": "-", "∗": "*", "′": "'", "\u2061": "", "\u2062": "", "\u2063": "", "\u2064": ""}
)
_STYLED_LETTER = re.compile("[\u210e\U0001d400-\U0001d7ff]")
_DRAWN_CHARACTER = re.compile(rb'(?:data-c="|class="mjx-c)([0-9A-F]{2,5})\b')
_MOVED_UP = re.compile(r"translate\([^,]*, ?(-?\d+)")
_NEEDLESS_SPACE = re.compile(r"(\\[a-zA-Z]+) (?![a-zA-Z])")


def latex_of_mathml(markup: Markup, node: int) -> str:
    return tidied(_latex(markup, node, 0))


def tidied(latex: str) -> str:
    return _NEEDLESS_SPACE.sub(r"\1", latex)


def accented(base: str, accent: str) -> str:
    return rf"\{_ACCENTS[accent]}{{{base}}}" if accent in _ACCENTS else rf"\overset{{{accent}}}{{{base}}}"


def latex_of_token(text: str, is_prose: bool = False, font: str | None = None) -> str:
    text = _STYLED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    if is_prose:
        return rf"\text{{{text.translate(str.maketrans(_ESCAPES))}}}" if text.strip() else r"\ " * bool(text)
    text = text.strip()
    if _FUNCTIONS.fullmatch(text):
        return f"\\{text} "
    return rf"\{font}{{{text.translate(_SYMBOLS)}}}" if font else text.translate(_SYMBOLS)


def _latex(markup: Markup, node: int, depth: int) -> str:
    name = _name(markup, node)
    if name in _UNSEEN or depth > _MAX_DEPTH:
        return ""
    if name in ("mi", "mn", "mo", "mtext", "ms"):
        return _token(markup, node, name)
    if name == "mspace":
        return r"\ "
    children = list(markup.children(node))
    if not children:
        return markup.text(node).strip().translate(_SYMBOLS)
    is_drawn = markup.name(node) != name
    if is_drawn and (name in _FORMS or name in _SCRIPTS or name in _JOINED):
        children = _drawn_arguments(markup, node, name)
    parts = [_latex(markup, child, depth + 1) for child in children]
    if name == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return accented(*parts)
    if name == "mfrac" and len(parts) == 2 and markup.attributes(node).get("linethickness") in ("0", "0px", "0pt"):
        return rf"{{{parts[0]}\atop {parts[1]}}}"
    if name in _FORMS and len(parts) == 2 and not (name in _SCRIPTS and _TAKES_LIMITS.fullmatch(parts[0])):
        return _FORMS[name].format(*parts)
    if name in _SCRIPTS and len(parts) > 1:
        base = parts[0] if _ONE_TOKEN.fullmatch(parts[0]) else f"{{{parts[0]}}}"
        return base + "".join(f"{sign}{{{part}}}" for sign, part in zip(_SCRIPTS[name], parts[1:], strict=False))
    if name == "mfenced":
        given = {"open": "(", "close": ")", "separators": ","} | markup.attributes(node)
        inside = given["separators"][:1].join(parts)
        return given["open"].translate(_SYMBOLS) + inside + given["close"].translate(_SYMBOLS)
    opening, separator, closing = _JOINED.get(name, ("", "", ""))
    return opening + separator.join(parts) + closing


def _name(markup: Markup, node: int) -> str:
    name = markup.name(node)
    return markup.attributes(node).get("data-mml-node", name) if name == "g" else name.removeprefix("mjx-")


def _drawn_arguments(markup: Markup, node: int, name: str) -> list[int]:
    """MathJax wraps an element's arguments in boxes, and orders them as they are drawn."""
    found, waiting = [], list(markup.children(node))[::-1]
    while waiting:
        inner = waiting.pop()
        inner_name = _name(markup, inner)
        is_box = (name, inner_name) == ("munderover", "munder") and markup.name(node) != "g"
        if (inner_name.startswith("m") and not is_box) or inner_name.lower() == "texatom":
            found.append(inner)
        elif inner_name != "surd":
            waiting += list(markup.children(inner))[::-1]
    if markup.name(node) == "g":
        if name in ("msubsup", "munderover"):
            return [*found[:1], *sorted(found[1:], key=lambda script: _height(markup, script))]
        return found[:-1] if name in ("msqrt", "mroot") else found  # The last is the sign of the root.
    is_beside = name == "msubsup" or markup.attributes(node).get("limits") == "false"
    if is_beside:
        return [*found[:1], *found[:0:-1]]
    return [*found[1:], *found[:1]] if name in ("mover", "munderover", "mroot") else found


def _height(markup: Markup, node: int) -> float:
    moved = _MOVED_UP.search(markup.attributes(node).get("transform", ""))
    return float(moved[1]) if moved else 0.0


def _token(markup: Markup, node: int, name: str) -> str:
    text = markup.text(node)
    if not text.strip():
        points = [int(code, 16) for code in _DRAWN_CHARACTER.findall(markup.source(node))]
        text = "".join(chr(point) for point in points if point < 0xD800 or point >= 0xE000)
    font = None
    if name == "mi":
        is_word = len(text) > 1 and text.isascii() and text.isalpha()
        font = _FONTS.get(markup.attributes(node).get("mathvariant", ""), "mathrm" if is_word else None)
    return latex_of_token(text, name in ("mtext", "ms"), font)
