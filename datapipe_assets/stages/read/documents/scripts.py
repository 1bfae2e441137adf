"""Marks that stand around a superscript or subscript while it is plain text. Unicode reserves them for such use."""

from html import escape

RAISED, RAISED_END, LOWERED, LOWERED_END = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_TAGS = str.maketrans({RAISED: "<sup>", RAISED_END: "</sup>", LOWERED: "<sub>", LOWERED_END: "</sub>"})
WITHOUT_SCRIPTS = dict.fromkeys(_TAGS)
"""For `str.translate`."""


def with_scripts(text: str) -> str:
    """The text as HTML."""
    return escape(text.replace(RAISED_END + RAISED, "").replace(LOWERED_END + LOWERED, "")).translate(_TAGS)
