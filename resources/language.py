from functools import cache

from datapipe_assets.resources.fasttext_model import FastText, load_fasttext
from datapipe_assets.resources.language_weights import LanguageWeights, holds_language_weights, load_language_weights
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import ModelFile

LanguageIdentifier = LanguageWeights | FastText


@cache
def load_language_model(file: ModelFile) -> LanguageIdentifier:
    """The embedded language model or a copy of it, or else a fastText classifier."""
    return load_language_weights(file.path) if holds_language_weights(file.path) else load_fasttext(file)


class LanguageModel(ModelResource):
    """The model that names a text's language."""

    def load(self, source: str) -> LanguageIdentifier:
        return load_language_model(self.locate(source))
