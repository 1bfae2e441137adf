"""Redacts what a document carries beside its text: its URL and its metadata."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import polars as pl

from datapipe_assets.recipe.safety import PII_KINDS, PiiKind
from datapipe_assets.stages.scrub.pii.detector import placeholder
from datapipe_assets.stages.scrub.pii.names import Role, kind_of_field, role_of
from datapipe_assets.stages.scrub.pii.redaction import redact_and_count
from datapipe_assets.stages.scrub.pii.suspects import suspect_objects, suspect_urls

_JSON_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|-?[0-9][0-9.eE+\-]*+|[\[\]{}]')
_URL_OR_PATH = re.compile(r"(?:[a-z][a-z0-9+]{1,15}://|www\.|/)\S*")
# Keys that take their meaning from the one above, as in `{"phone": {"home": ...}}`.
_SUBKEYS = re.compile(r"(?i)value|text|raw|number|no|e164|home|work|office|main|primary|secondary|old|new|line_?\d|\d+")


class _Scalar(NamedTuple):
    """A string, a number or a key in the JSON text of a row."""

    row: int
    start: int
    end: int
    role: Role | None
    value: str
    is_number: bool


def redact_urls(urls: pl.Series, kinds: Collection[PiiKind] = PII_KINDS) -> pl.Series:
    """The URLs or paths with the details in them replaced. Hosts, ids, dates and slugs stay."""
    urls = urls.cast(pl.String)
    rows = suspect_urls(urls).arg_true()
    if rows.is_empty():
        return urls
    redacted = redact_and_count(urls.gather(rows), kinds, "url")["text"]
    # Brackets before the host would make parsers take it for an IPv6 address, so the user and password just go.
    return urls.clone().scatter(rows, redacted.str.replace(r"^([A-Za-z0-9+]+://)[^/?#]*\[[A-Z]+\][^/?#]*@", "$1"))


def redact_json(objects: pl.Series, kinds: Collection[PiiKind] = PII_KINDS) -> pl.Series:
    """JSON texts with the details in their keys, strings and numbers replaced. All else stays byte for byte."""
    objects = objects.cast(pl.String).clone()
    suspects = suspect_objects(objects).arg_true()
    for first in range(0, len(suspects), 10_000):
        rows = suspects.slice(first, 10_000)
        objects = objects.scatter(rows, _redact_objects(objects.gather(rows).to_list(), kinds))
    return objects


def _redact_objects(texts: list[str], kinds: Collection[PiiKind]) -> list[str]:
    scalars = [scalar for row, text in enumerate(texts) for scalar in _scalars(row, text)]
    strings = {(scalar.value, _is_identifier(scalar)) for scalar in scalars if not scalar.is_number}
    identifiers = pl.Series([value for value, is_identifier in strings if is_identifier], dtype=pl.String)
    prose = pl.Series([value for value, is_identifier in strings if not is_identifier], dtype=pl.String)
    redacted_identifiers = dict(zip(identifiers, redact_urls(identifiers, kinds), strict=True))
    redacted_prose = dict(zip(prose, redact_and_count(prose, kinds)["text"], strict=True))
    for row, own_scalars in groupby(scalars, lambda scalar: scalar.row):
        pieces, position = [], 0
        for scalar in own_scalars:
            if (kind := kind_of_field(scalar.role, scalar.value)) and kind in kinds:
                value = placeholder(kind)
            elif scalar.is_number:
                continue
            else:
                value = (redacted_identifiers if _is_identifier(scalar) else redacted_prose)[scalar.value]
            if value != scalar.value:
                pieces += [texts[row][position : scalar.start], json.dumps(value, ensure_ascii=False)]
                position = scalar.end
        texts[row] = "".join(pieces) + texts[row][position:]
    return texts


def _is_identifier(scalar: _Scalar) -> bool:
    """An id is read as warily as a URL is, so its digits stay."""
    return _URL_OR_PATH.fullmatch(scalar.value) is not None or (scalar.role == "other" and " " not in scalar.value)


def _scalars(row: int, text: str) -> Iterator[_Scalar]:
    """Reads tokens and not a tree, so that no depth is too great and no number is rounded."""
    outer_roles: list[Role | None] = []
    role: Role | None = None
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            outer_roles.append(role)
        elif token[0] in ("]", "}"):
            role = outer_roles.pop() if outer_roles else None
        elif not token["string"]:
            yield _Scalar(row, *token.span(), role, token[0].removesuffix(".0"), is_number=True)
        elif token["colon"]:
            key = _decoded(token["string"])
            inherited = outer_roles[-1] if outer_roles and _SUBKEYS.fullmatch(key) else None
            role = inherited or (None if role_of(key) == "key" else role_of(key))
            yield _Scalar(row, *token.span("string"), None, key, is_number=False)
        else:
            yield _Scalar(row, *token.span(), role, _decoded(token[0]), is_number=False)


def _decoded(string: str) -> str:
    if "\\" not in string:
        return string[1:-1]
    return json.loads(string, strict=False).encode(errors="replace").decode()  # A lone surrogate has no UTF-8.
