"""Takes the cut sentence off the end of a text whose page was stored only in part."""

import re

_CLOSERS = r"[\"'”’»)\]）」』】》]*"
# A full stop counts before a space and no small letter, or at the very end, unless a number may have gone on.
_SENTENCE_END = re.compile(
    rf"[。！？।॥۔؟።။។]+{_CLOSERS}|[.!?…]+{_CLOSERS}(?=\s*\n|\s+[^\sa-z])|(?<!\d)[.!?…]+{_CLOSERS}\Z"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rep|Rev|No|Fig|Eq|Vol|vs|cf|approx|pp|al|Inc|Co|Ltd"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|(?:^|\n)\s*\d+)\.\Z"
)
_ITEM_OR_ROW = re.compile(r"\s*(?:[-*] |\d+\. |\|)")
_FENCE = re.compile(r"^ *(`{3,})", re.MULTILINE)
_FARTHEST_BACK = 5000


def without_cut_sentence(text: str) -> str:
    """Code, a list or a table loses its last line, which may be cut. Prose goes back to its last whole sentence."""
    before, _, last = text.rpartition("\n")
    if _FENCE.fullmatch(last):
        whole_lines = before.rpartition("\n")[0]
        if not _FENCE.match(whole_lines.rpartition("\n")[2]):
            return f"{whole_lines}\n{last}"
        return _up_to_last_sentence(whole_lines.rpartition("\n")[0].rstrip())
    return _up_to_last_sentence(text)


def _up_to_last_sentence(text: str) -> str:
    """Whole lines of a list, a table or code need no full stop."""
    start = max(len(text) - _FARTHEST_BACK, 0)
    end = len(text)
    while end > start:
        line_start = text.rfind("\n", 0, end) + 1
        line = text[line_start:end]
        if end < len(text) and (_ITEM_OR_ROW.match(line) or _FENCE.match(line) or line.endswith("$$")):
            return text[:end]
        if not line.startswith(("#", "|")):
            for found in reversed(list(_SENTENCE_END.finditer(text, line_start, min(end + 1, len(text))))):
                if not _ABBREVIATION.search(text, max(found.end() - 12, 0), found.end()):
                    return text[: found.end()]
        end = line_start - 1
    # Thai, for one, marks no sentence's end.
    return text.rpartition("\n")[0].rstrip()
