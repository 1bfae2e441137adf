"""Redacts what a document carries beside its text: its URL and its metadata."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from datapipe_assets.stages.scrub.pii.names import kind_of_field
from datapipe_assets.stages.scrub.pii.redaction import redact

_PARAMETER = re.compile(r"([?&#;])([^?&#;=]+)=([^&#]+)")
_JSON_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?|-?[0-9][0-9.eE+\-]*+|[\[\]{}]')


class _Scalar(NamedTuple):
    start: int
    end: int
    key: str
    value: str


def redact_urls(urls: pl.Series) -> pl.Series:
    def replace(parameter: re.Match[str]) -> str:
        kind = kind_of_field(parameter[2], unquote(parameter[3]))
        return f"{parameter[1]}{parameter[2]}=[{kind.upper()}]" if kind else parameter[0]

    named = [url and _PARAMETER.sub(replace, url) for url in urls]
    return redact(pl.Series(urls.name, named, pl.String))


def redact_json(objects: pl.Series) -> pl.Series:
    """JSON texts with the details in their strings and numbers replaced. All else stays byte for byte."""
    texts = objects.to_list()
    found = [(row, scalar) for row, text in enumerate(texts) for scalar in _scalars(text or "")]
    values = redact_urls(pl.Series([scalar.value for _, scalar in found], dtype=pl.String))
    for (row, scalar), value in reversed(list(zip(found, values, strict=True))):
        if kind := kind_of_field(scalar.key, scalar.value):
            value = f"[{kind.upper()}]"
        if value != scalar.value:
            texts[row] = texts[row][: scalar.start] + json.dumps(value, ensure_ascii=False) + texts[row][scalar.end :]
    return pl.Series(objects.name, texts, pl.String)


def _scalars(text: str) -> Iterator[_Scalar]:
    keys = [""]
    for token in _JSON_TOKEN.finditer(text):
        if token[0] in "[{":
            keys.append(keys[-1])
        elif token[0] in "]}":
            keys.pop()
        elif token["colon"]:
            keys[-1] = json.loads(token["string"])
        else:
            value = json.loads(token[0]).encode(errors="replace").decode() if token["string"] else token[0]
            yield _Scalar(token.start(), token.end(), keys[-1], value)
