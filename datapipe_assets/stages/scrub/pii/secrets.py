"""Tokens in their issuers' formats, and random-looking values given to a name such as `api_key`."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span
from datapipe_assets.stages.scrub.pii.passage import Passage

# For each issuer, the token's fixed beginning and its random part.
_TOKENS = {
    r"AKIA|ASIA": r"[A-Z0-9]{16}",
    r"LTAI|AKID": r"[A-Za-z0-9]{12,40}",
    r"gh[pousr]_|github_pat_|npm_|hf_|gsk_|dop_v1_|shpat_|whsec_|[sr]k_(?:live|test)_": r"[A-Za-z0-9_]{16,255}",
    r"sk-|glpat-|xox[abeprs]-|xapp-|AIza|GOCSPX-|pypi-AgE": r"[A-Za-z0-9_\-]{20,255}",
    r"ya29\.|SG\.": r"[A-Za-z0-9_\-.]{40,2000}",
    r"eyJ": r"[A-Za-z0-9_\-]{8,2000}+\.[A-Za-z0-9_\-]{8,8000}+\.[A-Za-z0-9_\-]{8,2000}",
    r"hooks\.slack\.com/services/": r"[A-Za-z0-9/]{20,80}",
}
_TOKEN = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:" + "|".join(f"(?:{start})({rest})" for start, rest in _TOKENS.items()) + ")"
)
_WORDS = re.compile(r"[A-Za-z]?[a-z]*(?:[_\-][A-Za-z]?[a-z0-9]{0,14}+)+|[xX_\-]+")
_ASSIGNED_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|app|account|client|license|subscription)[ _\-]?key|secret|token"
    r"|(?P<password>passw(?:or)?d|pwd|密码|密碼|口令)|密钥|密鑰|令牌|Bearer|Authorization: Basic)[\"']?"
    r"(?: {0,3}(?:[:：=]|=>|:=|is|是|为|為)[:：]? {0,3}|(?<=Bearer) |(?<=Basic) )[\"'`]?\Z",
    re.I,
)
_VALUE = re.compile(
    r"(?:[A-Za-z0-9_\-+/.~!@#%^*$]|&(?![\w.\-]{1,40}[=;])){5,2000}[A-Za-z0-9_+/!#*$]={0,2}(?![A-Za-z0-9_(\[])"
)
_CODE_OR_EXAMPLE = re.compile(
    r"(?i)^\$[a-z_]|your|xxxx|\*\*\*|placeholder|^[a-z_]+(?:[._\-/][a-z_]+[0-9]{0,3})+\Z|^(?:base64|(?:scram-)?sha-?\d+)\Z"
)
_GOES_ON = re.compile(r"[,)\]]|;\n| (?:[-+*%=|]|if|or|and) ")
_NAMED_FOR_A_SECRET = re.compile("(?i)key|token|secret|hash")
_NAMES = "[Kk]ey|KEY|[Ss]ecret|SECRET|[Tt]oken|TOKEN|[Pp]assw(?:or)?d|PASSW(?:OR)?D|[Pp]wd|PWD|密[码碼钥鑰]|口令|令牌"


def is_random(value: str) -> bool:
    """Words and identifiers seldom switch between digits, capitals and small letters."""
    switches = len(re.findall(r"[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]", value))
    return switches >= 3 and (switches >= 6 or bool(re.search("[0-9]", value))) and not _CODE_OR_EXAMPLE.search(value)


def _confirm_issued(passage: Passage, start: int, end: int) -> Iterator[Span]:
    if match := _TOKEN.match(passage.text, start):
        rest = match[match.lastindex or 0]
        if not _WORDS.fullmatch(rest) or (match[0].startswith("xox") and re.search("[0-9]{8}", rest)):
            yield Span(start, match.end(), "secret")


def _confirm_assigned(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    match = _VALUE.match(text, end)
    name = match and _ASSIGNED_NAME.search(text, max(0, start - 16), end)
    if not match or not name:
        return
    value = match[0]
    is_password = name["password"] and re.search("[0-9]", value) and not _CODE_OR_EXAMPLE.search(value)
    if not is_password and not (len(value) >= 16 and is_random(value)):
        return
    is_bare_code = passage.setting_at(end) == "code" and not passage.is_in_string_or_comment(end)
    if not (is_bare_code and _is_variable(text, match, is_password=bool(is_password))):
        yield Span(end, match.end(), "secret")


def _is_variable(text: str, value: re.Match[str], *, is_password: bool) -> bool:
    """Tells `login(password=password2)` from the unquoted value of a setting, as in `password=hunter22`."""
    if not re.fullmatch(r"[A-Za-z_][\w.]*", value[0]) or text[value.start() - 1] in "\"'`":
        return False
    if _GOES_ON.match(text, value.end()):
        return True
    if is_password:
        return text.endswith("= ", 0, value.start()) and re.fullmatch(r"\D*\d|.*[_.].*", value[0]) is not None
    return _NAMED_FOR_A_SECRET.search(value[0]) is not None


ISSUED = rf"(?:{'|'.join(_TOKENS)})[A-Za-z0-9_\-]{{8}}"
ASSIGNED = rf"(?:(?:{_NAMES})[\"']? {{0,3}}(?:=>|:=|[:：=]|is |是|为|為)[:：]? {{0,3}}|Bearer |: Basic )[\"'`]?"
DETECTORS = [Detector(ISSUED, _confirm_issued), Detector(ASSIGNED, _confirm_assigned)]
