"""Where sentences end, in any script."""

import numpy as np

from datapipe_assets.text.kernels import (
    BLOCK,
    SPACE,
    is_any,
    peek,
    places_between,
    places_of,
    point_at,
    point_before,
    small_helper,
    trailing_zeros,
)

_MIN_THAI_BYTES = 75


@small_helper
def is_full_stop(point: int) -> bool:
    """Of Chinese and Japanese, Indic scripts, Arabic, Urdu, Ethiopic, Armenian, Khmer, Burmese and Tibetan."""
    return is_any(point, "。！？｡।॥᱾꯫؟۔።፧፨։។៕။།༎")


@small_helper
def is_closing_mark(point: int) -> bool:
    return is_any(point, "\"')”’“»」』）")


@small_helper
def _is_thai(point: int) -> bool:
    """Or Lao. They end a sentence with a space."""
    return 0x0E01 <= point <= 0x0EFF


@small_helper
def _is_armenian(point: int) -> bool:
    """Its full stop is mostly typed as a colon."""
    return 0x0531 <= point <= 0x0587


@small_helper
def ends_a_sentence(line: np.ndarray) -> bool:
    last = point_before(line, len(line))
    if is_closing_mark(last):
        last = point_before(line, len(line) - (1 if last < 0x80 else 2 if last < 0x800 else 3))
    if is_any(last, ":"):
        return _is_armenian(point_before(line, len(line) - 1))
    return is_any(last, ".!?") or is_full_stop(last) or (_is_thai(last) and len(line) >= _MIN_THAI_BYTES)


@small_helper
def _next_candidate(line: np.ndarray, at: int) -> int:
    """Skips the ASCII, Latin, Greek, Cyrillic and Han characters that cannot end a sentence."""
    for block in range(at, len(line), BLOCK):
        places = (
            places_of(line, block, ".!?:")
            | places_between(line, block, 0xD6, 0xE3)
            | places_between(line, block, 0xEA, 0xEF)
        )
        if places:
            return block + trailing_zeros(places)
    return len(line)


@small_helper
def sentence_end(line: np.ndarray, start: int) -> int:
    """Where the sentence that starts at byte `start` ends, with its closing marks and the space after them."""
    at = start
    while at < len(line):
        at = _next_candidate(line, at)
        point, at = point_at(line, at)
        is_armenian_stop = is_any(point, ":") and _is_armenian(point_before(line, at - 1))
        if is_any(point, ".!?") or is_full_stop(point) or is_armenian_stop:
            following, after = point_at(line, at)
            while is_full_stop(following) or (is_closing_mark(following) and not is_any(following, "“")):
                at = after
                following, after = point_at(line, at)
            if following == SPACE or point >= 0x80:
                return at + (following == SPACE)
        elif _is_thai(point) and peek(line, at) == SPACE and at - start >= _MIN_THAI_BYTES:
            return at + 1
    return len(line)
