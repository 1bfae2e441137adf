"""Poems and songs: short lines of running words, with rhymes, a refrain, stanzas or a metre that menus lack."""

import numpy as np

from datapipe_assets.text.kernels import (
    SPACE,
    helper,
    is_alphanumeric,
    is_any,
    is_digit,
    is_in,
    is_letter,
    is_lower,
    peek,
    point_at,
    point_before,
    small_helper,
    vocabulary,
    word_at,
)
from datapipe_assets.text.markup.line import BLANK, PROSE, VERSE, body_of, kind_at

_WEB_WORDS = vocabulary(
    "click subscribe newsletter cookies login logout account email website online facebook twitter instagram"
    " copyright reserved privacy policy comment comments posted posts reply contact download cart shipping"
    " password browser javascript advertisement sponsored updates articles products services"
    " required fields upload select submit"
)
_NO_VERSE = -1
_MIN_BYTES, _MAX_BYTES = 9, 200
_MAX_COLUMNS, _MAX_HAN_COLUMNS = 100, 64
_WRAPPED_COLUMNS = 56
_REFRAIN_LINES = 40
"""How far back a refrain is looked for."""


@helper
def mark_verse(data: np.ndarray, lines: np.ndarray) -> None:
    number = 0
    while number < len(lines):
        # Lengths alone rule out most lines, so that their words need not be read.
        second = _next_line(lines, number)
        is_candidate = _fits(lines, number) and _fits(lines, second)
        if is_candidate and (second == number + 1 or _fits(lines, _next_line(lines, second))):
            number = _mark_poem(data, lines, number)
        else:
            number += 1


@small_helper
def _fits(lines: np.ndarray, number: int) -> bool:
    return kind_at(lines, number) == PROSE and _MIN_BYTES <= lines[number].length - lines[number].body <= _MAX_BYTES


@small_helper
def _next_line(lines: np.ndarray, number: int) -> int:
    return number + 1 + (kind_at(lines, number + 1) == BLANK)


@helper
def _mark_poem(data: np.ndarray, lines: np.ndarray, first: int) -> int:
    """Marks the run of verse-like lines that starts at `first`, if it is a poem. Gives the line to go on from."""
    count = columns = stops = pauses = rhymes = refrains = metrical = wrapped = stanza_lines = stanzas = others = 0
    last = number = first
    last_width = 0
    while kind_at(lines, number) == PROSE and others < 3:
        text = body_of(data, lines[number])
        width = _verse_width(text) if len(text) <= _MAX_BYTES else _NO_VERSE
        if width == _NO_VERSE or (not width and number == first):
            break
        stanza_lines = 0 if kind_at(lines, number - 1) == BLANK else stanza_lines
        if width:
            ending = point_before(text, len(text))
            count, columns, stanza_lines, others = count + 1, columns + width, stanza_lines + 1, 0
            stops += is_any(ending, '.!?。！？"”')
            pauses += is_any(ending, ",;，；،")
            rhymes += _rhymes(data, lines, first, number)
            refrains += _is_refrain(data, lines, first, number)
            metrical += width == last_width and point_at(text, 0)[0] >= 0x3400 and _is_han_metre(text)
            wrapped += last_width >= _WRAPPED_COLUMNS and is_lower(peek(text, 0))
            stanzas += stanza_lines == 3
            last, last_width = number, width
        else:
            others += 1
        number = _next_line(lines, number)
    written = 0
    for number in range(first, last + 1):
        written += lines[number].kind != BLANK
    if 3 * count < 2 * written:
        return last + 1
    is_double_spaced = last - first + 1 >= 2 * written - 1
    is_loose_verse = count >= (6 if is_double_spaced else 3) and 2 * wrapped < count - 1 and 5 * stops <= 4 * count
    has_form = 3 * (rhymes + pauses) >= count + 1 or stanzas >= 3 or (refrains > 0 and count - refrains >= 3)
    has_stanzas_and_refrain = stanzas >= 2 and 0 < refrains <= count // 2
    if (
        (is_loose_verse and has_form)
        or has_stanzas_and_refrain
        or (metrical and 2 * metrical >= count and pauses + stops >= count - 1)
    ):
        # A stanza may end in a word or two.
        if kind_at(lines, last + 1) == PROSE and kind_at(lines, last + 2) == BLANK and stanzas >= 2:
            last += lines[last + 1].length <= columns // count
        for line in lines[first : last + 1]:
            line.kind = VERSE if line.kind == PROSE else line.kind
    return last + 1


@helper
def _verse_width(text: np.ndarray) -> int:
    """The columns that the line fills, or 0 if it is more like a label or a headline, as a few lines of a poem are."""
    at = columns = words = capitalized = han = 0
    is_label = has_particle = has_latin = False
    while at < len(text):
        point, after = point_at(text, at)
        starts_word = peek(text, at - 1) <= SPACE
        if is_letter(point):
            word, after = word_at(text, at, True)
            if after - at > 3 and is_in(word, _WEB_WORDS):
                return _NO_VERSE
            capitalized += starts_word and at > 0 and after - at > 1 and not is_lower(point)
            columns, has_latin = columns + after - at - 1, True
        elif is_any(point, "|@©®»›>=_#%$€£"):
            return _NO_VERSE
        is_label |= is_digit(point) or is_any(point, "/+[【《：")
        words += starts_word
        has_particle |= is_any(point, "，。！？；,的了我你他她是在不着著也都就把那谁誰のにをはがてと")
        han += 0x3040 <= point < 0xA000
        columns += 1 + (0x2E80 <= point < 0xD7B0 or 0xFF00 <= point < 0xFF60) - (0x900 <= point < 0x1800 and at % 2)
        at = after
    if han:
        is_running = han >= 4 and has_particle and not has_latin
    elif 0xE00 <= point_at(text, 0)[0] < 0x1800:  # Thai and its neighbours put no spaces between words.
        is_running = columns >= 10
    else:
        is_running = words >= 3 and 2 * capitalized < words - 1 + (words > 4)
    if columns > (_MAX_HAN_COLUMNS if han else _MAX_COLUMNS):
        return _NO_VERSE
    return columns if is_running and not is_label else 0


@helper
def _is_han_metre(text: np.ndarray) -> bool:
    """Clauses of one length, of four to seven characters, as in classical Chinese verse."""
    at = length = metre = 0
    while at < len(text):
        point, at = point_at(text, at)
        if 0x3400 <= point < 0xA000:
            length += 1
        elif length and is_any(point, "，。！？；,.") and metre in (0, length):
            metre, length = length, 0
        elif point != SPACE:
            return False
    return 4 <= metre <= 7 and length in (0, metre)


@helper
def _rhymes(data: np.ndarray, lines: np.ndarray, first: int, number: int) -> bool:
    """Whether one of the lines just above ends in the same two letters, but not in the same word."""
    ending = _ending(body_of(data, lines[number]))
    for above in range(max(first, number - 4), number):
        other = _ending(body_of(data, lines[above]))
        if ending and ending != other and (ending ^ other) & 0xFFFF == 0:
            return True
    return False


@small_helper
def _ending(text: np.ndarray) -> int:
    """The last four bytes before any punctuation."""
    end = len(text)
    while end and text[end - 1] < 0x80 and not is_alphanumeric(peek(text, end - 1)):
        end -= 1
    ending = 0
    for at in range(max(end - 4, 0), end):
        ending = ending << 8 | peek(text, at)
    return ending if peek(text, end - 3) < 0xE0 else 0


@helper
def _is_refrain(data: np.ndarray, lines: np.ndarray, first: int, number: int) -> bool:
    text = body_of(data, lines[number])
    for above in range(max(first, number - _REFRAIN_LINES), number - 1):
        if lines[above].length == lines[number].length:
            other, same = body_of(data, lines[above]), 0
            while same < len(text) and peek(other, same) == text[same]:
                same += 1
            if same == len(text):
                return True
    return False
