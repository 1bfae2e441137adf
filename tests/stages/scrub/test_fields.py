import json
from urllib.parse import quote, urlsplit

import polars as pl
import pytest

from benchmarks.made_up_pii import chinese_sentences
from datapipe_assets.stages.scrub import redact, redact_json, redact_urls
from datapipe_assets.stages.scrub.pii.suspects import suspect_objects, suspect_urls

SITE = "https://a.example"
TOKEN = "q3Zx8Lk2Vb7Nm1Pw9Rt4"
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0." + TOKEN
# What follows the host, with `{}` for the detail.
DETAILS = [
    ("/unsubscribe/{}/now", "ann.holt@tidemail.net", "EMAIL"),
    ("/?to={}&page=2", "ann%2Bnews%40tidemail.net", "EMAIL"),
    ("/?next=%2Fa%3Fto%3D{}%26b%3D1", "ann%2540tidemail.net", "EMAIL"),
    ("/#{}", "%61%6E%6E%40%74%69%64%65%2E%6E%65%74", "EMAIL"),
    ("/who/{}/", "312-746-2958", "PHONE"),
    ("/who/{}.html", "312-746-2958", "PHONE"),
    ("/?q={}", "%28312%29%20746-2958", "PHONE"),
    ("/?q={}", "%2B442079460958", "PHONE"),
    ("/?q={}", "312+746+2958", "PHONE"),
    ("/?phoneNumber={}&id=7", "7462958", "PHONE"),
    ("/?user%5Bmobile%5D={}", "13827405916", "PHONE"),
    ("/call/{}", "3127462958", "PHONE"),
    (f"/{quote('电话')}{{}}", "13827405916", "PHONE"),
    ("/?ssn={}", "536221847", "SSN"),
    ("/p/{}", "11010519491231002X", "ID"),
    ("/?ip={}", "93.184.216.34", "IP"),
    ("/f?X-Amz-Date=20240101T000000Z&X-Amz-Signature={}", "5d41402abc4b2a76b9719d911017c592" * 2, "SECRET"),
    ("/f?X-Goog-Credential={}&b=1", "AK1A7Q2%2F20240101%2Fauto", "SECRET"),
    ("/f?sv=2022-11-02&sig={}", f"%2F{TOKEN}%2Bab%3D", "SECRET"),
    ("/cart;jsessionid={}?page=2", "1A530637289A03B07199A44E8D531427", "SECRET"),
    ("/?PHPSESSID={}", "el4ukv0kqbvoirg7nkp4dncpk3", "SECRET"),
    ("/(S({}))/a.aspx", "lit3py55t21z5v55vlm25s55", "SECRET"),
    ("/#access_token={}&type=bearer", TOKEN, "SECRET"),
    ("/?next=%2Fa%3Fapi_key%3D{}%26b%3D1", TOKEN, "SECRET"),
    ("/f?X-Amz-Signature={}", "abc123def456", "SECRET"),
    ("/?sessionid={}", "1234567890", "SECRET"),
    ("/?password={}", "letmein", "SECRET"),
    ("/reset-password/{}", TOKEN, "SECRET"),
    ("/view/{}", JWT, "SECRET"),
]
CLEAN = [
    "/2023/10/25/top-100-200-3000-phone-reviews-13827405916.html",
    "/status/1717171717171717171?id=4155552671&page=20231025&sid=1234567&key=title&code=US",
    "/mobile/2023102512/watch?v=dQw4w9WgXcQ&session=2019&token=word",
    "/item/123e4567-e89b-12d3-a456-426614174000/5d41402abc4b2a76b9719d911017c592",
    "/@ann.holt/logo@2x.png?from=pkg@4.2.1",
    "/login/how-to-reset-your-iPhone15-in-2024",
    "/dl/10.2.14.1/10.1016/j.cell.2019.05.031?q=top+10+2023+1234567",
    f"/wiki/{quote('唐宁街10号')}",
]


@pytest.mark.parametrize(("frame", "value", "kind"), DETAILS)
def test_a_url_loses_its_detail_by_itself_in_a_text_and_in_json(frame, value, kind):
    url, expected = (SITE + frame.format(each) for each in (value, f"[{kind}]"))
    assert redact_urls(pl.Series([url, None, expected])).to_list() == [expected, None, expected]
    assert redact(pl.Series([f"See {url} today."])).item() == f"See {expected} today."
    assert json.loads(redact_json(pl.Series([json.dumps({"a": url})])).item()) == {"a": expected}


@pytest.mark.parametrize("url", [*(SITE + path for path in CLEAN), "http://93.184.216.34/a", "ssh://git@a.example/b"])
def test_ordinary_urls_stay(url):
    assert redact_urls(pl.Series([url])).item() == url


@pytest.mark.parametrize("user", ["ann:s3cr3t", "ann%40tidemail.net:p@ss!", TOKEN, "ann"])
def test_a_url_loses_its_user_and_password_and_still_parses(user):
    url = f"https://{user}@tides.net:8080/a"
    assert urlsplit(redact_urls(pl.Series([url])).item()).netloc == "tides.net:8080"
    assert not any(part in redact(pl.Series([f"See {url}"])).item() for part in user.split(":"))


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"a": [{"phone": 7462958, "views": 7462958}]}, {"a": [{"phone": "[PHONE]", "views": 7462958}]}),
        ({"Phones": {"home": ["746 2958"], "id": 7462958}}, {"Phones": {"home": ["[PHONE]"], "id": 7462958}}),
        ({"apiKey": "abcd1234", "password": 1234}, {"apiKey": "[SECRET]", "password": "[SECRET]"}),
        ({"手机号": 13827405916}, {"手机号": "[PHONE]"}),
        ({"billing_address": "7 rue des lilas"}, {"billing_address": "[ADDRESS]"}),
        ({"by": 'Say "hi"\nann@tidemail.net'}, {"by": 'Say "hi"\n[EMAIL]'}),
        ({"ann@tidemail.net": None}, {"[EMAIL]": None}),
        ({"note": "Phone:\n746 2958"}, {"note": "Phone:\n[PHONE]"}),
        ({"raw": '{"tel": 7462958}'}, {"raw": '{"tel": [PHONE]}'}),
        ({"a": "4532015112830366"}, {"a": "[CARD]"}),
    ],
)
def test_json_values_count_with_their_keys(given, expected, ensure_ascii):
    first, second = redact_json(pl.Series([json.dumps(given, ensure_ascii=ensure_ascii), None]))
    assert (json.loads(first), second) == (expected, None)


def test_the_rest_of_an_object_stays_byte_for_byte():
    rest = '{ "n":1.10, "id": "13827405916", "tokens": 12345678, "key": "%s", "s": "\\ud800", "deep": %s, "by": '
    rest %= (TOKEN, "[" * 2000 + "]" * 2000)
    assert redact_json(pl.Series([rest + '"ann@tidemail.net"}'])).item() == rest + '"[EMAIL]"}'


def test_a_sentence_in_json_is_redacted_as_a_text_is():
    texts = pl.Series([text.partition("\n")[0] for text, _ in chinese_sentences(300)])
    objects = redact_json(pl.Series([json.dumps({"a": text}) for text in texts]))
    assert [json.loads(text)["a"] for text in objects] == redact(texts).to_list()


def test_everyday_values_never_reach_python():
    url = f"{SITE}/2023/10/25/a-slug-1234567?id=1717171717171717171"
    metadata = {
        "url": url,
        "date": "2023-10-05 14:30:00",
        "at": 1698215400,
        "score": 0.123456789,
        "title": "好的 title",
    }
    metadata |= {"id": "<urn:uuid:123e4567-e89b-12d3-a456-426614174000>", "dump": "CC-MAIN-2024-10", "tokens": 512}
    assert not suspect_urls(pl.Series([url, SITE + CLEAN[-1]])).any()
    assert not suspect_objects(pl.Series([json.dumps(metadata)])).any()


@pytest.mark.parametrize("function", [redact, redact_urls, redact_json])
@pytest.mark.parametrize("values", [[], [None], ["", None]])
def test_empty_columns_keep_their_name_and_nulls(function, values):
    result = function(pl.Series("a", values))
    assert (result.name, result.dtype, result.to_list()) == ("a", pl.String, values)
