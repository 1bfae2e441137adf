"""The stages, in order. Consecutive stages of one grain share a run."""

from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.assets.cross_crawl_clusters import cross_crawl_clusters
from datapipe_assets.assets.cross_crawl_duplicates import cross_crawl_duplicates
from datapipe_assets.assets.dataset_report import dataset_report
from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.duplicate_clusters import duplicate_clusters
from datapipe_assets.assets.duplicate_pairs import duplicate_pairs
from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.mixture import mixture
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.quality_cutoff import quality_cutoff
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.tokenized import tokenized
from datapipe_assets.assets.tokenizer import tokenizer

PIPELINE = [
    crawl_manifest,
    extracted,
    language_tagged,
    rule_filtered,
    quality_scored,
    signatures,
    duplicate_pairs,
    crawl_drift,
    quality_cutoff,
    duplicate_clusters,
    deduplicated,
    scrubbed,
    tokenizer,
    tokenized,
    cross_crawl_duplicates,
    cross_crawl_clusters,
    mixture,
    shuffled,
    packed_shards,
    packed_dataset,
    dataset_report,
]
