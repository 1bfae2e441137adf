"""`{{convert}}`: the quantity as the editor gave it. The conversion that a wiki adds in brackets is left out."""

import re
from collections.abc import Mapping, Sequence

# For each code: its symbol, its name, and its plural where that does not just add an s.
_TABLE = """
km km kilometre; m m metre; cm cm centimetre; mm mm millimetre; um μm micrometre; μm μm micrometre; nm nm nanometre
mi mi mile; smi mi mile; nmi nmi nautical_mile; yd yd yard; ft ft foot feet; foot ft foot feet; in in inch inches
AU AU astronomical_unit; ly ly light-year; pc pc parsec; fathom fathoms fathom; furlong furlongs furlong
km2 km² square_kilometre; sqkm km² square_kilometre; m2 m² square_metre; sqm m² square_metre; cm2 cm² square_centimetre
sqmi sq_mi square_mile; mi2 sq_mi square_mile; sqft sq_ft square_foot square_feet; ft2 sq_ft square_foot square_feet
ha ha hectare; acre acres acre; km3 km³ cubic_kilometre; m3 m³ cubic_metre; cm3 cm³ cubic_centimetre
cc cc cubic_centimetre; cuft cu_ft cubic_foot cubic_feet; ft3 cu_ft cubic_foot cubic_feet; cumi cu_mi cubic_mile
cuin cu_in cubic_inch cubic_inches; cuyd cu_yd cubic_yard; L L litre; l L litre; ml mL millilitre; mL mL millilitre
USgal US_gal US_gallon; usgal US_gal US_gallon; impgal imp_gal imperial_gallon; oilbbl bbl barrel
kg kg kilogram; g g gram; mg mg milligram; t t tonne; MT t metric_ton; lb lb pound; lbs lb pound; oz oz ounce
ozt ozt troy_ounce; st st stone stone; LT long_tons long_ton; ST short_tons short_ton; carat carats carat
km/h km/h kilometre_per_hour kilometres_per_hour; kph km/h kilometre_per_hour kilometres_per_hour
mph mph mile_per_hour miles_per_hour; m/s m/s metre_per_second metres_per_second; kn kn knot; knot kn knot
ft/s ft/s foot_per_second feet_per_second; km/s km/s kilometre_per_second kilometres_per_second
m3/s m³/s cubic_metre_per_second cubic_metres_per_second; cuft/s cu_ft/s cubic_foot_per_second cubic_feet_per_second
oilbbl/d bbl/d barrel_per_day barrels_per_day; W W watt; kW kW kilowatt; MW MW megawatt; hp hp horsepower horsepower
PD/km2 per_km² inhabitant_per_square_kilometre inhabitants_per_square_kilometre
PD/sqkm per_km² inhabitant_per_square_kilometre inhabitants_per_square_kilometre
PD/sqmi per_sq_mi inhabitant_per_square_mile inhabitants_per_square_mile
"""
_UNITS = {
    words[0]: [word.replace("_", " ") for word in (*words[1:], f"{words[2]}s")][:3]
    for words in map(str.split, re.split("[;\n]", _TABLE.strip()))
}
_SYMBOLS = {"C": "°C", "F": "°F", "C-change": "°C", "F-change": "°F", "/km2": "per km²", "/sqmi": "per sq mi"}
_OWN_SYMBOL = re.compile(r"°[CF]|K|[kMGT]?(?:Wh?|J|N|Pa|Hz|eV)|hPa|psi|m?bar|atm|lbf|bhp|shp|PS|inHg|mmHg|k?cal|Nm")
_SCALED = re.compile(r"(e3|e6|e9|e12|[kMGT](?=oilbbl|cuft|USgal))(.+)")
_SCALES = {"e3": "thousand", "e6": "million", "e9": "billion", "e12": "trillion"}
_SCALES |= dict(zip("kMGT", _SCALES.values(), strict=True))
_RANGES = {"-": "–", "–": "–", "x": " × ", "×": " × ", "+/-": " ± ", "±": " ± ", "to(-)": " to ", "and(-)": " and "}
_RANGES |= {word: f" {word} " for word in ("to", "and", "or", "by")} | {",": ", "}
_NUMBER = re.compile(r"[-−+]?[\d.,]*\d(?:[-–+/e][\d.,]+)*")


def quantity(values: Sequence[str], options: Mapping[str, str]) -> str | None:
    """None where the unit is unknown, or only the converted value is to be shown."""
    if options.get("disp", "").startswith(("out", "num", "unit")) or not values or not _NUMBER.fullmatch(values[0]):
        return None
    amount, rest = grouped(values[0]), list(values[1:])
    while len(rest) > 2 and rest[0] in _RANGES and _NUMBER.fullmatch(rest[1]):
        amount, rest = amount + _RANGES[rest[0]] + grouped(rest[1]), rest[2:]
    if not rest or not (written := _with_unit(amount, rest[0], options)):
        return None
    if len(rest) > 2 and _NUMBER.fullmatch(rest[1]) and rest[2] in ("in", "oz", "lb"):  # as in 6 ft 2 in
        return f"{written} {_with_unit(grouped(rest[1]), rest[2], options)}"
    return (
        f"{written}{rest[-1] if rest[-1].startswith('-') else ' ' + rest[-1]}"
        if _has_suffix(rest, options)
        else written
    )


def grouped(number: str) -> str:
    """`12,345.6` for `12345.6`, and `1 1/2` for `1+1/2`."""
    number = re.sub(r"(?<=\d)\+(?=\d+/)", " ", number).replace("-", "−", number.startswith("-"))
    return re.sub(r"(?<![\d.,])[1-9]\d{3,30}(?![\d,])", lambda digits: f"{int(digits[0]):,}", number)


def _has_suffix(rest: Sequence[str], options: Mapping[str, str]) -> bool:
    """As in a `10-mile-long` road."""
    return options.get("adj") == "mid" and len(rest) > 2 and any(map(str.isalpha, rest[-1])) and rest[-1] not in _UNITS


def _with_unit(amount: str, code: str, options: Mapping[str, str]) -> str | None:
    if scaled := _SCALED.fullmatch(code):
        amount, code = f"{amount} {_SCALES[scaled[1]]}", scaled[2]
    if code not in _UNITS:
        symbol = _SYMBOLS.get(code) or (code if _OWN_SYMBOL.fullmatch(code) else None)
        return symbol and f"{amount} {symbol}"
    symbol, name, plural = _UNITS[code]
    if options.get("abbr") in ("on", "in", "yes"):
        return f"{amount} {symbol}"
    if options.get("sp") == "us":
        name, plural = (re.sub("(met|lit)re", r"\1er", each) for each in (name, plural))
    if options.get("adj", options.get("sing")) in ("on", "mid"):
        return f"{amount} {name}".replace(" ", "-")
    return f"{amount} {name if amount == '1' else plural}"
