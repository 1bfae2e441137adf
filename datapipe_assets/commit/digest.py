import hashlib
import json

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def digest(*values: object) -> str:
    """A short name for plain values and recipe sections, the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_plain).encode()).hexdigest()[:24]


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return dict(value)
    return sorted(value) if isinstance(value, set | frozenset) else to_jsonable_python(value)
