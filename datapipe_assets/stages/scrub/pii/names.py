"""What the name of a field says of its value: a key in JSON, or a parameter in a URL."""

import re
from functools import lru_cache

from datapipe_assets.recipe.safety import PiiKind

_NAMES: dict[PiiKind, str] = {
    "secret": r"pass(?:word|wd|phrase)|pwd|secret|token|credential|authorization|session_?id"
    r"|(?:api|access|secret|private)_?key",
    "phone": r"(?:tele|cell)?phone|tel|fax|mobile|电话|手机",
    "ssn": r"ssn",
    "card": r"(?:credit|debit|bank)_?card|card_?number",
}
_PATTERNS = {kind: re.compile(rf"(?:^|_)(?:{names})(?:_?(?:number|no))?s?\Z") for kind, names in _NAMES.items()}


@lru_cache(maxsize=4096)
def _kind_named(name: str) -> PiiKind | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(words)), None)


def kind_of_field(name: str, value: str) -> PiiKind | None:
    """The kind of detail that the whole value is, if its name says so and it could be one."""
    kind = _kind_named(name)
    if kind == "secret":
        return kind if len(value) >= 8 and value != "[SECRET]" else None
    return kind if sum(map(str.isdigit, value)) >= 7 else None
