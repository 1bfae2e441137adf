"""From bytes to text, with the tables and the detector that browsers use."""

import codecs
import re
from array import array
from contextlib import suppress

UTF8 = "utf-8"
_DECLARED = re.compile(rb"(?:charset|encoding)\s*=\s*[\"']?\s*([\w:.-]+)")
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_ASCII = re.compile(rb"[\x1b\x80-\xff]")
_SAMPLE_BYTES = 32 << 10
_ISO_2022 = re.compile(rb"\x1b\$[@B]")


def charset_of(content: bytes, declarations: bytes = b"") -> str:
    """A codec's name. Valid UTF-8 is taken for UTF-8 whatever is declared, since other text almost never is."""
    if content.startswith(UTF16_MARKS):
        return "utf-32" if content.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    if _is_utf8(content):
        return UTF8
    from turbohtml.detect import detect

    codecs_named = (detect(b'<meta charset="%s">' % label) for label in _DECLARED.findall(declarations))
    declared = [each.codec for each in codecs_named if each.encoding not in ("UTF-8", "replacement")]
    # Servers send Latin-1 by default, so any other declaration says more.
    declared.sort(key=lambda codec: codec == "whatwg-windows-1252")
    return next(iter(declared), None) or detect(_sample(content)).codec or UTF8


def decode_text(content: bytes) -> str:
    return content.decode(charset_of(content), "replace").removeprefix("\ufeff")


def valid_utf8_length(content: bytes) -> int | None:
    """Without a last character that is cut short, as a crawler may leave it. None if the rest is not UTF-8."""
    if b"\x1b" in content and _ISO_2022.search(content):
        return None
    if content.isascii():
        return len(content)
    import pyarrow as pa

    with suppress(pa.ArrowInvalid):  # Arrow validates five times as fast as Python decodes, but allows for no cut.
        offsets = pa.py_buffer(array("q", [0, len(content)]))
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(content)).validate(full=True)
        return len(content)
    try:
        return codecs.utf_8_decode(content, "strict", False)[1]
    except UnicodeDecodeError:
        return None


def _is_utf8(content: bytes) -> bool:
    """Also with a few stray bytes."""
    if valid_utf8_length(content) is not None or content.startswith(codecs.BOM_UTF8):
        return True
    text = content[: 4 << 20].decode(errors="replace")
    return 0 < text.count("\ufffd") * 5 < len(text) - len(text.encode("ascii", "ignore"))


def _sample(content: bytes) -> bytes:
    """Whole lines from the first that is not ASCII, and without tags, which the detector would take at their word."""
    first = _NOT_ASCII.search(content)
    start = max(first.start() - 100, 0) if first else 0
    end = content.find(b"\n", start + _SAMPLE_BYTES)
    if end < 0 and content.rfind(b"\n") > start + 1000:
        end = content.rfind(b"\n")
    return content[start : len(content) if end < 0 else end].replace(b"<meta", b"").replace(b"<META", b"")
