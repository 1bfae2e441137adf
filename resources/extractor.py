from datapipe_assets.resources.extractor_model import Extractor, load_extractor
from datapipe_assets.resources.model import ModelResource


class ExtractorModel(ModelResource):
    """The model with which the `fast` engine tells a page's main text from the rest."""

    def load(self, source: str) -> Extractor:
        return load_extractor(source, self.cache_folder)
