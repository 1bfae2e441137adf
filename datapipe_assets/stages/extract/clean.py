"""Cleans a text of any origin. Each step first checks cheaply whether it has anything to do."""

import re
import unicodedata

import numpy as np

from datapipe_assets.text.kernels import (
    BLOCK,
    first_bits,
    kernel,
    peek,
    places_between,
    places_of,
    point_at,
    put,
    small_helper,
    trailing_zeros,
)
from datapipe_assets.text.spaces import tidy_spaces

_LINE_BREAKS = "\r\x0b\x0c\x85\u2028\u2029"
_SPACES = "\xa0\u1680\u2000-\u200a\u202f\u205f"
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffd-\uffff\U000e0000-\U000e007f"
)
_JOINERS = "\u200c\u200d"
# Joiners spell words in Arabic, Indic and related scripts and build emoji. After anything else they only hide.
_JOINABLE = "\u0600-\u0dff\u1000-\u109f\u1780-\u18af\u2600-\u27bf\ufe0f\U0001f000-\U0001faff"

_ODD = re.compile(f"[{_LINE_BREAKS}{_SPACES}{_INVISIBLE}{_JOINERS}]")
_IDLE_JOINER = re.compile(f"[{_JOINERS}](?<![{_JOINABLE}][{_JOINERS}])")
# UTF-8 read as Windows-1252 or Latin-1: a lead byte, then its continuation bytes.
_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_MOJIBAKE_LEAD = re.compile("[Â-ð]")
_MOJIBAKE = re.compile(f"[Â-ð]{_CONTINUATION}(?:(?<=[Â-Û].)|{_CONTINUATION})")
# Normalising takes time quadratic in a run of combining marks, so absurd runs are done piece by piece.
_RUN_OF_MARKS = re.compile(r"([^\w\s]{256})")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def clean_text(text: str) -> str:
    """NFC, without mojibake, control or zero-width characters, or runs of spaces and blank lines."""
    return tidy_spaces(clean_characters(text))


def clean_spaced_text(text: str) -> str:
    """The same for a text whose white space is already as it should be."""
    cleaned = clean_characters(text)
    return text if cleaned == text else tidy_spaces(cleaned)


def clean_characters(text: str) -> str:
    data = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    out = np.empty(len(data), np.uint8)
    unusual = out[: _copy_unusual(data, out)].tobytes().decode(errors="surrogatepass")
    if not unusual:
        return text
    if _MOJIBAKE_LEAD.search(unusual) and _MOJIBAKE.search(text):
        from ftfy import fix_encoding

        # By line, because a page often mixes sound and broken parts. `fix_text` would damage Chinese punctuation.
        text = "\n".join(fix_encoding(line) if _MOJIBAKE.search(line) else line for line in text.split("\n"))
        unusual = text
    odd = set(_ODD.findall(unusual))
    if "\x1b" in odd:
        text = _COLOUR_CODE.sub("", text)
    if "\r" in odd:
        text = text.replace("\r\n", "\n")
    for character in odd.difference(_JOINERS):
        text = text.replace(character, "\n" if character in _LINE_BREAKS else " " * character.isspace())
    if odd.intersection(_JOINERS):
        text = _IDLE_JOINER.sub("", text)
    if odd.issuperset(unusual) or unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _RUN_OF_MARKS.split(text))


@kernel
def _copy_unusual(data: np.ndarray, out: np.ndarray) -> int:
    """Copies the characters that may need cleaning, so that patterns read a few of them in place of the whole text."""
    size = 0
    for block in range(0, len(data), BLOCK):
        plain = places_between(data, block, 0x20, 0x7E) | places_of(data, block, "\t\n")
        han_or_continuation = places_between(data, block, 0xE4, 0xE9) | places_between(data, block, 0x80, 0xBF)
        places = ~(plain | han_or_continuation) & first_bits(len(data) - block)
        while places:
            at = block + trailing_zeros(places)
            point, after = point_at(data, at)
            starts_mojibake = 0xC2 <= point <= 0xF0 and peek(data, after) >= 0x80
            if starts_mojibake or not _is_ordinary(point):
                size = put(out, size, data[at:after])
            places &= places - 1
    return size


@small_helper
def _is_ordinary(point: int) -> bool:
    """The commonest letters and marks that are neither odd nor changed by NFC."""
    is_east_asian = 0x3400 <= point <= 0x9FFF or 0xAC00 <= point <= 0xD7A3 or 0xFF01 <= point <= 0xFFEE
    is_kana = 0x3041 <= point <= 0x3096 or 0x30A0 <= point <= 0x30FF
    is_european = 0xAE <= point <= 0x2FF or 0x391 <= point <= 0x482
    is_punctuation = 0x2010 <= point <= 0x2027 or 0x3000 <= point <= 0x3029 or 0xA1 <= point <= 0xAC
    return is_east_asian or is_kana or is_european or is_punctuation
