"""Control characters that mark, in a block's text, what the Markdown writer has to look at. No page can write them."""

RAISED, LOWERED, INLINE_CODE, MINOR_LINK, EMBEDDED, LINE_NUMBER = 0x01, 0x03, 0x05, 0x0E, 0x10, 0x12
"""Each opens a stretch of text, and the character after it in ASCII closes the stretch.

A minor link may be a footnote's mark, a permalink or an edit link. Between the EMBEDDED marks stands the number of a
node whose markup holds the text. LINE_NUMBER surrounds a number that begins a line of code."""

APART = 0x14
"""The Markdown writer's own: it stands on either side of what must start at the margin, after a blank line."""
