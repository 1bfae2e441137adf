from dagster import ConfigurableResource

from datapipe_assets.resources.model_file import DOWNLOADS, ModelFile, locate


class ModelResource(ConfigurableResource):
    """What every model resource shares. A subclass overrides `load`."""

    cache_folder: str = DOWNLOADS

    def locate(self, source: str) -> ModelFile:
        return locate(source, self.cache_folder)

    def load(self, source: str) -> object:
        """The model, ready for use and kept for the process's life. Raises ResourceError if it is corrupt."""
        return self.locate(source)
