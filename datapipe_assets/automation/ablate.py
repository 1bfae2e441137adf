"""The Dagster job that ranks mixtures."""

from base64 import b64encode
from typing import Literal

import dagster as dg
from pydantic import Field

from datapipe_assets.automation.ablation import ablate
from datapipe_assets.errors import DatapipeError
from datapipe_assets.graph.planning import plan_from
from datapipe_assets.stages.ablate.ranking import plot
from datapipe_assets.stages.ablate.sizes import size_of


class AblationConfig(dg.Config):
    recipes: list[str] = Field(description="Absolute paths of recipes, or names of presets.")
    size: Literal["tiny", "small", "medium"] = "tiny"
    steps: int | None = Field(None, gt=0, description="Training steps; if unset, those of the size.")


@dg.op(required_resource_keys={"home", "object_store"}, out=dg.Out(dg.Nothing))
def rank_mixtures(context: dg.OpExecutionContext, config: AblationConfig) -> None:
    """Trains a small Transformer on each recipe's mixture, and ranks them by validation perplexity."""
    size = size_of(config.size, config.steps)
    try:
        found = ablate(plan_from(context.resources), config.recipes, size, context.log.info)
    except DatapipeError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    records = [
        dg.TableRecord({"source": source, "rank": place, "mixture": name, "perplexity": round(perplexity, 1)})
        for source, ranked in found.ranking.items()
        for place, (name, perplexity) in enumerate(ranked.items(), 1)
    ]
    image = f"![ranking](data:image/svg+xml;base64,{b64encode(plot(found.ranking).encode()).decode()})"
    metadata = {"ranking": dg.MetadataValue.table(records), "plot": dg.MetadataValue.md(image), "file": found.plot}
    context.add_output_metadata(metadata)


@dg.job(name="ablate", description="Ranks candidate mixtures. It needs the corpus tokenized and deduplicated.")
def ablate_job() -> None:
    rank_mixtures()
