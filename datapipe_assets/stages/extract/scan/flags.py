"""What an element's attributes, classes and style say about it, a bit for each fact."""

_bits = (1 << bit for bit in range(63))

# Whether it is shown.
HIDDEN = next(_bits)
REVEALED = next(_bits)
"""Shown though hidden: on a wide screen, or by a script as soon as the page has loaded."""
FOLDED = next(_bits)
"""If hidden, it is a closed tab or accordion, which a reader can open."""
ARIA_HIDDEN = next(_bits)
NO_SIZE = next(_bits)
ORNAMENT = next(_bits)
"""An icon's name, a permalink, a notebook's prompt or the like: shown, but never text."""

# How it is shown.
LINE = next(_bits)
"""It has a line to itself."""
INLINE = next(_bits)
SPACED = next(_bits)
"""Its children stand apart, as in a flex box."""
APART = next(_bits)
"""It stands apart from the text before it."""
KEEPS_LINES = next(_bits)
KEEPS_SPACES = next(_bits)
MONOSPACE = next(_bits)
RAISED = next(_bits)
LOWERED = next(_bits)
DROP_CAP = next(_bits)
FOR_LAYOUT = next(_bits)
"""A table or quote in name only."""

# Code.
CODE = next(_bits)
"""It is a listing, or lies in one."""
LITERAL = next(_bits)
"""In its text, `&` starts no character reference."""
HIGHLIGHTED = next(_bits)
GUTTER = next(_bits)
"""It is a listing's line numbers, if it holds only numbers."""
TOOLBAR = next(_bits)
"""In a listing, it is no part of the code."""
NUMBER_LITERAL = next(_bits)

# Text that is read from the element's markup, not from its content.
EMBEDDED = next(_bits)
MATH_CLASS = next(_bits)
"""It is a formula if it holds only text or is an image."""
MATHJAX_DRAWING = next(_bits)
TEX_SCRIPT = next(_bits)

# Links, lists and tables.
HAS_TARGET = next(_bits)
IN_PAGE = next(_bits)
COUNTED = next(_bits)
"""It has `start`, `reversed`, `value`, `rowspan` or `colspan`."""

# For the parser.
SELF_CLOSED = next(_bits)
ENDED = next(_bits)
"""Its end tag came while a block inside it was open, so it closes with that block."""
LINKED_DATA = next(_bits)
DESCRIPTION = next(_bits)
ARTICLE = next(_bits)
