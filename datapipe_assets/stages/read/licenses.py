"""Which licence covers a file of code, as an SPDX expression."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

UNKNOWN = "unknown"

_HEADER = re.compile(r"SPDX-License-Identifier:[ \t]*([\w.+() :-]+?)[ \t]*(?:\*/|-->|\*\)|[\"']|$)", re.I | re.M)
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


def license_in_header(text: str) -> str | None:
    found = _HEADER.search(text[:2000])
    return found[1] if found else None


def license_of_text(text: str) -> str:
    """The first licence in the file, since those of bundled code follow the project's own."""
    words = " ".join(re.findall(r"[a-z0-9]+", text[:200_000].lower()))
    marks = [(found.start(), name) for name, mark in _MARKS.items() if (found := re.search(mark, words))]
    if _RIDERS.search(words[:20_000]):
        return UNKNOWN
    return license_in_header(text) or min(marks, key=lambda mark: mark[0], default=(0, UNKNOWN))[1]


def nearest_license_files(names: Iterable[str]) -> dict[str, str]:
    """For each folder of these files, the licence file in it or in the closest folder above it."""
    paths = [PurePosixPath(name) for name in sorted(names)]
    own: dict[PurePosixPath, str] = {}
    for path in paths:
        if _FILE_NAME.fullmatch(path.name) and not path.name.endswith(_CODE_ENDINGS):
            own.setdefault(path.parent, str(path))
            # An installed Python package keeps its licence beside it, in NAME-VERSION.dist-info.
            if info := next((folder for folder in path.parents if folder.name.endswith(".dist-info")), None):
                own.setdefault(info.with_name(info.name.partition("-")[0].lower() or info.name), str(path))
    folders = {path.parent for path in paths}
    found = {folder: next((own[up] for up in (folder, *folder.parents) if up in own), None) for folder in folders}
    return {str(folder): file for folder, file in found.items() if file}
