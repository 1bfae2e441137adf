"""The HTML tags that the extractor tells apart, and their traits. A model depends on their numbers."""

import numpy as np

from datapipe_assets.stages.extract.cursor import name_table

_BLOCKS = (
    "body div p h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table caption thead tbody tfoot tr td th pre blockquote article "
    "main section aside nav header footer form fieldset legend figure figcaption address center details summary "
    "dialog menu hgroup hr noscript listing xmp dir search marquee"
)
_INLINE = "a span b strong i em u s small big font strike nobr code tt kbd samp sub sup time cite label button object"
_UNSHOWN = "iframe noembed noframes svg select template datalist video audio canvas rt rp rtc"
_IGNORED = "html head meta link base source track param area col colgroup embed wbr frame frameset option optgroup"
_FORMULAS = "math m:math mml:math mjx-container d-math math-renderer"
_OTHERS = "br img input script style textarea title rb foreignobject"
NAMES = ["x", "#text", *f"{_BLOCKS} {_INLINE} {_UNSHOWN} {_IGNORED} {_FORMULAS} {_OTHERS}".split()]
"""By number. Every tag that is not listed is `x`."""

NUMBERS = name_table({name: number for number, name in enumerate(NAMES) if number > 1})
OTHER, TEXT, BODY, DIV, P, H1, SPAN, A = map(NAMES.index, ["x", "#text", "body", "div", "p", "h1", "span", "a"])
UL, OL, LI, DT, DD, BLOCKQUOTE, NAV = map(NAMES.index, ["ul", "ol", "li", "dt", "dd", "blockquote", "nav"])
TABLE, TR, TD, FORM, BUTTON, BR, IMG = map(NAMES.index, ["table", "tr", "td", "form", "button", "br", "img"])
CODE, XMP, SUP, SUB, RB, INPUT, META = map(NAMES.index, ["code", "xmp", "sup", "sub", "rb", "input", "meta"])
DL = NAMES.index("dl")
SCRIPT, TITLE, SELECT, NOSCRIPT, SVG = map(NAMES.index, ["script", "title", "select", "noscript", "svg"])

_members: list[list[str]] = []


def _trait(names: str) -> int:
    _members.append(names.split())
    return 1 << len(_members) - 1


# What a block lies inside. These are features, so they come first.
CELL = _trait("td th")
HEADING = _trait("h1 h2 h3 h4 h5 h6")
TOP_HEADING = _trait("h1")
EMPHASIS = _trait("b strong i em")
LINK = _trait("a")
LIST = _trait("ul ol")
ARTICLE = _trait("article")
MAIN = _trait("main")
MENU = _trait("nav menu")
ASIDE = _trait("aside")
HEADER = _trait("header")
FOOTER = _trait("footer")
IN_FORM = _trait("form")
FIGURE = _trait("figure figcaption")
QUOTE = _trait("blockquote")
CONTROL = _trait("button label")
WITHOUT_SCRIPTS = _trait("noscript")
IN_TABLE = _trait("table")
DEFINITION = _trait("dt dd")
SETTINGS = len(_members)

# How an element is shown.
BLOCK = _trait(_BLOCKS)
UNSHOWN = _trait(f"{_UNSHOWN} script")
PREFORMATTED = _trait("pre listing xmp")
INLINE_CODE = _trait("code tt kbd samp")
FORMULA = _trait(_FORMULAS)
BREAK = _trait("br")
PICTURE_OR_INPUT = _trait("img input")
HEADER_CELL = _trait("th")
CAPTION = _trait("h1 h2 h3 h4 h5 h6 dt summary")
"""It names the text that follows it."""
ITEM = _trait("li")
ROW = _trait("tr")

# How a tag is parsed.
VOID = _trait("hr br img input")
RAW = _trait("script style textarea title xmp")
IGNORED = _trait(f"body {_IGNORED}")
ROW_GROUP = _trait("thead tbody tfoot")
TABLE_PART = _trait("caption thead tbody tfoot tr td th")
RUBY_TEXT = _trait("rt rp rtc")
FOREIGN = _trait("svg math m:math mml:math")
SCOPE = _trait("caption table td th marquee object template foreignobject")
"""An end tag inside one of these closes nothing outside it."""
SPECIAL = _trait(f"{_BLOCKS} button object template foreignobject")
"""An inline element's end tag does not close these."""
FORMATTING = _trait("a b strong i em u s small big font strike nobr code tt")
ENDS_PARAGRAPH = _trait(" ".join(sorted(set(_BLOCKS.split()) - {"legend", "noscript", "marquee"})))
ENDS_ITEM_SEARCH = _trait(" ".join(sorted(set(_BLOCKS.split()) - {"address", "div", "p"} | {"button", "template"})))
"""A new list item closes an open one, unless one of these lies between them."""
ENDS_FOREIGN = _trait(f"{_BLOCKS} br img span b strong i em u s small big code tt sub sup")
PARAGRAPH = _trait("p")
IS_BUTTON = _trait("button")

TRAITS = np.array([sum(1 << bit for bit, names in enumerate(_members) if name in names) for name in NAMES])
"""By number, a bit for each trait."""
