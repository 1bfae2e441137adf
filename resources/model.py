import re

from pydantic import BaseModel

from datapipe_assets.resources.model_file import DOWNLOADS, ModelFile, locate


class ModelResource(BaseModel):
    """What every model resource shares. A subclass overrides `load`."""

    cache_folder: str = DOWNLOADS

    @classmethod
    def key(cls) -> str:
        """Its name among the resources: `language_model` for LanguageModel."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    def locate(self, source: str) -> ModelFile:
        return locate(source, self.cache_folder)

    def load(self, source: str) -> object:
        """The model, ready for use and kept for the process's life. Raises ResourceError if it is corrupt."""
        return self.locate(source)
