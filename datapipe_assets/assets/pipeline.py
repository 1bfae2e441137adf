"""The stages, in order."""

from importlib import import_module

from datapipe_assets.commit.stage import Stage

_NAMES = """crawl_manifest extracted language_tagged rule_filtered quality_scored signatures duplicate_pairs
duplicate_clusters quality_cutoff deduplicated scrubbed tokenizer tokenized cross_crawl_duplicates cross_crawl_clusters mixture shuffled
packed_shards packed_dataset dataset_report"""

PIPELINE: list[Stage] = []
for name in _NAMES.split():
    try:
        PIPELINE.append(getattr(import_module(f"datapipe_assets.assets.{name}"), name))
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("datapipe_assets.assets."):
            raise
