"""The Dagster job that compares recipes."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import dagster as dg
from pydantic import Field

from datapipe_assets.ablation.comparison import Experiment, compare
from datapipe_assets.ablation.sizes import size_of
from datapipe_assets.corpus import Corpus
from datapipe_assets.graph.runs import Worker
from datapipe_assets.runner.build import Builder
from datapipe_assets.runner.lease import exclusive
from datapipe_assets.runner.tasks import Result, Task, execute


class AblationConfig(dg.Config):
    recipes: list[str] = Field(description="Absolute paths of recipes, or names of presets.")
    targets: list[str] = Field([], description="Absolute paths of texts to judge by; if none, held-out documents.")
    size: Literal["tiny", "small", "medium", "large"] = "tiny"
    steps: int | None = Field(None, gt=0, description="Training steps; if unset, those of the size.")
    seeds: int = Field(3, gt=0, description="Runs for each recipe.")


class _InThisRun:
    """The `advance` sensor knows only the recipe in force, so it cannot launch another one's tasks."""

    def load_models(self, corpus: Corpus) -> None:
        corpus.load_models()

    def run(self, corpus: Corpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        return ((task, execute(corpus, task)) for task in tasks)


@contextmanager
def _building(corpus: Corpus, say: Callable[[str], None]) -> Iterator[Builder]:
    with exclusive(corpus, say):
        yield Builder(corpus, _InThisRun(), say)


@dg.op(out=dg.Out(dg.Nothing))
def rank_mixtures(context: dg.OpExecutionContext, config: AblationConfig, corpus: dg.ResourceParam[Corpus]) -> None:
    """Trains small Transformers on each recipe's corpus, and ranks the recipes by bits per byte."""
    experiment = Experiment(size_of(config.size, config.steps), config.seeds, config.targets)
    with Worker(context, corpus).explaining_errors():
        found = compare(_building(corpus, context.log.info), config.recipes, experiment)
    records = [
        dg.TableRecord(
            {"target": target, "recipe": name, "bits per byte": found.cell(target, name), "best": found.verdict(target)}
        )
        for target, ranked in found.ranking.items()
        for name in ranked
    ]
    image = f"![ranking](data:image/svg+xml;base64,{b64encode(found.svg().encode()).decode()})"
    metadata = {"ranking": dg.MetadataValue.table(records), "plot": dg.MetadataValue.md(image), "file": found.plot}
    context.add_output_metadata(metadata)


@dg.job
def ablate() -> None:
    """Compares recipes by the small models that they train. It needs a finished corpus, and packs no dataset."""
    rank_mixtures()
