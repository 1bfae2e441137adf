"""All the stages in their order, as the jobs that make them."""

from datapipe_assets.assets import cross_crawl_clusters as across
from datapipe_assets.assets import duplicate_clusters as within
from datapipe_assets.assets.clusters_checked import clusters_checked
from datapipe_assets.assets.crawl_drift import crawl_drift
from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.cross_crawl_duplicates import cross_crawl_duplicates
from datapipe_assets.assets.deduplicated import deduplicated
from datapipe_assets.assets.duplicate_keys import duplicate_keys
from datapipe_assets.assets.duplicate_pairs import duplicate_pairs
from datapipe_assets.assets.filters import FILTERS, filters_checked
from datapipe_assets.assets.grouped import grouped
from datapipe_assets.assets.mixture import mixture, mixture_plan, mixture_queue, mixture_quotas
from datapipe_assets.assets.mixture_quantiles import mixture_quantiles, mixture_scores
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.quality_cutoff import quality_cutoff
from datapipe_assets.assets.recurring_passages import recurring_passages
from datapipe_assets.assets.scrubbed import safety_checked, scrubbed
from datapipe_assets.assets.shuffled import shuffled
from datapipe_assets.assets.signatures import signatures
from datapipe_assets.assets.special_tokens import special_tokens
from datapipe_assets.assets.tokenized import tokenized, tokens_checked
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.pipeline import Job, Pipeline
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.report.dataset_report import dataset_report
from datapipe_assets.steps.loading import with_steps


def build_pipeline(recipe: Recipe) -> Pipeline:
    jobs = [
        Job("list_input_files", [crawl_manifest]),
        Job("extract_and_filter", [*with_steps(FILTERS, recipe.steps), signatures, duplicate_keys]),
        Job("check_filters", [filters_checked, crawl_drift, quality_cutoff]),
        Job("find_duplicate_pairs", [duplicate_pairs]),
        Job("connect_duplicates", [within.duplicate_components]),
        Job("send_duplicate_candidates", [within.duplicate_candidates]),
        Job("verify_duplicates", [within.duplicate_clusters]),
        Job("check_clusters", [clusters_checked]),
        Job("find_recurring_passages", [recurring_passages]),
        Job("deduplicate_and_scrub", [deduplicated, scrubbed]),
        Job("check_safety", [safety_checked]),
        Job("train_tokenizer", [tokenizer, special_tokens]),
        Job("tokenize", [tokenized]),
        Job("check_tokens", [tokens_checked]),
        Job("find_cross_crawl_pairs", [cross_crawl_duplicates]),
        Job("connect_across_crawls", [across.cross_crawl_components]),
        Job("send_cross_crawl_candidates", [across.cross_crawl_candidates]),
        Job("verify_across_crawls", [across.cross_crawl_clusters]),
        Job("check_across_crawls", [across.cross_crawl_checked]),
        Job("deduplicate_across_crawls", [cross_crawl_deduplicated, mixture_scores]),
        Job("find_quantiles", [mixture_quantiles]),
        Job("group_documents", [grouped]),
        Job("plan_mixture", [mixture_plan]),
        Job("queue_for_mixture", [mixture_queue]),
        Job("set_mixture_quotas", [mixture_quotas]),
        Job("mix_and_shuffle", [mixture, shuffled]),
        Job("pack_shards", [packed_shards]),
        Job("finish_dataset", [packed_dataset, dataset_report]),
    ]
    return Pipeline(jobs, recipe)
