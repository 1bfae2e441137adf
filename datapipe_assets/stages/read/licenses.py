"""Which licence covers a file of code, as an SPDX expression, and whether the recipe allows it."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath

UNKNOWN = "unknown"

_HEADER_CHARACTERS = 2000
# The value ends where a comment's closing mark or a string's quote begins.
_TAG = re.compile(r"SPDX-Licen[sc]e-Identifier[ \t]*:[ \t\"'`]*([\w.+() \t:,;/&|-]*)", re.IGNORECASE)
_OPENS_COMMENT = re.compile(r"[^\w\"'`]*(?:(?:rem|dnl|c)\s+|['\"]\s+)?", re.IGNORECASE)
_COPYLEFT_NOTICE = re.compile(
    r"(?:terms\W+of|under)\W+(?:version\W+[\d.]+\W+of\W+)?the\W+(?:gnu\W+(?:\w+\W+)?general|mozilla|eclipse)\W+public",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"(un)?licen[cs]e([.-][\w.-]*)?|copying([.-]\w+)?", re.IGNORECASE)
_CODE_ENDINGS = (".py", ".pyc", ".js", ".ts", ".go", ".rs", ".c", ".h", ".java", ".rb", ".json", ".html")
# A phrase that marks each licence, in lower case and without punctuation.
_MARKS = {
    "AGPL-3.0-only": r"gnu affero general public license",
    "LGPL-3.0-only": r"gnu lesser general public license version 3",
    "LGPL-2.1-only": r"gnu (lesser|library) general public license",
    "GPL-2.0-only": r"gnu general public license version 2",
    "GPL-3.0-only": r"gnu general public license",
    "MPL-2.0": r"mozilla public license",
    "EPL-2.0": r"eclipse public license",
    "SSPL-1.0": r"server side public license",
    "BUSL-1.1": r"business source license",
    "Elastic-2.0": r"elastic license",
    "Apache-2.0": r"apache license version 2",
    "BSL-1.0": r"boost software license",
    "MIT": r"permission is hereby granted free of charge to any person obtaining a copy of this software",
    "ISC": r"permission to use copy modify and (or )?distribute this software for any purpose with or without fee",
    "BSD-4-Clause": r"redistribution and use in source and binary forms.{0,700} all advertising materials",
    "BSD-3-Clause": r"redistribution and use in source and binary forms.{0,900} endorse or promote",
    "BSD-2-Clause": r"redistribution and use in source and binary forms",
    "PSF-2.0": r"python software foundation license",
    "Zlib": r"the origin of this software must not be misrepresented",
    "Unlicense": r"free and unencumbered software released into the public domain",
    "CC0-1.0": r"cc0 1 0 universal",
}
_RIDERS = re.compile(r"commons clause|non ?commercial (use|purposes) only|not for commercial use")


def is_allowed(expression: str, allowed: Iterable[str]) -> bool:
    """Whether code may be used under the allowed licences alone. What is no valid expression is not allowed."""
    from license_expression import ExpressionError, LicenseWithExceptionSymbol, Licensing

    names, licensing = {name.lower() for name in allowed}, Licensing()

    def holds(term: object) -> bool:
        if str(term).lower() in names:
            return True
        if isinstance(term, LicenseWithExceptionSymbol):
            return holds(term.license_symbol) and term.exception_symbol.key.lower() in _exceptions()
        operands = getattr(term, "args", ())
        return bool(operands) and (any if isinstance(term, licensing.OR) else all)(map(holds, operands))

    try:
        return holds(licensing.parse(expression))
    except (ExpressionError, AssertionError, IndexError, RecursionError):  # It raises each of these for bad brackets.
        return False


@cache
def _exceptions() -> set[str]:
    """SPDX lists only exceptions that grant more than their licence does. Riders such as Commons Clause take away."""
    from license_expression import get_license_index

    keys = ((each.get("spdx_license_key") or "").lower() for each in get_license_index() if each["is_exception"])
    return {key for key in keys if not key.startswith("licenseref-")}


def all_of(expressions: Iterable[str]) -> str:
    """The expression under which each of these applies."""
    distinct = list(dict.fromkeys(expressions))
    if len(distinct) < 2:
        return distinct[0] if distinct else UNKNOWN
    return " AND ".join(f"({each})" if " " in each else each for each in distinct)


def license_in_field(value: object) -> str:
    """What a table's cell says: a name, a list of names that all apply, or nothing."""
    if isinstance(value, list):
        return all_of(map(license_in_field, value))
    if isinstance(value, dict):  # as GitHub's API and npm give it
        return license_in_field(value.get("spdx_id") or value.get("key") or value.get("type"))
    return value.strip() or UNKNOWN if isinstance(value, str) else UNKNOWN


def license_of_code(code: str, inherited: str | None) -> str | None:
    """The file's header overrides what it inherits from its tree. Tags further down cover parts, and so add to that."""
    header = code[:_HEADER_CHARACTERS]
    in_header, below = [], []
    for tag in _TAG.finditer(code if "spdx-" in code.lower() else ""):
        if tag.start() < _HEADER_CHARACTERS:
            in_header.append(_expression_in(tag[1]))
        elif _OPENS_COMMENT.fullmatch(code[tag.start() - 80 : tag.start()].rpartition("\n")[2]):
            below.append(_expression_in(tag[1]))
    if not in_header and (notice := _COPYLEFT_NOTICE.search(header)):
        in_header.append(license_of_text(header[notice.start() :]))
    whole = in_header or ([inherited] if inherited else [])
    return all_of([*whole, *below]) if whole or below else None


def _expression_in(value: str) -> str:
    closing_marks = " \t-:.,;/&|"
    value = value.rstrip(closing_marks)
    if value.count(")") > value.count("("):
        value = value.removesuffix(")").rstrip(closing_marks)
    return " ".join(value.split()) or UNKNOWN


def license_of_text(text: str) -> str:
    """The first licence in the file, since those of bundled code follow the project's own."""
    words = " ".join(re.findall(r"[a-z0-9]+", text[:200_000].lower()))
    marks = [(found.start(), name) for name, mark in _MARKS.items() if (found := re.search(mark, words))]
    if _RIDERS.search(words[:20_000]):
        return UNKNOWN
    tags = [_expression_in(value) for value in _TAG.findall(text[:_HEADER_CHARACTERS])]
    return all_of(tags) if tags else min(marks, key=lambda mark: mark[0], default=(0, UNKNOWN))[1]


def is_license_file(path: str) -> bool:
    return bool(_FILE_NAME.fullmatch(path.rpartition("/")[2])) and not path.endswith(_CODE_ENDINGS)


def nearest_license_files(names: Iterable[str]) -> dict[str, str]:
    """For each folder of these files, the licence file in it or in the closest folder above it."""
    paths = [PurePosixPath(name) for name in sorted(names)]
    own: dict[PurePosixPath, str] = {}
    for path in paths:
        if is_license_file(path.name):
            own.setdefault(path.parent, str(path))
            # An installed Python package keeps its licence beside it, in NAME-VERSION.dist-info.
            if info := next((folder for folder in path.parents if folder.name.endswith(".dist-info")), None):
                own.setdefault(info.with_name(info.name.partition("-")[0].lower() or info.name), str(path))
    folders = {path.parent for path in paths}
    found = {folder: next((own[up] for up in (folder, *folder.parents) if up in own), None) for folder in folders}
    return {str(folder): file for folder, file in found.items() if file}
