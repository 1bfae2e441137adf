"""What the model is told about languages: which are common, which are close, and what a letter is."""

import unicodedata

import numpy as np

from datapipe_assets.recipe.language_codes import language_code, script_code
from datapipe_assets.stages.language.segments import FOREIGN_LETTER, IGNORED, SPACE

NOT_A_LANGUAGE, UNKNOWN = "zxx", "und"
"""ISO's codes for code and formulas, and for what is in no language that the model knows."""

_LARGEST = "zh es de ja fr ru pt it nl pl tr id vi ko ar fa cs hi"
_COMMON = "sv uk hu ro el th da fi no he sk bg hr sr bs ca lt sl et lv bn ta ur ms tl sw"
LOG_PRIORS = {"en": 5.0, **dict.fromkeys(_LARGEST.split(), 3.5), **dict.fromkeys(_COMMON.split(), 2.0)}
"""Rough steps of how much of the web is in a language, so that the common one wins in doubt. All others have 0."""

GROUPS = [
    "id ms",
    "hr bs sr",
    "no nn da",
    "hi awa bho hne mag mai",
    "rw rn",
    "zu xh ss",
    "tn nso st",
    "bm dyu",
    "bo dz",
]
"""Languages so close that a line seldom tells them apart."""

_LAST_LETTER = 0x323AF
_RARE_HAN = 0x3400
_TATWEEL = "\u0640"


def log_priors(labels: list[str]) -> np.ndarray:
    return np.array([LOG_PRIORS.get(language_code(label), 0) for label in labels], np.float32)


def group_numbers(labels: list[str]) -> np.ndarray:
    """For each label, the place of the first label in its group. A group has one script."""
    group_of = {language: group for group in GROUPS for language in group.split()}
    keys = [(group_of.get(language_code(label), label), script_code(label)) for label in labels]
    return np.array([keys.index(key) for key in keys], np.int64)


def letter_table(seen: set[str]) -> np.ndarray:
    """By code point, the letter that the model reads: in lower case, and plain if it was full-width or fancy type.

    `seen` holds the characters of the training texts. Scripts that it lacks are all read as one letter.
    """
    scripts = {_script(character) for character in seen}
    table = np.full(_LAST_LETTER + 1, SPACE, np.uint16)
    for point in range(len(table)):
        character = chr(point)
        category = unicodedata.category(character)
        if category == "Cf" or character == _TATWEEL or _script(character) == "VARIATION":
            table[point] = IGNORED
        elif category[0] in "LM":
            plain = unicodedata.normalize("NFKC", character).casefold()[0]
            if _script(plain) not in scripts:
                table[point] = FOREIGN_LETTER
            elif ord(plain) <= 0xFFFF:
                table[point] = ord(plain)
            else:
                table[point] = _RARE_HAN if _script(plain) == "CJK" else FOREIGN_LETTER
    return table


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]
