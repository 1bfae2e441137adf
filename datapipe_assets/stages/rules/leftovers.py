"""The default line filter: notices, bars and footers go, and lines that only mention such things stay."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from datapipe_assets.text.structure import LineKind, Structure

_MAX_BYTES = 900
_WHOLE_LINE = r"^[-–—*(\[¿¡ ]*%s[-–—*)\].!?:：。！？… ]*$"
_OPENING = r'^(?:[^"“«„]{0,60}[.!?:。！：] ?)?%s'


class Leftover(NamedTuple):
    cause: str
    max_characters: int
    clue: str
    patterns: list[str]


def find_leftovers(structure: Structure) -> pl.DataFrame:
    """The `line`, counted over all texts, and the `cause` of each leftover. Only plain prose can be one."""
    numbers = np.flatnonzero((structure.kinds == LineKind.PROSE) & (structure.lines["length"] <= _MAX_BYTES))
    texts = structure.bodies(numbers)
    clues = "|".join(each.clue for each in _leftovers() if each.clue)
    whole_lines = "|".join(each.patterns[0] for each in _leftovers() if not each.clue)
    is_candidate = texts.str.contains(clues) | texts.str.contains(whole_lines)
    candidates = pl.DataFrame({"line": numbers, "text": texts}).filter(is_candidate)
    found = [_matching(candidates, each).select("line", cause=pl.lit(each.cause)) for each in _leftovers()]
    return pl.concat(found).unique("line", keep="first").sort("line")


def _matching(lines: pl.DataFrame, leftover: Leftover) -> pl.DataFrame:
    lines = lines.filter(lines["text"].str.len_chars() <= leftover.max_characters)
    for pattern in [leftover.clue, *leftover.patterns]:
        if pattern and len(lines):
            lines = lines.filter(lines["text"].str.contains(pattern))
    return lines


@cache
def _leftovers() -> list[Leftover]:
    tables = tomllib.loads(Path(__file__).with_name("leftovers.toml").read_text(encoding="utf-8"))

    def pattern(alternatives: str) -> str:
        for name, part in tables["parts"].items():
            alternatives = alternatives.replace(f"<{name}>", f"(?:{part.strip()})")
        return "(?i:" + alternatives.strip().replace("\n", "|") + ")"

    leftovers = []
    for entry in tables["leftovers"]:
        frames = {"whole_line": _WHOLE_LINE, "opening": _OPENING}
        patterns = [frame % pattern(entry[key]) for key, frame in frames.items() if key in entry]
        patterns += map(pattern, entry.get("holds", []))
        leftovers.append(Leftover(entry["cause"], entry["max_characters"], entry.get("clue", ""), patterns))
    return leftovers
