"""What the words around a number say that it is."""

import re
from typing import Literal, cast

from datapipe_assets.stages.scrub.pii.detector import before
from datapipe_assets.stages.scrub.pii.names import role_of
from datapipe_assets.stages.scrub.pii.passage import Passage

Label = Literal["phone", "card", "ssn", "id", "other"]

_WORDS = {
    "phone": r"(?:tele|cell|smart)?phones?|tel|tlf|tele?fono?|t[eé]l[eé]phone|t[eé]l|(?:tele)?fax|mobile?|mob|cell|ph"
    r"|whatsapp|wechat|weixin|[vw]x(?=[^a-z]{0,3}\Z)|wa\.me|sms|hotline|helpline|landline|toll.free|voicemail"
    r"|dial(?:ing)?|call(?:ing|s(?= (?:to|at|on|from)\b))?|answering"
    r"|(?:reach|ring|text|contact|message)(?:ed|s)?(?= (?:me|us|him|her|them|at|on|to)\b|:| \(?[0-9])"
    r"|(?:my|his|her|our|contact) number|(?:desk|office|home|work|direct|[tmpf])(?=:)",
    "card": r"cards?|cc|visa|mastercard|amex|maestro|unionpay|credit|debit",
    "ssn": r"ssns?|ss(?= ?#)|social security|itin|taxpayer",
    "id": r"(?:resident|national|citizen|identity|chinese) (?:id|identity|card)(?: card)?|id card",
    "other": r"isbn(?:-?1[03])?|issn|doi|pmid|oclc|ean|upc|gtin|asin|sku|imei|serial|part|model|item|order|invoice"
    r"|tracking|patent|ref|reference|case|ticket|version|build|timestamp|epoch|seed|licen[cs]e|id|[a-z]{0,12}uid"
    r"|log|pp|cas|code|zip|total|amount|count|population",
}
_CHINESE = {
    "phone": r"电话|電話|手机|手機|座机|座機|固话|传真|傳真|热线|熱線|专线|專線"
    r"|致电|致電|来电|拨打|撥打|联系|聯繫|聯絡|总机|微信|客服",
    "card": r"[银銀]行卡|信用卡|借记卡|储蓄卡|卡[号號]|[账帐帳][号號户戶]|[银銀][联聯]",
    "ssn": r"社[会會]?(?:安全|保障?)[号號]",
    "id": r"身[份分][证證]|[证證]件|身份号",
    "other": r"[订訂]单|訂單|[单單编編序型批货书書刊文][号號]|序列号|流水|时间戳"
    r"|版本|[代编条][码碼]|专利|QQ群?|qq群?|群号",
}
# A placeholder such as [PHONE] is not a label.
_LABEL = re.compile(
    "|".join(rf"(?P<{name}>(?<![a-z\[])(?:{words})(?![a-z])|{_CHINESE[name]})" for name, words in _WORDS.items())
)
_PERSONAL = [name for name in _WORDS if name != "other"]
_PERSONAL_WORD = re.compile(rf"[^a-z](?=[a-z])(?:{'|'.join(_WORDS[name] for name in _PERSONAL)})(?![a-z])")
_PERSONAL_CHINESE = re.compile("|".join(_CHINESE[name] for name in _PERSONAL))
_NEW_SENTENCE = re.compile(r"[a-z]{4}[.!?] +[a-z]|[。！？]|\n.*[^\W\d]")
_ONLY_FILLER = re.compile(r"(?:[\W_]|number|no|nr|num|is|was|id|[号號码碼是为為])*")
_AMBIGUOUS = re.compile(
    r"call\w*|cell|ph|mob|dial\w*|answering|(?:reach|ring|text|message)\w*|desk|home|work|direct|cc|."
)
_INVITATION = re.compile(r"(?:(?: (?:me|us|him|her|them|at|on))+:? ?)?")
# An American number, but not an id that begins with a date.
MOBILE_OR_AMERICAN = re.compile(r"(?:86)?1[3-9]\d{9}|(?!20[0-3]\d[01]\d)1?[2-9]\d\d[2-9]\d{6}")
_PHONE_AFTER = re.compile(r" ?[-(]? ?(?:office|fax|mobile|cell|home|work|phone|tel)\b(?! ?[a-z:.])", re.I)
_UNIT = re.compile(
    r" ?(?:[%€£元万萬亿億吨噸米]|美元|公里|千米|平方|字节|毫秒|人(?![工事员])|[个個次条][^人]"
    r"|(?:bytes?|bits?|[kmg]b|ms|ns|km|kg|hz|usd|eur|euros?|dollars|people|times|years|seconds|views|users)\b)",
    re.I | re.A,
)
_OPERATOR_BEFORE = re.compile(r"(?:[$€£¥￥^*%<>\[{]|[=+] \(?|=|\breturn |[0-9] [-/x×] |[a-z_]\() ?\Z")
_GAP_IN_URL = re.compile(r"(?:[_\-]?(?:number|no|[号號][码碼]?))?[/_\-:：= ]{0,3}\+?")
_CELL_BORDER = re.compile(r"[|\t]")
_HAN = re.compile("[一-鿿]")


def may_have_label(passage: Passage, start: int, end: int) -> bool:
    """A quick test that every number with a label, other than `other`, passes."""
    context = " " + before(passage.text, start, 48).lower()
    if _PERSONAL_WORD.search(context) or (not context.isascii() and _PERSONAL_CHINESE.search(context)):
        return True
    is_cell = _CELL_BORDER.search(passage.text, max(0, start - 8), end + 2) is not None
    return bool(_PHONE_AFTER.match(passage.text, end) or (is_cell and label_of_column(passage, start)))


def label_of(text: str, start: int, end: int, *, strict: bool) -> Label | None:
    """The nearest label in the same sentence. `other` is for orders, ISBNs and the like, and must be adjacent.

    If `strict`, as in code and mathematics, any label must be adjacent, and `call` or `cell` alone is none.
    """
    context = before(text, start, 48).lower()
    for match in reversed(list(_LABEL.finditer(context))):
        gap = context[match.end() :]
        if _NEW_SENTENCE.search(gap):
            break
        if match.lastgroup != "other" or _ONLY_FILLER.fullmatch(gap):
            # Chinese says in few characters what English says in many.
            if len(_HAN.findall(gap)) > 8:
                break
            if strict and match.lastgroup != "other" and not _is_plain_label(match[0], gap):
                break
            return cast(Label, match.lastgroup)
    return "phone" if not strict and _PHONE_AFTER.match(text, end) else None


def _is_plain_label(word: str, gap: str) -> bool:
    if _AMBIGUOUS.fullmatch(word):
        return _INVITATION.fullmatch(gap) is not None
    return len(gap) <= 16 and (_ONLY_FILLER.fullmatch(gap) or _INVITATION.fullmatch(gap)) is not None


def label_in_url(text: str, start: int, digits: str) -> Label | None:
    """In a path, a word such as `mobile` mostly names a part of the site, so the number must look like a phone's."""
    context = before(text, start, 24).lower()
    match = next(reversed(list(_LABEL.finditer(context))), None)
    if not match or not _GAP_IN_URL.fullmatch(context, match.end()):
        return None
    is_explicit = match[0] == "wa.me" or not match[0].isascii() or re.search(r"\b(?:tel|sms|fax):/*\+?\Z", context)
    if match.lastgroup != "phone" or is_explicit or MOBILE_OR_AMERICAN.fullmatch(digits):
        return cast(Label, match.lastgroup)
    return None


def label_of_column(passage: Passage, start: int) -> Label | None:
    role = role_of(passage.column_name(start))
    return role if role in ("phone", "card", "ssn", "id", "other") else None


def has_unit(text: str, start: int, end: int) -> bool:
    return bool(_UNIT.match(text, end)) or text[start - 1] in "$€£¥￥"


def is_operand(text: str, start: int) -> bool:
    """Whether the number follows an operator, opens a call's arguments or is part of a path or a name."""
    context = before(text, start, 8)
    return bool(_OPERATOR_BEFORE.search(context)) or (context.endswith(("/", "_")) and not context[-2:-1].isdigit())


def is_beside_chinese(text: str, start: int, end: int) -> bool:
    return bool(_HAN.search(text, max(0, start - 12), end + 6))
