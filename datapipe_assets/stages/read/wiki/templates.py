"""What the common inline templates of the English and Chinese Wikipedias show. A dump does not expand them."""

import calendar
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

from datapipe_assets.stages.read.documents.markup import element
from datapipe_assets.stages.read.wiki.units import grouped, quantity


class Call(NamedTuple):
    """Its values are rendered already, as HTML."""

    name: str
    values: Sequence[str]
    options: Mapping[str, str]

    def value(self, index: int) -> str:
        return self.values[index] if -len(self.values) <= index < len(self.values) else ""


def _names(text: str) -> list[str]:
    return [name.strip() for name in re.split("[,\n]", text.strip())]


# A sentence is whole without its footnotes, the editors' queries on it, and the boxes beside it.
_FOOTNOTES = r"(?:sfn|efn|ref|note|anchor|link note|#tag:ref|subscription).*|rp?|harvnb|page|inflation.fn|[註注]"
_QUERIES = (
    r"cn|fact|or|pn|full|sic|who|whom|when|where|which|why|by whom|according to whom|dubious|vague|quantify|specify"
    r"|(?:clarif|verif|failed verif|citation.needed|better source|unreliable|disputed|weasel|peacock|update).*"
    r"|(?:original research|qualify evidence|self.published|primary source|third.party|elucidate|dead link).*"
    r"|.*(?: needed|[- ]inline|\?)|[來来]源[請请]求|查证请求"
)
_BOXES = (
    r"(?:infobox|taxobox|speciesbox|short description|pp[- ]|main\b|see also|further|redirect|other uses|clear|toc).*"
    r"|(?:distinguish|listen|portal|unreferenced|multiple image|col-|div col).*|use \w+ (?:dates|english)|.*-stub"
    r"|about|for|-|defaultsort|displaytitle|flagicon|flagdeco|audio|(?:good|featured) article|in lang|\w\w icon"
    r"|cbignore|shy|wbr"
)
_SILENT = re.compile(f"{_FOOTNOTES}|{_QUERIES}|{_BOXES}")
_SIGNS = {
    **dict.fromkeys(_names("snd, spnd, sndash, spaced ndash, spaced en dash, dash, spndash"), " – "),
    **dict.fromkeys(_names("nbsp, spaces, space, thinsp, hsp, sp"), " "),
    **dict.fromkeys(_names("mdash, mdashb, em dash, emdash, --"), "—"),
    **dict.fromkeys(_names("ndash, en dash, endash"), "–"),
    **dict.fromkeys(_names("·, dot, middot, •"), " · "),
    **dict.fromkeys(_names("br, break"), "<br>"),
    **{name: name.replace(" ", "") for name in ("'", "'s", "' \"", "\" '", "=")},
}
_SIGNS |= {"!": "|", '-"': '"', "`": "'", "pi": "π", "eqm": "⇌", "okina": "ʻ", "times": "×"}
_SIGNS |= {"yes": "Yes", "no": "No", "n/a": "N/A", "tba": "TBA", "bce": "BCE", "ce": "CE"}
_FIRST_VALUE = _names("""
nowrap, nobr, nobreak, small, smaller, big, larger, large, em, strong, var, mvar, math, abbr, tooltip, ipa, unicode
noitalic, nobold, italic, smallcaps, small caps, sic, nq, nastaliq, polytonic, keypress, flag, flagcountry, flagu
visible anchor, vanchor, not a typo, notatypo, typo, proper name, as written, text, underline, u, sans-serif, nihongo2
link-en, link-ja, link-de, link-fr, link-ru, le, lj, ilh, citation needed span, cn span, clarify span, 專, 专, yes, no
center, date, railgauge, track gauge
""")
_LAST_VALUE = _names(
    "lang, rtl-lang, transl, transliteration, script, color, colour, font color, resize, sort, linktext"
)
_FORMS = {
    **dict.fromkeys(_names("angbr, angle bracket, vr, grapheme"), "⟨{}⟩"),
    **dict.fromkeys(_names("ipaslink"), "/{}/"),
    **dict.fromkeys(_names("ipablink"), "[{}]"),
    **dict.fromkeys(_names("code, mono, tt, kbd, samp"), "<code>{}</code>"),
    **dict.fromkeys(_names("us$, usd"), "US${}"),
    **dict.fromkeys(_names("e, x10^"), "×10<sup>{}</sup>"),
    **dict.fromkeys(_names("sqrt, radic"), "√({})"),
}
_FORMS |= {"sup": "<sup>{}</sup>", "sub": "<sub>{}</sub>", "10^": "10<sup>{}</sup>", "abs": "|{}|", "gbp": "£{}"}
_FORMS |= {"euro": "€{}", "isbn": "ISBN {}", "issn": "ISSN {}", "us patent": "U.S. patent {}", "gloss": "'{}'"}
_FORMS |= {"lit": "lit. '{}'", "fl.": "fl. {}", "floruit": "fl. {}", "《": "《{}》", "〈": "〈{}〉"}
_NOTES = {"flat": "♭", "b": "♭", "sharp": "♯", "#": "♯", "natural": "♮"}
_IPA_LABELS = {"us", "uk", "lang", "pron", "local", "also", "icon", "au", "ca"}


def is_silent(name: str, has_values: bool) -> bool:
    return bool(_SILENT.fullmatch(name)) and not (has_values and name in _FIRST_VALUE)


def shown_by(call: Call) -> str | None:
    """None if that is not known."""
    name = call.name
    if render := _RENDERERS.get(name):
        return render(call) or None
    if call.value(0) and name in _FORMS:
        return _FORMS[name].format(call.value(0))
    if name.startswith("ipa-"):
        return (call.value(0) and f"[{call.value(0)}]") or None
    if call.value(0) and (name in _FIRST_VALUE or name.startswith(("lang-", "script/"))):
        return call.value(0)
    if name in _LAST_VALUE:
        return ("".join(call.values) if name == "linktext" else call.options.get("text") or call.value(-1)) or None
    return _SIGNS.get(name)


def _date(values: Sequence[str], is_month_first: bool) -> str | None:
    if not values or not values[0].isdecimal():
        return values[0] if len(values) == 1 else None
    year, month, day = (*values, "", "")[:3]
    if month.isdecimal():
        month = calendar.month_name[int(month)] if len(month) < 3 and int(month) <= 12 else ""
    day = day.lstrip("0")
    return f"{month} {day}, {year}" if day and is_month_first else " ".join(filter(None, (day, month, year)))


def _as_of(call: Call) -> str | None:
    date = _date(call.values, call.options.get("df", "").lower() == "us")
    if "alt" in call.options or not date or call.options.get("bare"):
        return call.options.get("alt") or date
    words = "Since" if call.options.get("since") else "As of"
    pieces = (words.lower() if call.options.get("lc") else words, call.options.get("pre"), date)
    return " ".join(filter(None, pieces)) + call.options.get("post", "")


def _fraction(call: Call) -> str | None:
    parts = [each if each.isalnum() else f"({each})" for each in call.values]
    if not 0 < len(parts) <= 3:
        return None
    *whole, above, below = ["1", *parts] if len(parts) == 1 else parts
    return " ".join([*whole, f"{above}/{below}"])


def _value(call: Call) -> str | None:
    text, options = grouped(call.value(0)), call.options
    if len(call.values) > 2:
        return None
    if error := call.value(1):
        text = text + error if error.startswith("(") else f"({text}±{error})" if "e" in options else f"{text}±{error}"
    if "e" in options:
        text = f"{text}{'×' * bool(text)}10<sup>{options['e']}</sup>"
    unit, per = options.get("u") or options.get("ul"), options.get("up") or options.get("upl")
    return (
        options.get("p", "") + text + (f" {unit}" if unit else "") + (f"/{per}" if per else "") + options.get("s", "")
    )


def _chemical(call: Call) -> str:
    def part(index: int, text: str) -> str:
        if re.fullmatch(r"\d*[-+−]", text):
            return element("sup", text)
        return element("sub", text) if text.isdecimal() or (index % 2 and not re.search("[A-Z()]", text)) else text

    return "".join(starmap(part, enumerate(call.values)))


def _japanese(call: Call) -> str:
    first, *others = [each for each in call.values[:4] if each] or [""]
    return f"{first} ({', '.join(others)})" if others else first


def _chinese(call: Call) -> str:
    return ", ".join(dict.fromkeys(filter(None, [call.value(0), *map(call.options.get, ("c", "s", "t", "p"))])))


def _link_to_other_language(call: Call) -> str:
    """Older calls put the language's code first."""
    starts_with_code = re.fullmatch("[a-z]{2,3}", call.value(0))
    return call.options.get("lt") or call.value(1 if starts_with_code else 0)


def _pronunciation(call: Call) -> str:
    sounds = [each for each in call.values if each.lower() not in _IPA_LABELS]
    return f"/{''.join(sounds).replace(',_', ', ').replace('_', ' ')}/" if sounds else ""


def _coordinates(call: Call) -> str | None:
    values = [each for each in call.values if each and ":" not in each]
    if len(values) == 2:
        return ", ".join(values)
    found = re.fullmatch(r"([\d. ]+) ([NS]) ([\d. ]+) ([EW])", " ".join(values))
    if not found:
        return None
    return " ".join("".join(map(str.__add__, found[at].split(), "°′″")) + found[at + 1] for at in (1, 3))


def _life(call: Call) -> str:
    """The Chinese Wikipedia's years and days of birth and death."""
    return f"{call.value(0)}{call.value(1)}—{call.value(2)}{call.value(3)}"


_RENDERERS: dict[str, Callable[[Call], str | None]] = {
    **dict.fromkeys(
        _names("convert, cvt"),
        lambda call: quantity(call.values, {"abbr": "on" * (call.name == "cvt"), **call.options}),
    ),
    **dict.fromkeys(_names("formatnum, nts, number table sorting, format price"), lambda call: grouped(call.value(0))),
    **dict.fromkeys(
        _names("birth date, death date, start date, end date, birth date and age, death date and age, dts, birth year"),
        lambda call: _date(call.values[:3], not call.options.get("df")),
    ),
    **dict.fromkeys(
        _names("uss, hms, ss, rms, hmas, hmcs, sms, mv"), lambda call: f"{call.name.upper()} {call.value(0)}"
    ),
    **dict.fromkeys(_names("circa, c., ca"), lambda call: f"c. {' – '.join(call.values)}".strip()),
    **dict.fromkeys(_names("bibleref, bibleverse"), lambda call: " ".join(call.values[:2])),
    **dict.fromkeys(_names("frac, sfrac, fraction"), _fraction),
    **dict.fromkeys(_names("ill, interlanguage link, interlanguage link multi"), _link_to_other_language),
    **dict.fromkeys(_names("zh, lang-zh"), _chinese),
    **dict.fromkeys(_names("as of, asof"), _as_of),
    **dict.fromkeys(_names("hlist, ubl, unbulleted list"), lambda call: ", ".join(filter(None, call.values))),
    **dict.fromkeys(_names("columns-list, plainlist, flatlist"), lambda call: f"\n{call.value(-1)}\n"),
    "ordered list": lambda call: "".join(f"\n# {item}" for item in call.values) + "\n",
    "bulleted list": lambda call: "".join(f"\n* {item}" for item in call.values) + "\n",
    "oldstyledate": lambda call: f"{call.value(0)} [O.S. {call.value(2)}] {call.value(1)}",
    "ship": lambda call: " ".join(call.values[:2]),
    "sortname": lambda call: " ".join(call.values[:2]),
    "sc": lambda call: call.value(0).upper() if call.value(0).isalpha() else call.value(0),
    "respell": lambda call: "-".join(call.values).replace("-_-", " "),
    "music": lambda call: _NOTES.get(call.value(0)),
    "harvtxt": lambda call: f"{' & '.join(call.values[:-1])} ({call.value(-1)})",
    "langx": lambda call: call.value(1),
    "tsl": lambda call: call.value(3) or call.value(2) or call.value(1),
    "bd": _life,
    "chem": _chemical,
    "coord": _coordinates,
    "ipac-en": _pronunciation,
    "nihongo": _japanese,
    "val": _value,
}
