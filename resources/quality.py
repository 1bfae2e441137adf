"""The models behind the quality scores."""

from typing import Any

from datapipe_assets.resources.content_model import ContentModel, load_content_model
from datapipe_assets.resources.fasttext_model import FastText, load_fasttext
from datapipe_assets.resources.linear_model import LinearModel, load_linear
from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import ModelFile
from datapipe_assets.resources.ngram_model import KenLm, NgramTable, load_ngrams, load_sentencepiece
from datapipe_assets.resources.transformer_model import Transformer, load_transformer, locate_transformer


class ContentScorer(ModelResource):
    """The model of substance, educational value, spam, adult content, topic and format."""

    def load(self, source: str) -> ContentModel:
        return load_content_model(self.locate(source))


class QualityClassifier(ModelResource):
    """A fastText model that tells good text from the rest."""

    def load(self, source: str) -> FastText:
        return load_fasttext(self.locate(source))


class Labeller(ModelResource):
    """A fastText model of topics or of formats."""

    def load(self, source: str) -> FastText:
        return load_fasttext(self.locate(source))


class PerplexityModel(ModelResource):
    """An n-gram language model: our own format, KenLM's or ARPA."""

    def load(self, source: str) -> NgramTable | KenLm:
        return load_ngrams(self.locate(source))


class PerplexityTokenizer(ModelResource):
    """The SentencePiece model whose pieces a KenLM model counts."""

    def load(self, source: str) -> Any:
        return load_sentencepiece(self.locate(source))


class EducationalModel(ModelResource):
    """A linear model of educational value, from 0 to 5."""

    def load(self, source: str) -> LinearModel:
        return load_linear(self.locate(source), "educational")


class SpamModel(ModelResource):
    """A linear model of machine-made filler and keyword stuffing."""

    def load(self, source: str) -> LinearModel:
        return load_linear(self.locate(source), "spam")


class TransformerModel(ModelResource):
    """A Hugging Face sequence classifier or reward model."""

    def locate(self, source: str) -> ModelFile:
        return locate_transformer(source)

    def load(self, source: str) -> Transformer:
        return load_transformer(self.locate(source))
