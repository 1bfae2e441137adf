"""Finds the tokens that end and begin a document."""

import re
from typing import NamedTuple

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.tokenizer import Tokenizer
from datapipe_assets.resources.tokenizer_model import Codec, NamedTokens

_END = re.compile(r"\W+(?:eos|sep|end.?of.?(?:text|sentence))\W+|</s>", re.IGNORECASE)
_BEGIN = re.compile(r"\W+(?:bos|cls|(?:begin|start).?of.?(?:text|sentence))\W+|<s>", re.IGNORECASE)


class Token(NamedTuple):
    text: str
    id: int


def find_special_tokens(codec: Codec, settings: Tokenizer, configured: NamedTokens) -> tuple[Token, Token | None]:
    """The end token, and the begin token if the recipe wants one. `configured` is from `tokenizer_config.json`."""
    end = _find(codec, "end", settings.end_token or configured.end or codec.own_tokens.end, _END)
    if not settings.begin_token:
        return end, None
    asked = settings.begin_token if isinstance(settings.begin_token, str) else None
    begin = _find(codec, "begin", asked or configured.begin or codec.own_tokens.begin, _BEGIN)
    if begin == end:
        raise DatapipeError(
            f"The tokenizer's begin token is its end token, {end.text}, which already stands between any two "
            "documents. Leave `tokenizer.begin_token` out, or name another token there."
        )
    return end, begin


def _find(codec: Codec, role: str, name: str | None, plausible: re.Pattern[str]) -> Token:
    advice = f"Name the {role} token in `tokenizer.{role}_token`."
    if name is None:
        candidates = sorted(filter(plausible.fullmatch, codec.special))
        if len(candidates) != 1:
            listed = ", ".join(candidates or sorted(codec.special)[:12]) or "it has no special tokens"
            raise DatapipeError(
                f"The tokenizer does not say which is its {role} token ({listed}), and no tokenizer_config.json "
                f"beside it does. {advice}"
            )
        (name,) = candidates
    if (number := codec.token_id(name)) is None:
        raise DatapipeError(f"The tokenizer has no token {name}. {advice}")
    return Token(name, number)
