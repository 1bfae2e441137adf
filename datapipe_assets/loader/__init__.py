"""Reads a packed dataset for training. It needs only numpy; `datapipe_assets.loader.pytorch` needs torch too."""

from datapipe_assets.loader.documents import Document, PackedDataset
from datapipe_assets.loader.order import Schedule, Shuffle
from datapipe_assets.loader.samples import Samples

__all__ = ["Document", "PackedDataset", "Samples", "Schedule", "Shuffle"]
