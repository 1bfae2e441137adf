"""Details that only a URL's form gives away: in its user and password, its parameters, and links that grant access."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before, placeholder
from datapipe_assets.stages.scrub.pii.emails import SHARED_LOGINS
from datapipe_assets.stages.scrub.pii.names import Role, is_stand_in, kind_of_field, role_of
from datapipe_assets.stages.scrub.pii.passage import Passage
from datapipe_assets.stages.scrub.pii.secrets import is_random

_URL_CHARACTER = r"[A-Za-z0-9\-._~:/?#@!$&*+;=%,]"
_ESCAPE = r"(?:%[0-9A-Fa-f]{2}|[0-9]\+[0-9])"
ESCAPE_HINT = r"%[0-9A-Fa-f]{2}|\+[0-9]"
ENCODED_TEXT = rf"(?s).*{_ESCAPE}.*"
ENCODED_URL = rf"(?:://|www\.|mailto:|tel:|sms:|\?[a-z_]+=){_URL_CHARACTER}*{_ESCAPE}{_URL_CHARACTER}*"
"""These are decoded and searched again."""
_ESCAPED_CHARACTER = re.compile(
    r"%(?:[0-7][\dA-F]|[CD][\dA-F]%[89AB][\dA-F]|E[\dA-F](?:%[89AB][\dA-F]){2})|(?<=\d)\+(?=\d)", re.I | re.A
)
_VALUE = re.compile(r"(?:[\w\-.~:/@!$*+=%,]|(?<==)\((?=\d{3}\))|(?<=\d)\)(?=[\d%+\-])){1,4000}(?<![.,!:])", re.A)
_VALUE_IN_URL_ALONE = re.compile(r"[^&#;?\n]{1,4000}")
_ACCESS_WORDS = (
    "reset|token|verif|confirm|activat|unsubscribe|opt-?out|invit|magic|session|auth/|login|signin|webhook|secret|key/"
)
_GRANTING_PATH = rf"(?:{_ACCESS_WORDS})[a-z_\-]{{0,20}}/?(?:[A-Za-z0-9]{{1,20}}/)?"
_PATH_TOKEN = re.compile(
    rf"(?:[/_\-]{_GRANTING_PATH}(?<=/)|/bot(?=\d+:)|/\([SFA]\()([A-Za-z0-9_\-.:=]{{16,2000}}+)(?<!\.html)(?<!\.htm)"
)
PATH_TOKEN = rf"(?:[/_\-]{_GRANTING_PATH}|/bot[0-9]|/\([SFA]\()[A-Za-z0-9_\-.:=]{{15}}"
USER = r"://[^\s/?#@\"'<>]+@"


class Decoded(NamedTuple):
    text: str
    positions: list[int]
    """Where each character, and the end, stood before decoding."""


def decode(text: str, start: int, end: int) -> Decoded:
    pieces: list[str] = []
    positions: list[int] = []
    for escape in _ESCAPED_CHARACTER.finditer(text, start, end):
        pieces += [text[start : escape.start()], unquote_plus(escape[0])[0]]
        positions += range(start, escape.start() + 1)
        start = escape.end()
    return Decoded("".join(pieces) + text[start:end], [*positions, *range(start, end + 1), end])


def _confirm_user(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text, start = passage.text, start + len("://")
    # A password may hold an unescaped `@`.
    if rest := re.match(r"[^\s/?#\"'<>]*@", text[end : end + 128]):
        end += rest.end()
    user, _, password = text[start : end - 1].partition(":")
    is_example = len(password) < 3 or is_stand_in(password)
    if password and password != placeholder("secret") and (passage.source == "url" or not is_example):
        yield Span(end - 1 - len(password), end - 1, "secret")
    if not re.fullmatch(r"[\w.+%@\-]+", user) or user.lower() in SHARED_LOGINS or is_stand_in(user):
        return
    is_token = len(user) >= 16 and is_random(user)
    if is_token or passage.setting_at(start) != "code":
        yield Span(start, start + len(user), "email" if "@" in user or "%40" in user else "secret")


def _confirm_parameter(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    role = role_of(unquote_plus(text[start + 1 : end - 1]))
    value = role and (_VALUE_IN_URL_ALONE if passage.source == "url" else _VALUE).match(text, end)
    if not value or not (kind := kind_of_field(role, _unquoted(value[0], role))):
        return
    if kind == "secret" and passage.source != "url" and is_stand_in(value[0]):
        return
    # In code, `a&token==b` is no URL.
    if passage.is_in_url(start + 1) or passage.setting_at(start) != "code" or passage.is_in_string_or_comment(start):
        yield Span(end, value.end(), kind)


def _unquoted(value: str, role: Role | None) -> str:
    """In a signature, `+` is a digit of base64 and not a space."""
    return unquote(value) if role == "token" else unquote_plus(value).strip()


def _confirm_path(passage: Passage, start: int, end: int) -> Iterator[Span]:
    match = _PATH_TOKEN.match(passage.text, start)
    if not match or not passage.is_in_url(start + 1):
        return
    token = match[1].rstrip(".:")
    is_slug = len(re.findall(r"(?<![^_.\-])(?:[A-Z]?[a-z]{3,})+(?![^_.\-])", token)) >= 2
    if is_random(token) and not is_slug and not before(passage.text, match.start(1), 8).endswith("commit/"):
        yield Span(match.start(1), match.start(1) + len(token), "secret")


DETECTORS = [
    Detector(USER, _confirm_user),
    Detector(r"[?&#;][A-Za-z0-9_一-鿿.%\[\]\-]{2,40}=", _confirm_parameter),
    Detector(PATH_TOKEN, _confirm_path),
]
