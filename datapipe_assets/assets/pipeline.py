"""The stages, in order."""

from importlib import import_module
from importlib.util import find_spec

from datapipe_assets.commit.stage import Stage

_NAMES = """crawl_manifest extracted language_tagged rule_filtered quality_scored signatures duplicate_pairs
duplicate_clusters deduplicated scrubbed tokenizer tokenized cross_crawl_duplicates cross_crawl_clusters mixture
packed_shards packed_dataset dataset_report"""

PIPELINE: list[Stage] = [
    getattr(import_module(f"datapipe_assets.assets.{name}"), name)
    for name in _NAMES.split()
    if find_spec(f"datapipe_assets.assets.{name}")
]
