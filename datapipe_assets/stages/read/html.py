"""What must be known of an HTML page before it is parsed: its charset, and whether it opts out."""

import codecs
import re
from collections.abc import Iterable

_META = re.compile(rb"<[mM][eE][tT][aA]\s[^<>]*")
_CHARSET = re.compile(rb"(?:charset|encoding)\s*=\s*[\"']?\s*([\w:.-]+)")
_TAG = re.compile(rb"<(?:!doctype html|html|head|body|title|div|p|script|meta|h1)[\s>]", re.IGNORECASE)
_NO_AI = re.compile(rb"(?<![\w-])noai(?![\w-])")
_META_FOR_ROBOTS = re.compile(rb"name\s*=\s*[\"']?\s*(?:[\w-]*bot|robots)\b")
_META_RESERVES = re.compile(rb"content\s*=\s*[\"']?\s*1\b")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Browsers read these labels as their supersets, and pages rely on it.
_SUPERSETS = {"gbk": "gb18030", "big5": "cp950", "shift_jis": "cp932", "euc-kr": "cp949"}


def looks_like_html(content: bytes, is_declared: bool) -> bool:
    head = content[:2048]
    if is_declared:
        return head.startswith(_UTF16_MARKS) or not (head.startswith(b"%PDF") or head.count(0) > 2) or _has_tag(head)
    return _has_tag(head)


def as_utf8_html(content: bytes, content_type: str = "") -> bytes:
    """Valid UTF-8 is taken for UTF-8 whatever is declared, since text in another charset almost never is."""
    if content.startswith(_UTF16_MARKS):
        return content.decode("utf-16", "ignore").encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        # Not final, since a crawler may have cut the page inside a character.
        _, length = codecs.utf_8_decode(content, "strict", False)
        if b"\x1b" not in content:
            return content[:length]
    except UnicodeDecodeError:
        pass
    return content.decode(_charset(content, content_type), "ignore").encode()


def opts_out(html: bytes, headers: Iterable[tuple[str, str]] = ()) -> bool:
    for name, value in headers:
        if name.lower() == "x-robots-tag" and _NO_AI.search(value.lower().encode()):
            return True
        if name.lower() == "tdm-reservation" and value.strip() == "1":
            return True
    tags = _meta_tags(html)
    return (b"noai" in tags or b"tdm-reservation" in tags) and any(map(_tag_opts_out, tags.split(b"<")))


def _has_tag(head: bytes) -> bool:
    return bool(_TAG.search(head))


def _tag_opts_out(tag: bytes) -> bool:
    if b"tdm-reservation" in tag:
        return bool(_META_RESERVES.search(tag))
    return bool(_META_FOR_ROBOTS.search(tag) and _NO_AI.search(tag))


def _meta_tags(html: bytes) -> bytes:
    head_end = html.find(b"</head>")
    return b"".join(_META.findall(html, 0, len(html) if head_end < 0 else head_end)).lower()


def _charset(content: bytes, content_type: str) -> str:
    from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

    as_utf8 = content.decode(errors="replace")
    wrong = as_utf8.count("\ufffd")
    if wrong and wrong * 5 < len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"  # with a few stray bytes
    declarations = content_type.lower().encode() + b" " + content[:100].lower() + _meta_tags(content)
    labels = [map_encoding_to_html5(label.decode(), False) for label in _CHARSET.findall(declarations)]
    declared = [label for label in labels if label and not label.startswith("utf")]
    # Servers send Latin-1 by default, so any other declaration says more.
    charset = next((label for label in declared if label != "cp1252"), None) or next(iter(declared), None)
    if charset is None:
        # The detector reads only so much, and a long ASCII head would tell it nothing.
        charset = detect_encoding(b"\n".join(line for line in content.splitlines() if not line.isascii())) or "utf-8"
    return _SUPERSETS.get(charset, charset)
