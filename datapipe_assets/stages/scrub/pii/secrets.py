"""Private keys, tokens in their issuers' formats, and random-looking values given to a name such as `api_key`."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span

_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# The end line is optional: a page may be cut off, and a rule may have removed it.
_KEY = re.compile(
    _KEY_HEADER + r"(?:(?:\s|\\[nr]|[\"',>#])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}"
    r"|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]{1,15}+(?=(?:\s|\\[nr]|[\"']){0,8}(?:-----END|=[A-Za-z0-9+/]{4}))))++"
    r"(?:(?:\s|\\[nr]|[\"',>#]){0,40}-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
# For each issuer, the token's fixed beginning and its random part.
_TOKENS = {
    r"AKIA|ASIA": r"[A-Z0-9]{16}",
    r"LTAI|AKID": r"[A-Za-z0-9]{12,40}",
    r"gh[pousr]_|github_pat_|npm_|hf_|gsk_|dop_v1_|shpat_|whsec_|[sr]k_(?:live|test)_": r"[A-Za-z0-9_]{16,255}",
    r"sk-|glpat-|xox[abeprs]-|xapp-|AIza|GOCSPX-|pypi-AgE": r"[A-Za-z0-9_\-]{20,255}",
    r"ya29\.|SG\.": r"[A-Za-z0-9_\-.]{40,2000}",
    r"eyJ": r"[A-Za-z0-9_\-]{8,2000}\.[A-Za-z0-9_\-]{8,8000}\.[A-Za-z0-9_\-]{8,2000}",
    r"hooks\.slack\.com/services/": r"[A-Za-z0-9/]{20,80}",
}
_TOKEN = re.compile("(?<![A-Za-z0-9])(?:" + "|".join(f"(?:{start})({rest})" for start, rest in _TOKENS.items()) + ")")
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@\[]{0,64}:(?!pass(?:word)?@)([^\s/@\[\]<>{}$]{3,128})@")
_ASSIGNED_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|app|account|client|license|subscription)[ _\-]?key|[?&]key|secret|token"
    r"|(?P<password>passw(?:or)?d|pwd|密码|密碼|口令)|密钥|密鑰|令牌|Bearer|Authorization: Basic)[\"']?"
    r"(?: {0,3}(?:[:：=]|=>|:=|is|是|为|為)[:：]? {0,3}|(?<=Bearer) |(?<=Basic) )[\"'`]?\Z",
    re.I,
)
_VALUE = re.compile(r"[A-Za-z0-9_\-+/.~!@#%^*]{5,2000}[A-Za-z0-9_+/!#*]={0,2}(?![A-Za-z0-9_(\[])")
_CODE_OR_EXAMPLE = re.compile(r"(?i)your|xxxx|\*\*\*|placeholder|^[a-z_]+(?:[._\-/][a-z_]+[0-9]{0,3})+\Z")
_NAMES = "[Kk]ey|KEY|[Ss]ecret|SECRET|[Tt]oken|TOKEN|[Pp]assw(?:or)?d|PASSW(?:OR)?D|[Pp]wd|PWD|密[码碼钥鑰]|口令|令牌"


def _is_random(value: str) -> bool:
    """Words and identifiers seldom switch between digits, capitals and small letters."""
    switches = len(re.findall(r"[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]", value))
    return not _CODE_OR_EXAMPLE.search(value) and switches >= 3 and (switches >= 6 or bool(re.search("[0-9]", value)))


def _confirm_marked(text: str, start: int, end: int) -> Iterator[Span]:
    if match := _KEY.match(text, start):
        yield Span(start, match.end(), "secret")
    elif match := _PASSWORD_IN_URL.match(text, start):
        yield Span(match.start(1), match.end(1), "secret")
    elif match := _TOKEN.match(text, start):
        rest = match[match.lastindex or 0]
        is_words = re.fullmatch(r"[A-Za-z]?[a-z]*(?:[_\-][A-Za-z]?[a-z0-9]{0,14}+)+|[xX_\-]+", rest)
        if not is_words or (match[0].startswith("xox") and re.search("[0-9]{8}", rest)):
            yield Span(start, match.end(), "secret")


def _confirm_assigned(text: str, start: int, end: int) -> Iterator[Span]:
    name = _ASSIGNED_NAME.search(text, max(0, start - 16), end)
    if name and (match := _VALUE.match(text, end)):
        value = match[0]
        is_password = name["password"] and re.search("[0-9]", value) and not _CODE_OR_EXAMPLE.search(value)
        if is_password or (len(value) >= 16 and _is_random(value)):
            yield Span(end, match.end(), "secret")


DETECTORS = [
    Detector("|".join([_KEY_HEADER, r"://[^\s/:@]{0,64}:", *_TOKENS]), _confirm_marked),
    Detector(
        rf"(?:(?:{_NAMES})[\"']? {{0,3}}(?:=>|:=|[:：=]|is |是|为|為)[:：]? {{0,3}}|Bearer |: Basic )[\"'`]?",
        _confirm_assigned,
    ),
]
