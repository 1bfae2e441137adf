import json

import polars as pl

from datapipe_assets.stages.scrub import redact_json, redact_urls


def test_urls_lose_their_details():
    urls = pl.Series("url", ["https://a.example/?to=ann%40tidemail.net&api_key=abcd1234efgh", None])
    assert redact_urls(urls).to_list() == ["https://a.example/?to=[EMAIL]&api_key=[SECRET]", None]


def test_json_values_count_with_their_keys():
    objects = pl.Series([json.dumps({"a": {"phone": [5552671], "views": 5552671, "by": "ann@tidemail.net"}}), None])
    first, second = redact_json(objects)
    assert (json.loads(first), second) == ({"a": {"phone": ["[PHONE]"], "views": 5552671, "by": "[EMAIL]"}}, None)
