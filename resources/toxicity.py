from datapipe_assets.resources.linear_model import LinearModel, load_linear
from datapipe_assets.resources.model import ModelResource


class ToxicityModel(ModelResource):
    """The model that scores a passage for abuse."""

    def load(self, source: str) -> LinearModel:
        return load_linear(self.locate(source), "toxicity")


class SafetyList(ModelResource):
    """A file of sensitive words, or a benchmark, that documents are searched for."""
