"""What the name of a field says of its value: a key in JSON, a parameter in a URL, or the header of a column."""

import re
from functools import lru_cache
from typing import Literal

from datapipe_assets.recipe.safety import PiiKind
from datapipe_assets.stages.scrub.pii.secrets import is_random

Role = PiiKind | Literal["token", "key", "other"]

# Each is how a name ends, in small letters. `_` stands for any break between words, or none.
_ENDINGS: dict[Role, str] = {
    "secret": r"pass_(?:word|wd|phrase|code)|pwd|secret|(?:api|access|secret|private|auth|app|client|license)_key"
    r"|(?:access|auth|refresh|api|id|bearer|security|session)_token|authorization|密[码碼钥鑰]|口令",
    # These may also be a piece of a word, a sitting of a parliament or a function's form.
    "token": r"token|jwt|credential|cookie|auth|otp|(?:j|php|asp)?sess(?:ion)?_(?:id|key)?|access_key_id|sig|signature"
    r"|hmac|令牌",
    # In a URL these mostly grant access. In metadata they mostly name the record.
    "key": r"key|sid|code|ticket|pass|pw|hdn(?:ts|ea)|policy",
    "phone": r"(?:tele|cell|mobile)?phone|tel|fax|mobile|mob|cell|whatsapp|msisdn|contact"
    r"|电话|電話|手机|手機|传真|联系方式",
    "ssn": r"ssn|social_security",
    "id": r"id_card|(?:national|resident|citizen)_id|身[份分][证證]",
    "card": r"(?:credit|debit|bank)?card|cc|pan|[银銀]行卡|卡[号號]",
    "iban": r"iban",
    # An IP address is found by its form. It is named here so as not to pass for a street address.
    "ip": r"ip(?:v[46])?_(?:addr(?:ess)?)?|remote_addr",
    "address": r"address(?:_line)?|street|[地住]址",
    "other": r"id|[ug]uid|isbn|issn|doi|sku|hash|digest|checksum|version|time_(?:stamp)?|date|count|total|amount|size"
    r"|population|revenue|value|[编編单單序][号號]|[额額量数數值]|收入|人口",
}
_SUFFIX = r"s?_(?:number|num|no|[号號]?[码碼]?|[0-9]{1,2})s?"
_NAMED = {
    role: re.compile(rf"(?:(?<![a-z])|(?=[一-鿿]))(?:{ending}){_SUFFIX}\Z".replace("_", " ?"))
    for role, ending in _ENDINGS.items()
}
_DIGITS: dict[Role, range] = {"phone": range(7, 16), "ssn": range(9, 10), "id": range(8, 19), "card": range(12, 20)}
_NUMBER = re.compile(r"[+(]{0,2}\d[\d ()./+\-]{5,30}[\dXx](?: ?(?:x|ext\.?) ?\d{1,6})?")
_DATE_OR_DECIMAL = re.compile(r"(?:19|20)\d\d([-/.])\d\d\1\d\d|\d+\.\d+")
_NO_SECRET = re.compile(r"\[[A-Z]+\]|<.*>|[*x.…]+|true|false|yes|off|null|none|undefined|required|hidden", re.I)
_STAND_IN = re.compile(
    r"[\[<{].*|\$\{?[A-Z_]+\}?|\$|%s?|test|foo|bar|tiger|postgres|guest|(?:(?:your|my|insert)[a-z_\-]*|(?-i:[A-Z_]+_)|api_?)?"
    r"(?:key|token|secret|pass(?:word|wd|phrase)?|pwd?)(?:[_\-]?here)?",
    re.I,
)
_WORDS_AND_YEARS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,14}+(?:(?:19|20)\d\d)?|\d{1,4}+)(?:[_.\-]|\Z))++")


def names_pattern(*roles: Role) -> str:
    """For polars. It matches the end of every name that has one of these roles, and of some others."""
    return f"(?i:(?:{'|'.join(_ENDINGS[role] for role in roles)}){_SUFFIX})".replace("_", r"[ _.\-]?")


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name[-64:]).lower().strip()
    if words.endswith("tokens"):  # a count, or the pieces of a text
        return None
    return next((role for role, pattern in _NAMED.items() if pattern.search(words)), None)


def is_stand_in(secret: str) -> bool:
    """Whether it only shows a reader where a secret would go, as `YOUR_API_KEY` and `${TOKEN}` do."""
    return len(secret) < 64 and bool(_STAND_IN.fullmatch(secret) or _NO_SECRET.fullmatch(secret))


def kind_of_field(role: Role | None, value: str) -> PiiKind | None:
    """The kind of detail that the whole value is, if its name says so and it could be one."""
    if role in ("secret", "token", "key"):
        return "secret" if _is_secret(role, value) and not _NO_SECRET.fullmatch(value) else None
    if role == "phone" or role == "ssn" or role == "id" or role == "card":
        is_number = _NUMBER.fullmatch(value) and not _DATE_OR_DECIMAL.fullmatch(value)
        return role if is_number and sum(map(str.isdigit, value.partition("x")[0])) in _DIGITS[role] else None
    if role == "iban":
        return role if re.fullmatch(r"[A-Za-z]{2}\d\d[A-Za-z\d ]{11,40}", value) else None
    if role == "address":
        has_words = re.search(r"[^\W\d]{2} | [^\W\d]{2}|[一-鿿]", value[:200])
        return role if has_words and len(value) <= 200 and re.search(r"\d", value) and "@" not in value else None
    return None


def _is_secret(role: Role, value: str) -> bool:
    if role == "secret":
        return len(value) >= 3
    if role == "token":
        return re.fullmatch(r"[\w\-.~+/=%:!*]{8,}", value, re.A) is not None and not _WORDS_AND_YEARS.fullmatch(value)
    return len(value) >= 16 and is_random(value)
