import json
from pathlib import Path

from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.tokenizer_model import CONFIG_FILE, Codec, NamedTokens, load_codec


class TokenizerModel(ModelResource):
    """A tokenizer that the user brings: a SentencePiece model or a `tokenizer.json`."""

    def load(self, source: str) -> Codec:
        return load_codec(self.locate(source).path.read_bytes(), source)

    def configured_tokens(self, source: str) -> NamedTokens:
        """Those that a `tokenizer_config.json` beside the tokenizer names. On the hub, a missing one raises."""
        if source.startswith("hf://"):
            path = self.locate(f"{source.rpartition('/')[0]}/{CONFIG_FILE}").path
        elif not (path := self.locate(source).path.with_name(CONFIG_FILE)).exists():
            return NamedTokens()
        return _read_config(path)


def _read_config(path: Path) -> NamedTokens:
    try:
        config = json.loads(path.read_bytes())
        # A token is its text, or an object with that as its `content`.
        tokens = [config.get(key) for key in ("eos_token", "bos_token")]
        return NamedTokens(*(each if isinstance(each, str | None) else str(each["content"]) for each in tokens))
    except (OSError, ValueError, AttributeError, KeyError, TypeError, RecursionError) as error:
        raise ResourceError(f"{path} cannot be read as a tokenizer's configuration: {error!r}.") from None
