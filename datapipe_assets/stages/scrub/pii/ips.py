"""Public IP addresses. Private, reserved and documentation ranges stay, as do resolvers, versions and sections."""

import re
from collections.abc import Iterator
from ipaddress import ip_address

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before
from datapipe_assets.stages.scrub.pii.passage import Passage

# A word may touch an address, as in `from93.184.216.34`. One letter, as in `v1.2.3.4`, may not.
_V4 = re.compile(
    r"(?:(?<![A-Za-z0-9_])|(?<=[A-Za-z]{2}))(?<![A-Za-z0-9]\.)(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
    r"(?![0-9_]|[A-Za-z](?![A-Za-z])|[A-Za-z]{2,4}[0-9]|\.[A-Za-z0-9])"
)
_V6 = re.compile(
    r"(?<![A-Fa-f0-9])(?<![0-9a-f]{4}:)(?<![0-9]:)[23][0-9a-f]{3}(?::{1,2}[0-9a-f]{1,4}){2,7}(?![A-Fa-f0-9]|:[0-9a-f])",
    re.I,
)
# Public resolvers, and what manuals have long used for examples.
_WELL_KNOWN = re.compile(
    r"8\.8\.8\.8|8\.8\.4\.4|1\.[01]\.[01]\.[1-3]|9\.9\.9\.(?:9|1[01])|149\.112\.112\.\d+|208\.67\.22[02]\.\d+|4\.2\.2\.[1-6]"
    r"|94\.140\.1[45]\.1[45]\d?|185\.228\.16[89]\.\d+|76\.76\.\d+\.[0-5]|77\.88\.8\.\d+|64\.6\.6[45]\.6|8\.26\.56\.26"
    r"|114\.114\.11[45]\.11\d|223\.5\.5\.5|223\.6\.6\.6|119\.29\.29\.29|180\.76\.76\.76|168\.95\.1\.1|1\.2\.4\.8"
    r"|1\.2\.3\.\d|4\.3\.2\.1|5\.6\.7\.8|12\.34\.56\.78|11\.22\.33\.44|123\.45\.67\.89?|(\d+)\.\1\.\1\.\1"
    r"|2001:4860:4860::.*|2606:4700:4700::.*|2620:fe::.*|2620:119:[35]{2}::.*|2400:3200::.*",
    re.I,
)
_NETWORK = re.compile(
    r"(?<!\[)\b(?:ip(?:v4)?s?|dns|ping|ssh|host|nameserver|inet|gateway|proxy|address|addr)\b|_ip\b|://\Z"
    r"|\b(?:root|admin|user|ubuntu)@\Z|\bserver(?: at| is|: ?\Z)|服务器|伺服器|地址|主机|网关",
    re.I | re.A,
)
_VERSION = re.compile(
    r"(?:(?:\b(?:v|ver|build|release[ds]?|firmware|rev|update[ds]?|upgraded?|section|clause|chapter|table|figure|ec|oid"
    r"|driver|patch|sdk)|versions?|版本号?|固件|升级|更新|§|第)(?:\W{0,4}(?:is|to|为|是|到|至))?\W{0,4}|[=<>~]=|[a-z][-/]|@[\^~])\Z",
    re.I | re.A,
)


def _is_someones(address: str) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    return parsed.is_global and not parsed.is_multicast and not _WELL_KNOWN.fullmatch(address)


def _confirm_v4(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    match = _V4.match(text, start)
    if not match or re.match(r"\.0/\d", text[end - 2 : end + 2]):  # A whole network is nobody's.
        return
    context = before(text, start, 40)
    if passage.source == "url" and re.search(r"\A[a-z]*://(?:[^/?#]*@)?\Z", before(text, start, 300)):
        return  # The server that a document came from.
    parts = [int(part) for part in match[0].split(".")]
    is_glued = context[-1:].isalpha() and context[-1].isascii()
    if is_glued or passage.setting_at(start) != "prose" or passage.is_in_url(start):
        like_version = parts[0] < 32 or 0 in parts[1:]
    else:
        like_version = max(parts) < 32 or (parts[0] < 32 and (0 in parts or max(parts[:3]) < 16))
    if _VERSION.search(context[-20:]) and not (context[-1] in "/-" and _NETWORK.search(context)):
        return
    if (not like_version or _NETWORK.search(context)) and _is_someones(match[0]):
        yield Span(start, match.end(), "ip")


def _confirm_v6(passage: Passage, start: int, end: int) -> Iterator[Span]:
    if (match := _V6.match(passage.text, start)) and _is_someones(match[0]):
        yield Span(start, match.end(), "ip")


V6_CANDIDATE = r"[23][0-9a-fA-F]{3}(?::{1,2}[0-9a-fA-F]{1,4}){2,7}"
DETECTORS = [
    Detector(r"[0-9]+(?:\.[0-9]+){3,}", _confirm_v4, hint=r"\.[0-9][0-9]*\.[0-9]+\.[0-9]"),
    Detector(V6_CANDIDATE, _confirm_v6),
]
