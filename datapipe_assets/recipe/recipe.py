"""The whole recipe, put together from each stage's tables."""

from pydantic import NonNegativeInt

from datapipe_assets.recipe.automation import Automation
from datapipe_assets.recipe.dataset import DatasetGates, DatasetRecipe
from datapipe_assets.recipe.dedup import DedupGates, DedupRecipe
from datapipe_assets.recipe.extraction import ExtractionGates, ExtractionRecipe
from datapipe_assets.recipe.language import LanguageGates, LanguageRecipe
from datapipe_assets.recipe.quality import QualityGates, QualityRecipe
from datapipe_assets.recipe.rules import RulesGates, RulesRecipe
from datapipe_assets.recipe.safety import SafetyGates, SafetyRecipe
from datapipe_assets.recipe.slurm import Slurm
from datapipe_assets.recipe.sources import Input, SourcesGates, SourcesRecipe
from datapipe_assets.recipe.steps import StepEntry


class Gates(
    DatasetGates, SafetyGates, DedupGates, QualityGates, RulesGates, LanguageGates, ExtractionGates, SourcesGates
):
    """The bounds of the asset checks."""

    enabled: bool = True
    """False turns off every gate that judges a rate. Gates on invariants, such as counts adding up, always hold."""
    min_documents: NonNegativeInt = 200
    """A rate is judged only on at least this many documents, so that a small trial trips no gate."""


# Pydantic lists inherited fields from the last base to the first, so this gives the pipeline's order.
class Recipe(
    DatasetRecipe,
    SafetyRecipe,
    DedupRecipe,
    QualityRecipe,
    RulesRecipe,
    LanguageRecipe,
    ExtractionRecipe,
    SourcesRecipe,
):
    steps: tuple[StepEntry, ...] = ()
    gates: Gates = Gates()
    automation: Automation = Automation()
    slurm: Slurm = Slurm()

    @property
    def reading(self) -> Input:
        """`[input]` without the keys that only say which files to read, and from where."""
        return Input(**self.input.model_dump(exclude={"exclude", "common_crawl"}))

    @property
    def benchmark_files(self) -> list[str]:
        return [benchmark.path for benchmark in self.decontamination.benchmarks]
