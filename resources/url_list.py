from datapipe_assets.resources.model import ModelResource
from datapipe_assets.resources.model_file import ModelFile, locate


class UrlListFile(ModelResource):
    """A file of domains and URLs to block or to allow."""

    def locate(self, source: str) -> ModelFile:
        return locate(source, self.cache_folder, what="The list")
