"""What the dataset's card says. It is meant to be published, so it quotes no document."""

from dataclasses import dataclass
from typing import Any

import tomli_w

from datapipe_assets.assets.crawl_manifest import crawl_manifest
from datapipe_assets.assets.packed_dataset import packed_dataset
from datapipe_assets.assets.packed_shards import packed_shards
from datapipe_assets.assets.scrubbed import scrubbed
from datapipe_assets.commit.plan import Plan
from datapipe_assets.insight.dataset import Version
from datapipe_assets.insight.status import Status
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.input_files import shown

Rows = list[dict[str, Any]]
"""A table, each of whose keys is a column's heading."""


@dataclass(frozen=True)
class CardFacts:
    description: dict[str, Any]
    """The dataset's `dataset.json`."""
    tokens: int
    recipe_toml: str
    funnel: Rows
    languages: Rows
    mixture: Rows
    sources: Rows
    excluded: Rows
    models: Rows
    files: Rows


def published_recipe(recipe: Recipe) -> str:
    """Without what bears only on where the input lay and how the work was started."""
    left_out = {"automation": True, "slurm": True, "sources": True, "steps": {"__all__": {"relative_to"}}}
    return tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True, exclude=left_out))  # type: ignore[arg-type]


def gather_card_facts(plan: Plan, version: Version, status: Status) -> CardFacts:
    models = {
        name: sha256
        for stage in plan.pipeline.stages[:-1]
        for each in plan.manifests(stage)[:1]
        for name, sha256 in each.models.items()
    }
    files = {
        name: file
        for stage in (packed_shards, packed_dataset)
        for each in plan.manifests(stage)
        for name, file in each.files.items()
    }
    return CardFacts(
        description=version.description,
        tokens=sum(status.tokens.values()),
        recipe_toml=published_recipe(plan.recipe),
        funnel=[
            {
                "stage": each.name,
                **({"held back": each.waiting} if status.pending else {}),
                "in": each.rows_in,
                "kept": each.kept,
                "dropped": each.rows_in - each.kept,
            }
            for each in status.stages
            if each.rows_in or each.waiting
        ],
        languages=[{"language": name, "kept": count} for name, count in status.languages.items()],
        mixture=version.description["groups"],
        sources=[
            {
                "crawl": crawl.name,
                "kind": crawl.kind,
                "from": shown(plan.register[crawl.name].location),
                "state": crawl.state,
                "records": crawl.records,
                "after_filters": plan.summary(scrubbed, crawl.name).kept,
            }
            for crawl in status.crawls
        ],
        excluded=[
            {"crawl": name, "file": file}
            for name in plan.members
            for file in plan.summary(crawl_manifest, name).excluded
        ],
        models=[{"model": shown(name), "sha256": sha256} for name, sha256 in models.items()],
        files=[{"file": name, "bytes": file.size, "sha256": file.sha256} for name, file in sorted(files.items())],
    )
