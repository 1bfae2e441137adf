"""Where a template stood whose text is not known, takes out the least that leaves whole, true sentences."""

import re

HOLE = "\x03"
_BRACKETS = re.compile(r" ?\(([^()]*)\)|（([^（）]*)）")
_SENTENCE_END = re.compile(r"[。！？]+[”」』）]*|[.!?]+[\"'”’)\]]*\s+(?=[^a-z\s])")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Za-z]|Mrs?|Dr|St|Mt|Jr|Sr|Gen|Lt|Col|Rev|No|vs|ca|cf|approx|pp|al|Inc|Co|fl|lit)\.\s+$"
)


def without_holes(line: str) -> str:
    """First a remark in brackets, or its part between semicolons; else the sentence."""
    if "(" in line or "（" in line:
        line = _BRACKETS.sub(_bracket, _BRACKETS.sub(_bracket, line))
    if HOLE not in line:
        return line
    return "".join(sentence for sentence in sentences_of(line) if HOLE not in sentence).strip()


def sentences_of(line: str) -> list[str]:
    """Each with the space after it. None ends inside brackets or quotation marks."""
    sentences, start = [], 0
    for end in _SENTENCE_END.finditer(line):
        sentence = line[start : end.end()]
        is_open = sentence.count("(") > sentence.count(")") or sentence.count('"') % 2
        if not _ABBREVIATION.search(sentence[-12:]) and not (is_open and len(sentence) < 1000):
            sentences.append(sentence)
            start = end.end()
    return [*sentences, line[start:]] if line[start:] else sentences


def _bracket(found: re.Match[str]) -> str:
    inside = found[1] if found[1] is not None else found[2]
    if not inside and not found[0].startswith(" "):  # as in `main()`
        return found[0]
    if inside.strip(" ,") in ("e.g.", "see", "cf."):  # before a footnote
        return ""
    if HOLE not in inside and inside.strip(" ,;，；") == inside and inside:
        return found[0]
    # An entity's semicolon parts nothing.
    parts = [part.strip(" ,，") for part in re.split(r"(?<!&lt)(?<!&gt)(?<!&amp)[;；]", inside) if HOLE not in part]
    if not (parts := list(filter(None, parts))):
        return ""
    if found[1] is None:
        return f"（{'；'.join(parts)}）"
    return f"{' ' * found[0].startswith(' ')}({'; '.join(parts)})"
