"""Street addresses in Latin script: a house number with a street, then any flat, town and postcode."""

import re
from collections.abc import Iterator

from datapipe_assets.stages.scrub.pii.detector import Detector, Span, before
from datapipe_assets.stages.scrub.pii.passage import Passage


def _either_case(words: str) -> str:
    return "|".join(f"{word}|{word.upper()}" for word in words.split())


_STREET = _either_case("Street St Str Avenue Ave Road Rd Boulevard Blvd Lane Ln Parkway Pkwy Crescent Hwy")
# Also ordinary nouns, as in `2 TB Hard Drive`, so they need more evidence.
_MAYBE_STREET = _either_case(
    "Drive Dr Court Ct Place Pl Way Square Sq Close Circle Cir Terrace Highway Trail Plaza Row Gardens Grove Walk Loop "
    "Pike Alley Mews Quay Parade Broadway Freeway Expressway Turnpike Hill Park"
)
_FOREIGN_CAPITALIZED = (
    r"Rue|Rua|Avenida|Avda\.|Av\.?|Avenue|Boulevard|Calle|C/|Carrer|Paseo|Plaza|Praça|Travessa|Via|Viale|Piazza|Corso"
    r"|Strada|Chemin|Quai|Allée|Jalan"
)
_FOREIGN_BEFORE = rf"{_FOREIGN_CAPITALIZED}|rue|avenue|boulevard|chemin|quai|allée|ul\."
_FOREIGN_AFTER = (
    r"[Ss]tra(?:ss|ß)e|[Ss]tr\.|[Gg]asse|[Ww]eg|[Pp]latz|[Aa]llee|damm|straat|laan|gracht|plein|[Gg]atan?|[Vv]ägen|vej"
    r"|gade|veien|vegen|vegur|braut|stræti|katu|[nu]tie|kuja| utca| u\.| út| tér"
)
_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ſΆ-Ϋ"
_LETTERS = "[A-Za-zÀ-ÖØ-öø-ſΆ-ώ'’-]{0,24}+"
_NOT_A_NAME = r"(?!(?:The|A|An|In|On|At|To|Of|For|And|By|From|With|Best|Wall|Sesame|Jump|Supreme|Hard|Google|AM|PM)\b)"
_NAME = rf"(?:{_NOT_A_NAME}[{_CAPITAL}]{_LETTERS}(?:(?<!\w{{3}})\.)?|\d{{1,3}}(?:st|nd|rd|th))"
_NAMES = rf"{_NAME}(?: (?:(?:de|del|della|dei|des|di|do|dos|da|du|la|le|van|von) ){{0,2}}{_NAME}){{0,3}}"
_JOINER = r"(?:(?:de|del|della|dei|des|di|do|dos|da|du|la|le) ){0,2}(?:[dl]['’])?"
_NUMBER = r"\d{1,5}(?:[-/]\d{1,4})?[A-Za-z]?(?!\w)"
_FLAT_WORD = r"(?:[Aa]pt|APT|[Aa]partment|[Ss]uite|SUITE|Ste|STE|Unit|UNIT|Flat|Room|Rm|Floor|Bldg|Building)"
_FLAT = rf"(?:{_FLAT_WORD}\.? ?#? ?(?:[A-Z]-?)?\d{{1,5}}[A-Za-z]?|{_FLAT_WORD}\.? [A-Z]|#\d{{1,5}}|\d+\w\w Floor)\b"
_BREAK = r"(?:[ ,]{0,3}\n[ ,>\n]{0,6}+|,? {1,2}+)"
# A word may touch the house number, as in `Office42 Maple Street`.
_START = rf"(?:(?<![\w$£€#/:+-])|(?<=[a-z]{{4}})(?=\d))(?<!\d[.,])(?:{_FLAT},? (?=\d))?(?:\d{{1,5}} (?=\d+ |P\.?O))?"

_ADDRESS = re.compile(
    _START
    + rf"(?:(?P<number>{_NUMBER}),? (?:(?:{_NAME} ){{1,4}}(?:(?P<street>{_STREET})|{_MAYBE_STREET})|Broadway)\b"
    + r"(?: (?:[NS][EW]|[NSEW]|North|South|East|West)\b)?"
    + rf"|(?P<small>{_NUMBER} (?:[a-z]{{3,20}} ){{1,2}}(?:street|st|avenue|ave|road|rd|lane|drive|blvd))\b"
    + rf"|(?P<foreign>{_NUMBER},? (?:{_FOREIGN_BEFORE}) {_JOINER}(?:[a-zé-]{{3,20}} )?{_NAMES}(?: {_NUMBER})?"
    + rf"|(?:{_FOREIGN_BEFORE}) {_JOINER}{_NAMES},? (?!(?:19|20)\d\d){_NUMBER}"
    + rf"|(?:\d{{1,5}} (?:{_NAME} ){{0,2}}?)?(?=[{_CAPITAL}])[\w-]{{0,28}}(?:{_FOREIGN_AFTER})"
    + rf" (?!(?:19|20)\d\d){_NUMBER})"
    + r"|(?P<box>(?i:(?:p\.? ?o\.?|post office|gpo) box \d{1,6}|(?:psc|unit) \d{1,5},? box \d{1,5}"
    + r"|us(?:s|ns|nv|cgc) \w{2,20}(?=,?\sfpo a)))\b"
    + rf"|(?P<bare>(?:{_NUMBER} )?{_NAMES} {_NUMBER}|{_NUMBER} {_NAMES}))"
)
_FLATS = re.compile(rf"(?:(?: {_NAME}){{1,2}}?)??(?:\.?{_BREAK}{_FLAT}){{1,3}}")
_POSTCODE = r"(?:\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|(?<=[A-Z]{2} )\d{4})(?![\w-])"
_PLACE = (
    rf"(?:[a-z]{{2,4}}\s{{1,2}})?\(?[{_CAPITAL}]{_LETTERS}\)?(?:(?<!\w{{3}})\.(?:[A-Z]\.)?)?"
    r"|(?<=, )(?:\d\d|[a-z]{2,3})(?=\n)"
)
_TOWN = re.compile(
    rf"\.?(?:{_BREAK}(?:{_PLACE})){{1,8}}{_BREAK}{_POSTCODE}"
    rf"|\.?,\s\d{{4,5}} [{_CAPITAL}]{_LETTERS}|\n\d{{5}} [{_CAPITAL}]{_LETTERS}|\s(?i:[adf]po a[aep]) \d{{5}}"
)
_ADDRESS_LABEL = re.compile(
    r"(?:(?<![\[-])(?<!mail )(?<!ip )\baddress(?:es)?(?: is| to| of)?|\b(?:live[sd]?|living|resides?|located) (?:at|on)"
    r"|地址[是为]?)[:：]?\s{0,8}\Z",
    re.I,
)
# The last three stand in the GNU licences.
_LANDMARK = re.compile(
    r"1[01] Downing St|1600 Pennsylvania Ave|221[Bb]? Baker St|4 Privet Drive|742 Evergreen Terrace|11 Wall St"
    r"|30 Rockefeller Plaza|350 Fifth Ave|24 Sussex Drive|30 St\.? Mary Axe|1600 Amphitheatre|1 Infinite Loop"
    r"|51 Franklin St|59 Temple Pl|675 Mass Ave"
)
_PLACE_WORD = re.compile(r"\b(?:at|to|on) \Z")
_THEN_TOWN = re.compile(rf"\.?(?:, | in )[{_CAPITAL}]")


def _confirm(passage: Passage, start: int, end: int) -> Iterator[Span]:
    text = passage.text
    # The candidate may be the address's end, as `Suite 12` is, so the search begins before it.
    position = max(0, start - 48)
    while (match := _ADDRESS.search(text, position, end + 64)) and match.start() < end:
        flats = _FLATS.match(text, match.end())
        street_end = flats.end() if flats else match.end()
        town = _TOWN.match(text, street_end)
        if _is_address(text, match, has_flat=bool(flats), has_town=bool(town)):
            position = town.end() if town else street_end
            if position > start and not _is_public_or_code(passage, match, has_town=bool(town)):
                yield Span(match.start(), position, "address")
        else:
            position = match.start() + 1


def _is_public_or_code(passage: Passage, match: re.Match[str], *, has_town: bool) -> bool:
    if _LANDMARK.match(passage.text, match.start()):
        return True
    is_sure = has_town or match["street"] or match["box"]
    return not is_sure and passage.setting_at(match.start()) in ("code", "formula")


def _is_address(text: str, match: re.Match[str], *, has_flat: bool, has_town: bool) -> bool:
    if match["box"]:
        return True
    context = before(text, match.start(), 32)
    is_labelled = bool(_ADDRESS_LABEL.search(context))
    if match["bare"]:
        is_date = re.search(r"\b(?:19|20)\d\d\b", match[0]) and not (has_flat and has_town)
        is_between_numbers = match[0][0].isdigit() and match[0][-1].isdigit()
        is_shaped = (has_flat and (has_town or match[0][0].isdigit())) or (has_town and is_between_numbers)
        return not is_date and (is_labelled or is_shaped)
    if is_labelled or has_flat or has_town:
        return True
    is_placed = bool(_PLACE_WORD.search(context))
    is_before_town = bool(_THEN_TOWN.match(text, match.end()))
    if match["small"]:
        return context.endswith(" at ") and not re.search(r"mile|minute|hour|foot|feet|lane |way |per |the ", match[0])
    if match["foreign"]:
        return not match[0].startswith(("Via", "Plaza", "Strada", "Bundes", "Landes")) or is_placed or is_before_town
    is_year = re.fullmatch(r"(?:1[6-9]|20)\d\d(?:s|[-/]\d+)?", match["number"])
    # `St` before a name is a saint, and a street before a noun describes it: `3 Main Street Shops`.
    runs_on = re.compile(r"\.? [A-Z][a-z]" if match["street"] == "St" else " [A-Z][a-z]").match(text, match.end())
    if match["street"] and not is_year and not runs_on:
        return True
    return context.endswith(" at ") or (not is_year and is_before_town and (is_placed or len(match["number"]) > 1))


DETECTORS = [
    Detector(
        rf"[0-9][A-Za-z]?,? (?:(?:[A-Z0-9À-Þ][^ \n]* ){{1,4}}(?:{_STREET}|{_MAYBE_STREET})|Broadway|{_FOREIGN_BEFORE}"
        r"|(?:[a-z]+ ){1,2}(?:street|st|avenue|ave|road|rd|lane|drive|blvd))[^A-Za-z]",
        _confirm,
    ),
    # French words in small letters begin like common English ones, which would slow the search.
    Detector(rf"(?:{_FOREIGN_CAPITALIZED}|rue|ul\.) (?:[^ \n]+ ){{1,4}}[0-9]", _confirm),
    Detector(rf"(?:{_FOREIGN_AFTER}) #?[0-9]", _confirm),
    Detector(rf"(?:[Bb]ox|BOX|FPO A[AEP]|{_FLAT_WORD}\.?) #?[0-9]", _confirm),
    Detector(
        r"(?:[Aa]ddress(?: is| to|:)|(?:live[sd]?|resides?|located) (?:at|on))[:\s]+(?:[A-ZÀ-Þ][^ \n]* ){0,3}[0-9]",
        _confirm,
    ),
    Detector(r"[0-9]{3} [A-ZÀ-Þ][^0-9\n]{2,30} [0-9]{1,4}\n", _confirm, hint=r"[0-9]\n"),
]
