"""Where a word ends in the scripts that put no spaces between words, without a dictionary.

The unit is a Han character, a run of kana, or a syllable of Thai, Lao, Khmer or Burmese. Only the characters next to a
place decide whether a unit ends there, so that an edit changes no words but its own.
"""

import numpy as np

from datapipe_assets.text.kernels import helper, is_any, point_at, small_helper

FIRST_HAN = 0x3400


@helper
def unit_end(text: np.ndarray, at: int) -> int:
    """Where the word that starts at byte `at` ends."""
    before, at = point_at(text, at)
    point, after = point_at(text, at)
    while _goes_on(text, before, point, after):
        before, at = point, after
        point, after = point_at(text, at)
    return at


@small_helper
def _goes_on(text: np.ndarray, before: int, point: int, after: int) -> bool:
    if 0x3041 <= before <= 0x3096:  # Hiragana, which most particles end.
        return 0x3041 <= point <= 0x3096 and not is_any(before, "のをはがに") and not is_any(point, "を")
    if _is_katakana(before):
        return _is_katakana(point)
    if before >> 7 != point >> 7 and not (0x1000 <= min(before, point) <= max(before, point) <= 0x109F):
        return False
    if _is_digit(before) or _is_digit(point):
        return _is_digit(before) and _is_digit(point)
    following, after = point_at(text, after)
    if 0x0E00 <= point <= 0x0EFF:
        return _goes_on_in_thai(
            _as_thai(before), _as_thai(point), _as_thai(following), _as_thai(point_at(text, after)[0])
        )
    if 0x1000 <= point <= 0x109F:
        return _goes_on_in_burmese(before, point, following)
    return 0x1780 <= point <= 0x17D3 and _goes_on_in_khmer(before, point, following)


@small_helper
def _is_katakana(point: int) -> bool:
    return 0x30A1 <= point <= 0x30FF and not is_any(point, "・")


@small_helper
def _is_digit(point: int) -> bool:
    return point >> 4 in (0x0E5, 0x0ED, 0x104, 0x109, 0x17E) and point & 15 <= 9


@small_helper
def _as_thai(point: int) -> int:
    """Lao's block has the layout of Thai's, and two consonants more."""
    point = 0x0E99 if is_any(point, "ໜໝ") else point
    return point - 0x80 if 0x0E80 <= point <= 0x0EFF else point


@small_helper
def _is_thai_sign(point: int) -> bool:
    """A vowel or tone that is written after, over or under its consonant."""
    return 0x0E30 <= point <= 0x0E3D or 0x0E47 <= point <= 0x0E4E


@small_helper
def _is_thai_cluster(first: int, second: int) -> bool:
    return (is_any(first, "กขคตปผพ") and is_any(second, "รลว")) or (is_any(first, "ห") and is_any(second, "งญนมยรลว"))


@small_helper
def _goes_on_in_thai(before: int, point: int, following: int, next_but_one: int) -> bool:
    if _is_thai_sign(point):
        return True
    if not 0x0E01 <= point <= 0x0E2E or is_any(before, "ะำๆฯ"):
        return False
    if is_any(before, "เแโใไ") or _is_thai_cluster(before, point):
        return True
    # A consonant with no vowel of its own closes the syllable before it.
    has_vowel = _is_thai_sign(following) and not is_any(following, "์")
    has_letter_for_vowel = is_any(following, "อ") and not _is_thai_sign(next_but_one)
    return not (
        has_vowel or has_letter_for_vowel or (_is_thai_cluster(point, following) and _is_thai_sign(next_but_one))
    )


@small_helper
def _goes_on_in_burmese(before: int, point: int, following: int) -> bool:
    if 0x104A <= point <= 0x104F or point >= 0x109E:
        return False
    is_letter = point <= 0x102A or 0x1075 <= point <= 0x1081
    # U+1039 stacks two consonants; U+103A takes a consonant's vowel away, and may follow the dot U+1037.
    return not is_letter or before == 0x1039 or is_any(following, "\u1037\u1039\u103a")


@small_helper
def _goes_on_in_khmer(before: int, point: int, following: int) -> bool:
    is_letter = point <= 0x17B3
    # U+17D2 stacks two consonants. One with no vowel, or with U+17CB or U+17CD, closes the syllable before it.
    has_vowel = 0x17B6 <= following <= 0x17D2 and not is_any(following, "\u17cb\u17cd")
    return not is_letter or before == 0x17D2 or not has_vowel
