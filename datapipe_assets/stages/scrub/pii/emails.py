"""E-mail addresses: plain, percent-encoded as in URLs, or spelled out as `name [at] host [dot] org`."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before

# Not `\w`, which would take in the Chinese sentence around an address.
_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏΆ-ώЀ-џ"
_SPELLED_DOT = r" ?[\[({] ?(?i:dot) ?[\])}] ?"
_NAME_REVERSED = re.compile(rf"(?:[{_LETTER}_+.\-]|'(?=[A-Za-z])|B2%| ?[\])}}](?i:tod)[\[({{] ?)*[{_LETTER}_]")
_HOST = re.compile(
    rf"(?:[{_LETTER}][{_LETTER}_\-]{{0,62}}(?:\.|{_SPELLED_DOT})){{1,6}}"
    r"(?![A-Z][a-z]+(?<!Com|Org|Net|Edu|Gov))(?P<ending>[a-z]{2,24}|[A-Z]{2,24}|Com|Org|Net|Edu|Gov)(?![a-z(])"
    rf"|[{_LETTER}\-]{{2,62}}\.(?:com|org|net|edu|gov|cn)"
)
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "css", "html", "json", "service", "tgz"}


def _confirm(text: str, start: int, end: int) -> Iterator[Span]:
    name = _NAME_REVERSED.match(before(text, start, 128)[::-1])
    host = _HOST.match(text, end)
    if not name or not host or (host["ending"] or "").lower() in _FILE_ENDINGS:
        return
    # The name of a Git remote, or a medium.com/@name kind of path inside an encoded URL.
    if name[0] == "tig" or (name[0] == "F2" and text[start] == "%"):
        return
    length = len(name[0].partition("..")[0])
    if length:
        yield Span(start - length, host.end(), "email")


def _confirm_marked(text: str, start: int, end: int) -> Iterator[Span]:
    """Takes in a space on both sides of the mark. On one side only, `@` begins a handle."""
    if text[start - 1] == " " and text[end] == " ":
        spans = _confirm(text, start - 1, end + 1)
        yield from (span for span in spans if text[start] != "@" or _is_mail_host(text[end : span.end]))
    else:
        yield from _confirm(text, start, end)


def _is_mail_host(host: str) -> bool:
    """Tells `name @ host.com` from a product of matrices, and from `Sale @ Shop.com`."""
    return host.islower() and host.endswith((".com", ".org", ".net", ".edu", ".gov", ".cn", ".uk", ".de"))


DETECTORS = [Detector(r"@|%40|\[(?:at|AT)\]|\((?:at|AT)\)|\{at\}", _confirm_marked)]
