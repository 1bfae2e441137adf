from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.tokenizer_model import Codec, load_codec


class TokenizerModel(ModelResource):
    """A tokenizer that the user brings: a SentencePiece model or a `tokenizer.json`."""

    def load(self, source: str) -> Codec:
        return load_codec(self.locate(source).path.read_bytes(), source)
