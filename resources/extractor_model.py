"""The learned extractor's weights, and their file."""

from pathlib import Path

from resources.model_file import DOWNLOADS, locate

Extractor = Path


def load_extractor(source: str, cache_folder: str = DOWNLOADS) -> Extractor:
    return locate(source, cache_folder).path
