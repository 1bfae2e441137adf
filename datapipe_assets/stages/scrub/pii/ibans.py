"""International bank account numbers, by their country's length and their checksum."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import LONG_NUMBER, Detector, Span
from datapipe_assets.stages.scrub.pii.passage import Passage

_COUNTRIES_BY_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_LENGTHS = {country: length for length, countries in _COUNTRIES_BY_LENGTH.items() for country in countries.split()}
# After a word, as in `accountDE89`, only capitals begin one.
_START = re.compile(r"[A-Za-z]{2}(?=[0-9]{2})(?:(?<![A-Za-z0-9]..)|(?<=[a-z]{2}[A-Z]{2})|(?<=IBAN..))")


def _confirm(passage: Passage, start: int, end: int) -> Iterator[Span]:
    # The bank's code may hold letters, so the long number can begin well after the country.
    for country in _START.finditer(passage.text, max(0, start - 20), start + 2):
        length = _LENGTHS.get(country[0].upper())
        pattern = rf"(?:[ \-]?[A-Za-z0-9]){{{length}}}(?![A-Za-z]?[0-9])"
        if length and (match := re.compile(pattern).match(passage.text, country.start())):
            compact = match[0].replace(" ", "").replace("-", "")
            is_hash = re.fullmatch("[0-9a-f]+", match[0]) and passage.text[match.end()] in "abcdef"
            if not is_hash and int("".join(str(int(symbol, 36)) for symbol in compact[4:] + compact[:4])) % 97 == 1:
                yield Span(match.start(), match.end(), "iban")


ACCOUNT = rf"(?:{'|'.join(_LENGTHS)})[0-9]{{2}}[ \-]?[A-Za-z0-9]{{4}}[ \-]?[A-Za-z0-9]{{0,4}}[ \-]?[0-9]{{4}}"
DETECTORS = [Detector(LONG_NUMBER, _confirm)]
