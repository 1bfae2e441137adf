"""What every converter gives, and the bits of HTML that they share."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from datapipe_assets.stages.read.record import Unread
from datapipe_assets.text.batches import bounded_batches

MAX_UNPACKED_BYTES = 256 << 20
SECTION_CHARACTERS = 500_000  # well below the limits of a page


class Converted(NamedTuple):
    sections: list[bytes]
    """HTML, in reading order."""
    title: str | None = None
    problem: str | None = None
    """What of the document is missing from them."""


class Unreadable(Exception):
    def __init__(self, fate: str, problem: str) -> None:
        self.reason = Unread(fate, problem)


def sections_of(blocks: Iterable[str]) -> list[bytes]:
    batches = bounded_batches(blocks, len, SECTION_CHARACTERS, SECTION_CHARACTERS)
    return ["".join(batch).encode(errors="ignore") for batch in batches]


def element(tag: str, html: str) -> str:
    return f"<{tag}>{html}</{tag}>"


def formula(latex: str, is_display: bool) -> str:
    source = f'<annotation encoding="application/x-tex">{escape(latex.strip())}</annotation>'
    return f'<math display="{"block" if is_display else "inline"}">{element("semantics", source)}</math>'


def listing(code: str, language: str | None = None) -> str:
    return f'<pre><code class="language-{escape(language or "text")}">{escape(code)}</code></pre>'
