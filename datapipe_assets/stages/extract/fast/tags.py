"""The HTML tags that the extractor tells apart. A model depends on their numbers."""

import numpy as np

from datapipe_assets.stages.extract.fast.cursor import name_table

_BLOCKS = (
    "body div p h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table caption thead tbody tfoot tr td th pre blockquote article "
    "main section aside nav header footer form fieldset legend figure figcaption address center details summary "
    "dialog menu hgroup hr noscript"
)
_INLINE = "a span b strong i em u s small big font code sub sup time cite label button br img input"
_RAW = "script style textarea title"
_UNSHOWN = "iframe noembed noframes svg select template datalist video audio canvas rt rp"
_IGNORED = "html head meta link base source track param area col colgroup embed wbr frame frameset option optgroup"
NAMES = ["x", *f"{_BLOCKS} {_INLINE} {_RAW} {_UNSHOWN} {_IGNORED} math mjx-container foreignobject".split()]
"""By number. Every tag that is not listed becomes `x`."""

NUMBERS = name_table({name: number for number, name in enumerate(NAMES) if number})
SPELLINGS = np.array(NAMES, "S16").view(np.uint8).reshape(-1, 16)
LENGTHS = np.array([len(name) for name in NAMES])
OTHER, BODY, DIV, H1, OL, LI = map(NAMES.index, ["x", "body", "div", "h1", "ol", "li"])
TABLE, TR, PRE, CODE, BR, IMG, INPUT = map(NAMES.index, ["table", "tr", "pre", "code", "br", "img", "input"])
SCRIPT, TITLE, META, SELECT, NOSCRIPT = map(NAMES.index, ["script", "title", "meta", "select", "noscript"])
SVG, FOREIGN, P, A, UL, NAV = map(NAMES.index, ["svg", "foreignobject", "p", "a", "ul", "nav"])

_TRAITS = (
    _BLOCKS,
    "hr br img input",
    _RAW,
    _UNSHOWN,
    _IGNORED,
    "p li dt dd tr td th a rt rp",
    "math mjx-container",
    "td th",
    "h1 h2 h3 h4 h5 h6",
    "b strong i em",
    "a",
    "ul ol",
    "h1",
    "article",
    "main",
    "nav menu",
    "aside",
    "header",
    "footer",
    "form",
    "figure figcaption",
    "blockquote",
    "button label",
    "noscript",
    "table",
    "pre code",
)
(BLOCK, VOID, RAW, UNSHOWN, IGNORED, ENDS_ITS_LIKE, FORMULA, CELL, HEADING, EMPHASIS, LINK, LIST, TOP_HEADING) = (
    1 << bit for bit in range(13)
)
TRAITS = np.array([sum(1 << bit for bit, names in enumerate(_TRAITS) if name in names.split()) for name in NAMES])
"""By number, a bit for each group that the tag is in."""
FIRST_SETTING, SETTINGS = 7, len(_TRAITS) - 7
"""From CELL on, lying inside an element with that trait is a feature."""
