"""Public IP addresses. Private, reserved and documentation ranges stay, as do versions and section numbers."""

import re
from collections.abc import Iterator
from ipaddress import ip_address

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before

_V4 = re.compile(r"(?<![A-Za-z0-9_])(?<![A-Za-z0-9]\.)(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![A-Za-z0-9_]|\.[A-Za-z0-9])")
_V6 = re.compile(r"(?<![A-Za-z0-9])[23][0-9a-f]{3}(?::{1,2}[0-9a-f]{1,4}){2,7}(?![A-Za-z0-9]|:[0-9a-f])", re.I)
_NETWORK = re.compile(
    r"(?<!\[)\b(?:ip(?:v4)?s?|dns|ping|ssh|host|nameserver|inet|gateway|proxy|address|addr)\b|_ip\b|://\Z|@\Z"
    r"|\bserver(?: at| is|: ?\Z)|服务器|伺服器|地址|主机|网关",
    re.I | re.A,
)
_VERSION = re.compile(
    r"(?:(?:\b(?:v|ver|build|release[ds]?|firmware|rev|update[ds]?|upgraded?|section|clause|chapter|table|figure|ec|oid"
    r"|driver|patch|sdk)|versions?|版本号?|固件|升级|更新|§|第)(?:\W{0,4}(?:is|to|为|是|到|至))?\W{0,4}|[=<>~]=|[a-z][-/])\Z",
    re.I | re.A,
)


def _is_public(address: str) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    return parsed.is_global and not parsed.is_multicast


def _confirm_v4(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _V4.finditer(text, start, end + 2):
        if not _is_public(match[0]):
            continue
        context = before(text, match.start(), 40)
        parts = [int(part) for part in match[0].split(".")]
        like_version = max(parts) < 32 or (parts[0] < 32 and (0 in parts or max(parts[:3]) < 16))
        if _VERSION.search(context[-20:]) and not (context[-1] in "/-" and _NETWORK.search(context)):
            continue
        if not like_version or _NETWORK.search(context):
            yield Span(match.start(), match.end(), "ip")


def _confirm_v6(text: str, start: int, end: int) -> Iterator[Span]:
    if (match := _V6.match(text, start)) and _is_public(match[0]):
        yield Span(start, match.end(), "ip")


DETECTORS = [
    Detector(r"[0-9]+(?:\.[0-9]+){3,}", _confirm_v4),
    Detector(r"[23][0-9a-fA-F]{3}(?::{1,2}[0-9a-fA-F]{1,4}){2,7}", _confirm_v6),
]
