"""The built-in filters, in their order. A recipe's own steps run among or after them."""

from datapipe_assets.assets.extracted import extracted
from datapipe_assets.assets.language_tagged import language_tagged
from datapipe_assets.assets.quality_scored import quality_scored
from datapipe_assets.assets.rule_filtered import rule_filtered
from datapipe_assets.assets.support.checks import crawl_checks

FILTERS = [
    extracted,
    language_tagged,
    rule_filtered,
    quality_scored,
]

filters_checked = crawl_checks(
    "filters_checked", "The filters' rates over the whole crawl, held against their bounds.", FILTERS
)
