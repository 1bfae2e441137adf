"""Lines that would be junk, or untrue, as text."""

import re
from itertools import groupby, pairwise
from operator import attrgetter

from datapipe_assets.stages.read.documents.pdf.lines import Line
from datapipe_assets.stages.read.documents.pdf.words import Word

_CONTENTS_ENTRY = re.compile(r"(?:[.·…] ?){4} ?[\divx]+(?:, \d+)*$", re.IGNORECASE)
_FEWEST_ENTRIES, _FEWEST_LINE_NUMBERS = 3, 10
_WORD = re.compile(r"(?<!\S)[a-zA-Z][a-z]{3,}\b|[\u4e00-\u9fff]{2}")


def without_line_numbers(words: list[Word]) -> list[Word]:
    """Manuscripts, bills and transcripts count their lines in the margin."""
    numbers = [word for word in words if word.text.isdecimal() and len(word.text) < 5]
    if len(numbers) < _FEWEST_LINE_NUMBERS:
        return words
    margin = min((word.left for word in words if not word.text.isdecimal()), default=0)
    outside = sorted((word for word in numbers if word.right < margin), key=attrgetter("baseline"))
    values = [int(word.text) for word in outside]
    lines = len({round(word.baseline) for word in words if len(word.text) > 3})
    counts_up = sum(number == before + 1 for before, number in pairwise(values)) >= 0.9 * (len(values) - 1)
    # A table's rows may be numbered too, but it has other numbers, or covers little of the page.
    if len(outside) < max(_FEWEST_LINE_NUMBERS, lines / 2, len(numbers) / 2) or not counts_up:
        return words
    return [word for word in words if not (word.text.isdecimal() and word.right < margin)]


def without_contents(lines: list[Line]) -> list[Line]:
    """Without the entries of a table of contents or an index, which dots lead to their page numbers."""
    others = [line for line in lines if not _CONTENTS_ENTRY.search(line.text[-40:])]
    return others if len(lines) - len(others) >= _FEWEST_ENTRIES else lines


def without_stacked_formulas(lines: list[Line]) -> tuple[list[Line], int]:
    """With how many there were. A fraction or a sum's limits, read line by line, would say something false."""
    kept, count = [], 0
    for has_words, group in groupby(lines, key=_has_words):
        own = list(group)
        is_stacked = any(line.baseline - above.baseline < 0.95 * line.style.size for above, line in pairwise(own))
        is_math = not has_words and 2 * sum(line.style.is_math for line in own) >= len(own)
        is_table = (
            len(own) > 2 and not any("=" in line.text for line in own) and max(len(line.runs) for line in own) > 3
        )
        if is_math and is_stacked and not is_table:
            count += 1
        else:
            kept += own
    return kept, count


def _has_words(line: Line) -> bool:
    words = len(_WORD.findall(line.text))
    return line.style.is_monospaced or words > (1 if line.style.is_math else 0)
