"""The last look at a document's text: personal details out, toxicity scored, benchmark text found."""

from datapipe_assets.stages.scrub.pii.fields import redact_json, redact_urls
from datapipe_assets.stages.scrub.pii.redaction import redact

__all__ = ["redact", "redact_json", "redact_urls"]
