"""A few of a partition's documents, redacted, for people to look at."""

from typing import Any

from datapipe_assets.commit.manifest import Manifest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.commit.stage import Stage


def samples_of(plan: Plan, stage: Stage, manifest: Manifest) -> list[dict[str, Any]]:
    return []
