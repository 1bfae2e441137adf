"""The models behind the quality scores."""

from datapipe_assets.resources.fasttext_model import FastText, load_fasttext
from datapipe_assets.resources.linear_model import LinearModel, load_linear
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.ngram_model import KenLm, NgramTable, load_ngrams
from datapipe_assets.resources.transformer_model import Transformer, load_transformer, locate_transformer


class QualityClassifier(ModelResource):
    """The fastText model that tells encyclopedias, books and textbooks from random web text."""

    def load(self, source: str) -> FastText:
        return load_fasttext(self.locate(source))


class PerplexityModel(ModelResource):
    """An n-gram language model: our own format, KenLM's or ARPA."""

    def load(self, source: str) -> NgramTable | KenLm:
        return load_ngrams(self.locate(source))


class EducationalModel(ModelResource):
    """The model of educational value, from 0 to 5."""

    def load(self, source: str) -> LinearModel:
        return load_linear(self.locate(source), "educational")


class SpamModel(ModelResource):
    """The model of machine-made filler and keyword stuffing."""

    def load(self, source: str) -> LinearModel:
        return load_linear(self.locate(source), "spam")


class TransformerModel(ModelResource):
    """A Hugging Face sequence classifier or reward model."""

    def locate(self, source: str) -> ModelFile:
        return locate_transformer(source)

    def load(self, source: str) -> Transformer:
        return load_transformer(self.locate(source))
