"""E-mail addresses: plain, percent-encoded as in URLs, or spelled out as `name [at] host [dot] org`."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before
from datapipe_assets.stages.scrub.pii.passage import Passage

SHARED_LOGINS = frozenset(
    [
        "git",
        "hg",
        "svn",
        "root",
        "admin",
        "user",
        "username",
        "login",
        "me",
        "ubuntu",
        "ec2-user",
        "core",
        "pi",
        "deploy",
        "app",
        "ftp",
        "anonymous",
        "guest",
        "postgres",
        "localhost",
        "scott",
        "oauth2",
        "x-access-token",
        "gitlab-ci-token",
    ]
)
"""Names on a server that belong to nobody."""

# Not `\w`, which would take in the Chinese sentence around an address.
_LETTER = "A-Za-z0-9À-ÖØ-öø-ɏΆ-ώЀ-џ"
_SPELLED_DOT = r" ?[\[({] ?(?i:dot) ?[\])}] ?"
# It stops at an escape, such as `\n` in a string or `%3D` in a URL.
_NAME_REVERSED = re.compile(
    rf"(?:B2%|(?![nrt]\\|[0-9A-Fa-f][0-7]%)[{_LETTER}_+.\-]|'(?=[A-Za-z]{{2}}|[OoDd]\b)| ?[\])}}](?i:tod)[\[({{] ?)*"
    rf"(?![nrt]\\|[0-9A-Fa-f][0-7]%)[{_LETTER}_]"
)
_HOST = re.compile(
    rf"(?:[{_LETTER}][{_LETTER}_\-]{{0,62}}(?:\.|{_SPELLED_DOT})){{1,6}}"
    r"(?![A-Z][a-z]+(?<!Com|Org|Net|Edu|Gov))(?:[a-z]{2,24}|[A-Z]{2,24}|Com|Org|Net|Edu|Gov)(?![a-z(]|_[A-Za-z0-9])"
    rf"|[{_LETTER}\-]{{2,62}}\.(?:com|org|net|edu|gov|cn)"
)
_FILE_OR_VERSION = re.compile(
    r".*\.(?:png|jpe?g|gif|svg|webp|avif|m?js|ts|css|html|json|service|socket|timer|tgz|gz|zip|py|pdf)|v?\d+\.[\dx].*"
)
_MAIL_HOST = re.compile(r".*\.(?:com|org|net|edu|gov|mil|cn|(?:com|org|net|edu|gov|ac|co|ne)\.[a-z]{2})")
_LIKELY_HOST = re.compile(
    r".*\.(?:[a-z]{2}|info|biz|name|int|dev|app|xyz|tech|online|site|email|cloud|pro|club|top|vip|team|space|systems)"
)
_OBJECT = re.compile(r"(?:self|cls|this|np|numpy|jnp|torch|tf|sp|sps|scipy|linalg)\.")
_OPERATOR_BEFORE = re.compile(r"(?: [-+*/@]|[^<\s] ?=|\breturn|[\w)\]]\((?:[\w.]+,)*|[(\[]{2}|= ?[(\[]) ?[-(]*\Z")
_MAIL_WORD = re.compile(r"(?i)mail|author|maintainer|contact|from|sender|recipient|\bto\b|user")
_EXAMPLE_HOST = re.compile(
    r"(?:.*\.)?(?:example|foo|bar|domain|host|(?:your|my|some)-?(?:domain|host|server|company|site|organization))"
    r"(?:\.[a-z]{2,3}){0,2}|.*\.(?:test|invalid|localhost|localdomain)"
)
_STAND_IN_NAME = re.compile(
    r"(?:(?:your|my|some|first)[._\-]?)?(?:user(?:name)?|(?:last)?name|e?mail|address|one|body|you|me|foo|bar|test|example"
    r"|admin|info|support|no-?reply|[a-z]+master|root|sender|recipient|someone|x+)\d?(?:\+\w+)?"
)


def _confirm(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    # On one side only, a space makes `@` the start of a handle or a decorator.
    is_spaced = text[start - 1] == " " and text[end] == " "
    host = _HOST.match(text, end + is_spaced)
    name = host and _NAME_REVERSED.match(before(text, start - is_spaced, 128)[::-1])
    if not host or not name or not (length := len(name[0].partition("..")[0])):
        return
    span = Span(start - is_spaced - length, host.end(), "email")
    # `Sale @ Shop.com` is no address.
    if (
        is_spaced
        and text[start] == "@"
        and not (host[0].islower() and re.search(r"\.(?:com|org|net|edu|gov|cn|uk|de)\Z", host[0]))
    ):
        return
    written_name, host_name = name[0][:length][::-1].lower(), re.sub(_SPELLED_DOT, ".", host[0]).lower()
    if _FILE_OR_VERSION.fullmatch(host_name) or _is_login(text, span, written_name, host_name):
        return
    is_code = passage.setting_at(start) in ("code", "formula") and not passage.is_in_url(start)
    if text[start] == "@" and _is_product(passage, span, written_name, host_name, is_code):
        return
    if not _is_example(written_name, host_name, is_code or passage.source not in ("web", "synthetic", "url")):
        yield span


def _is_login(text: str, span: Span, name: str, host: str) -> bool:
    """An account on a server, as in a Git remote. The user and password of a URL are judged with the URL."""
    context = before(text, span.start, 128)
    if name in ("git", "hg") or re.search(r"://[^\s/?#\"'<>]*\Z", context):
        return True
    is_remote = re.match(r":[\w/~]", text[span.end : span.end + 2]) or re.search(r"\b(?:ssh|sftp)\b.*\Z", context)
    return bool(is_remote and (name in SHARED_LOGINS or _EXAMPLE_HOST.fullmatch(host)))


def _is_product(passage: Passage, span: Span, name: str, host: str, is_code: bool) -> bool:
    """Whether it is a product of matrices, such as `A@x.real`."""
    is_bare_code = is_code and not passage.is_in_string_or_comment(span.start)
    line = passage.line_before(span.start)[-80:]
    is_operand = is_bare_code and bool(_OPERATOR_BEFORE.search(line)) and not _MAIL_WORD.search(line)
    if _MAIL_HOST.fullmatch(host):
        return is_bare_code and (host.startswith(("self.", "cls.", "this.")) or (is_operand and len(name) <= 2))
    is_short_name, is_short_host = len(name) <= 2, len(host.partition(".")[0]) <= 2
    if _OBJECT.match(host) or is_operand or (is_short_name and is_short_host) or (is_code and len(name) == 1):
        return True
    return not _LIKELY_HOST.fullmatch(host) and (is_code or is_short_name or is_short_host)


def _is_example(name: str, host: str, is_reference: bool) -> bool:
    """On a web page a person's name goes even at such a domain, as writers hide a real host behind one."""
    return bool(_EXAMPLE_HOST.fullmatch(host) and (is_reference or _STAND_IN_NAME.fullmatch(name)))


SPELLED_AT = r"\[(?:at|AT)\]|\((?:at|AT)\)|\{at\}"
DETECTORS = [Detector(f"@|%40|{SPELLED_AT}", _confirm)]
