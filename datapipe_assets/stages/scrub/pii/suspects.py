"""Picks the few URLs and JSON objects that could hold a detail.

Nearly all of them hold a date, a hash or a long id, which the detectors' own candidates would send to Python.
"""

from collections.abc import Iterable

import polars as pl

from datapipe_assets.stages.scrub.pii import (
    addresses,
    addresses_zh,
    emails,
    ibans,
    ips,
    keys,
    numbers,
    phones,
    secrets,
    urls,
)
from datapipe_assets.stages.scrub.pii.detector import LONG_NUMBER
from datapipe_assets.stages.scrub.pii.names import names_pattern
from datapipe_assets.stages.scrub.pii.search import MOST_DECODINGS, fold

_UNESCAPED = {
    escape: chr(code) for code in range(0x20, 0x7F) for escape in (f"%{code:02X}", f"%{code:02x}") if chr(code) != '"'
} | {"\\/": "/", "\\n": " ", "\\t": " ", "\\r": " "}
_NUMBER = rf"[(+]{{0,2}}{LONG_NUMBER}"
_LABELS = r"(?i:phone|tel|fax|mob(?:ile)?|cell|call|sms|whatsapp|wechat|[vw]x|wa\.me|ssn|card|visa|[^0-9a-z]cc)"
_TELLING_NAME = names_pattern("secret", "phone", "ssn", "id", "card", "iban", "address")
# Each list is one pass over the values. In a single pattern, their automaton would outgrow its cache.
_MARKS_AND_NAMES = [
    rf"[^/\s\"](?:@| @ )|{emails.SPELLED_AT}",
    *(detector.candidate for detector in keys.DETECTORS),
    secrets.ISSUED,
    secrets.ASSIGNED,
    urls.PATH_TOKEN,
    rf"{_LABELS}(?:[_\-]?(?:number|no))?[/_\-:= ]{{0,3}}{_NUMBER}",
    rf"(?:{_TELLING_NAME}|{names_pattern('token')})\]?=[^&]|{names_pattern('key')}\]?=[^&]{{16}}",
    rf"{_TELLING_NAME}\\?\"\s*:\s*[^ntf\s]|{names_pattern('token')}\\?\"\s*:\s*(?:[\[{{\"\\]|[0-9]{{12}})",
]
_SHAPED_NUMBERS = [
    r"[0-9]{3}\)?[-. +]{1,2}[0-9]{3,4}[-. +][0-9]{4}(?:[^0-9A-Fa-f\-]|$)|\([0-9]{2,5}\)[ +\-]?[0-9]{2}",  # phones
    r"\+[0-9](?:[ ./()+\-]{0,3}[0-9]){7}|[^0-9A-Za-z]0[0-9]{2,3} ?- ?[2-9][0-9]{6,7}(?:[^0-9]|$)",
    r"(?:%[89ABab][0-9A-Fa-f]|[一-鿿：])[:= ]?[0-9]{3}[- ]?[0-9]{4}",  # after Chinese, encoded or not
    r"[0-9]{4}[ +\-][0-9]{4,6}[ +\-][0-9]{4}[ +\-0-9]",  # cards
    r"[0-9]\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]",
    ips.V6_CANDIDATE,
    numbers.DASHED_SSN,
    numbers.RESIDENT_ID,
    ibans.ACCOUNT,
]
_NUMBERS_IN_PROSE = [
    rf"(?:[^\"0-9\s:,][:,]? +|[a-z] ?: ?|[^\x00-\x7f][:(]?){_NUMBER}",
    rf"(?:[^0-9A-Fa-f.:\-]|[a-z]\.)(?:{phones.SHAPES}|{phones.LOOSE_SHAPES})[^0-9]".replace(r"\d", "[0-9]"),
    r"(?:\"|[g-z][a-f]*|[^\x00-\x7f][A-Za-z]+)(?:[2-6][0-9]{13,18}|[2-9][0-9]{9}|1[3-9][0-9]{9})[^0-9]|(?i:iban)",
]
_FOR_URLS = ["|".join(_MARKS_AND_NAMES), "|".join(_SHAPED_NUMBERS)]
_FOR_OBJECTS = [
    *_FOR_URLS,
    "|".join(_NUMBERS_IN_PROSE),
    *(detector.candidate for detector in (*addresses.DETECTORS, *addresses_zh.DETECTORS)),
]


def suspect_urls(values: pl.Series) -> pl.Series:
    return _matches_any(values, _FOR_URLS)


def suspect_objects(objects: pl.Series) -> pl.Series:
    # Writing an object again spells out its `\u` escapes. One that polars cannot read is suspect.
    rows = objects.str.contains("\\u", literal=True).arg_true()
    readable = objects.clone().scatter(rows, objects.gather(rows).str.json_path_match("$"))
    return _matches_any(readable, _FOR_OBJECTS).fill_null(objects.is_not_null())


def _matches_any(values: pl.Series, patterns: Iterable[str]) -> pl.Series:
    values = fold(values)
    for _ in range(MOST_DECODINGS):
        rows = values.str.contains(r"%[2-7]|\\[/ntr]").arg_true()
        values = values.scatter(rows, values.gather(rows).str.replace_many(_UNESCAPED))
    matches = [pl.col("value").str.contains(pattern) for pattern in patterns]
    return values.to_frame("value").select(pl.any_horizontal(matches)).to_series()
