"""Cleans a text of any origin. Each step first checks cheaply whether it has anything to do."""

import re
import unicodedata

_LINE_BREAKS = "\r\x0b\x0c\x85\u2028\u2029"
_SPACES = "\xa0\u1680\u2000-\u200a\u202f\u205f"
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffd-\uffff\U000e0000-\U000e007f"
)
_JOINERS = "\u200c\u200d"
# Joiners spell words in Arabic and Indic scripts and build emoji. After anything else they only hide.
_JOINABLE = "\u0600-\u0dff\u2600-\u27bf\ufe0f\U0001f000-\U0001faff"

_PLAIN = bytes([*b"\t\n", *range(0x20, 0x7F)])
_ODD = re.compile(f"[{_LINE_BREAKS}{_SPACES}{_INVISIBLE}{_JOINERS}]")
_IDLE_JOINER = re.compile(f"[{_JOINERS}](?<![{_JOINABLE}][{_JOINERS}])")
# UTF-8 read as Windows-1252 or Latin-1: a lead byte, then its continuation bytes.
_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_MOJIBAKE = re.compile(f"[Â-ð]{_CONTINUATION}(?:(?<=[Â-Û].)|{_CONTINUATION})")
# Normalising takes time quadratic in a run of combining marks, so absurd runs are done piece by piece.
_RUN_OF_MARKS = re.compile(r"([^\w\s]{256})")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SPACE_RUN = re.compile("[ \t\u3000]{2,}")
_BLANK_LINES = re.compile("\n\n\n+")


def clean_text(text: str) -> str:
    """NFC, without mojibake, control or zero-width characters, or runs of spaces and blank lines."""
    return tidy_spaces(clean_characters(text))


def clean_spaced_text(text: str) -> str:
    """The same for a text whose white space is already as it should be."""
    cleaned = clean_characters(text)
    return text if cleaned == text else tidy_spaces(cleaned)


def clean_characters(text: str) -> str:
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")
    if _MOJIBAKE.search(unusual) and _MOJIBAKE.search(text):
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
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _RUN_OF_MARKS.split(text))


def tidy_spaces(text: str) -> str:
    lines = (_tidy_line(line.rstrip()) for line in text.split("\n"))
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip("\n")


def _tidy_line(line: str) -> str:
    if line.startswith(("  ", "\t")):  # Indented, so it may be code, whose spaces carry meaning.
        return line
    if "  " in line or "\t" in line or "\u3000" in line:
        line = _SPACE_RUN.sub(" ", line)
    return line.lstrip()
