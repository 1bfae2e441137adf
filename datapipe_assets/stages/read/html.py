"""What must be known of an HTML page before it is parsed: whether it is one, its charset, and whether it opts out."""

import codecs
import re
from collections.abc import Iterable

import numpy as np

from datapipe_assets.stages.read.charsets import UTF16_MARKS, charset_of, valid_utf8_length
from datapipe_assets.text.kernels import find, has, is_any, kernel, peek, put, word_at

_META = int.from_bytes(b"meta")
_TAG = re.compile(rb"<(?:!doctype html|html|head|body|title|div|p|script|meta|h1)[\s>]", re.IGNORECASE)
_NO_AI = re.compile(rb"(?<![\w-])noai(?![\w-])")
_META_FOR_ROBOTS = re.compile(rb"name\s*=\s*[\"']?\s*(?:[\w-]*bot|robots)\b")
_META_RESERVES = re.compile(rb"content\s*=\s*[\"']?\s*1\b")


def looks_like_html(content: bytes, is_declared: bool) -> bool:
    head = content[:2048]
    if is_declared:
        return head.startswith(UTF16_MARKS) or not (head.startswith(b"%PDF") or head.count(0) > 2) or _has_tag(head)
    return _has_tag(head)


def as_utf8_html(content: bytes, content_type: str = "") -> bytes:
    content = content.removeprefix(codecs.BOM_UTF8)
    if (length := valid_utf8_length(content)) is not None:
        return content[:length]
    declarations = content_type.lower().encode() + b" " + content[:100].lower() + _meta_tags(content)
    return content.decode(charset_of(content, declarations), "ignore").replace("\ufffd", "").encode()


def opts_out(html: bytes, headers: Iterable[tuple[str, str]] = ()) -> bool:
    for name, value in headers:
        name = name.rstrip().lower()
        if name == "x-robots-tag" and _NO_AI.search(value.lower().encode()):
            return True
        if name == "tdm-reservation" and value.strip() == "1":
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
    tags = np.empty(len(html), np.uint8)
    return tags[: _copy_meta_tags(np.frombuffer(html, np.uint8), tags)].tobytes().lower()


@kernel
def _copy_meta_tags(html: np.ndarray, out: np.ndarray) -> int:
    """Those of the head, each without its `>`. Scripts and styles make heads too long for a pattern to be quick."""
    size, at = 0, find(html, 0, len(html), "<")
    while at < len(html) and not has(html, at, "</head>"):
        word, after = word_at(html, at + 1, True)
        if word == _META and is_any(peek(html, after), " \t\n\r\f\v"):
            size = put(out, size, html[at : find(html, after, len(html), "<>")])
        at = find(html, after, len(html), "<")
    return size
