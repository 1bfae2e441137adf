"""Private keys in PEM, OpenSSH, PGP or PuTTY form, with or without their first and last lines."""

import base64
import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before
from datapipe_assets.stages.scrub.pii.passage import Passage

_LONGEST = 30_000
_ARMOUR = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?(?: ?[-–—]{1,5})?"
_ARMOUR_LINE = re.compile(rf"(?:[-–—]{{1,5}} ?)?(?:(?P<first>BEGIN)|END) {_ARMOUR}")
# What may stand between two lines of a key: the marks of a quote, list, table, comment or string, and line numbers.
_GAP = (
    r"(?:\\++[nrt]|<[/a-z ]{1,6}>|&#?\w{2,5};|%0[AD]|\d{1,4}(?=[.):|] |[ \t])|[bru](?=[\"'])|```\w*+|//+(?=\s)|\+(?=\s)"
    r"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}+|[^\w+/]){0,200}+"
)
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/|\\u00(?:2[BbFf]|3[Dd])|%2[BF]|%3D)"
_LINE = rf"{_BASE64}{{16,}}+"
_LAST_LINE = rf"END {_ARMOUR}"
# The last line of base64 is short, and PGP adds a checksum. They count before the END line, or if padded.
_SHORT_ENDING = (
    rf"(?:{_GAP}(?!END ){_BASE64}{{1,15}}+){{0,2}}{_GAP}(?P<last>{_LAST_LINE})"
    rf"|{_GAP}[A-Za-z0-9+/]{{1,14}}+={{1,2}}(?![\w=])|\n(?![A-Z]?[a-z]+\n)(?:[A-Za-z0-9+/]{{4}}){{1,3}}(?=\n)"
)
_BODY = re.compile(rf"{_LINE}(?:{_GAP}{_LINE})*+(?:{_SHORT_ENDING})?")
_AFTER_FIRST_LINE = re.compile(rf"{_GAP}(?P<body>{_BODY.pattern})")
_MIXED_CASE = re.compile(r"[a-z][A-Z0-9]|[A-Z]{2}[a-z]|[0-9][A-Za-z]")
# In DER, a private key is a sequence that opens with a small version number, or with a password-based cipher.
_PRIVATE_BYTES = re.compile(
    rb"\x30(?:[\x20-\x7f]|\x81.|\x82..)(?:\x02\x01[\x00\x01\x03][\x02\x04\x30]"
    rb"|\x30\x81?.\x06.\x2a\x86\x48\x86\xf7\x0d\x01[\x05\x0c])|openssh-key-v1|-----BEGIN [A-Z ]*PRIVATE",
    re.S,
)


def _confirm_armoured(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    lines = (line for line in _ARMOUR_LINE.finditer(text, max(0, start - 34), end + 12) if line.end() >= end)
    line = next(lines, None)
    if line is None or line.start() > start:
        return
    if line["first"]:
        key = _AFTER_FIRST_LINE.match(text, line.end(), line.end() + _LONGEST)
        if key and _is_base64(key["body"]):
            yield Span(line.start(), key.end(), "secret")
        return
    # The first line may be gone. No key reaches back past another's armour, so no stretch is read twice.
    earliest = max(0, start - _LONGEST)
    for body in _BODY.finditer(text, max(earliest, text.rfind("PRIVATE KEY", earliest, start)), line.end()):
        if body["last"] and _is_base64(body[0]):
            yield Span(body.start(), body.end(), "secret")


def _is_base64(body: str) -> bool:
    """Not a row of `x` or `=`, or a long name in code that looks for keys."""
    return len(_MIXED_CASE.findall(body, 0, 200)) >= 5


def _confirm_bare(passage: Passage, start: int, end: int) -> Iterator[Span]:
    """A key with no armour at all is told from a certificate by its first bytes, or by a field that precedes it."""
    text = passage.text
    if re.search(r"(?<!\\)[A-Za-z0-9+/]\Z", before(text, start, 2)):
        return
    is_announced = text.startswith(("Private-Lines", "DEK-Info"), start)
    if is_announced or _PRIVATE_BYTES.match(base64.b64decode(text[start : start + (end - start) // 4 * 4])):
        key = _AFTER_FIRST_LINE.match(text, end if is_announced else start, start + _LONGEST)
        if key:
            yield Span(key.start("body"), key.end(), "secret")


_BARE = (
    r"(?:MI[IGH]|M[CEFH][A-Za-z0-9]CAQ|b3BlbnNzaC1r|LS0tLS1CRUdJTi)[A-Za-z0-9+/]{28,48}"
    r"|Private-Lines: [0-9]+|DEK-Info: [A-Z0-9\-]+,"
)
DETECTORS = [Detector("PRIVATE KEY", _confirm_armoured), Detector(_BARE, _confirm_bare)]
