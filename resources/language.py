from datapipe_assets.resources.fasttext_model import FastText, load_fasttext
from datapipe_assets.resources.model import ModelResource


class LanguageModel(ModelResource):
    """The fastText model that names a text's language."""

    def load(self, source: str) -> FastText:
        return load_fasttext(self.locate(source))
