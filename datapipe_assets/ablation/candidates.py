"""Takes each recipe as far as its mixture, and copies its tokens to a local folder. No dataset is packed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
from datapipe_assets.assets.grouped import grouped
from datapipe_assets.assets.mixture import mixture, mixture_quotas
from datapipe_assets.assets.mixture_quantiles import mixture_scores
from datapipe_assets.assets.special_tokens import special_tokens
from datapipe_assets.assets.tokenized import tokenized
from datapipe_assets.assets.tokenizer import tokenizer
from datapipe_assets.commit.chunks import chunks_of
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.maintenance.mending import forget_errors
from datapipe_assets.partitions.partition import Partition
from datapipe_assets.recipe.loading import find_recipe, load_recipe
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.tokenizer_model import load_codec
from datapipe_assets.runner.build import Builder
from datapipe_assets.runner.tasks import Goal, next_tasks
from datapipe_assets.stages.mix.draws import redraw, uniform
from datapipe_assets.stages.mix.realised import phase_of
from datapipe_assets.stages.tokenize.encode import Encoder

Diet = list[dict[str, float]]
"""For each phase, each group's part of all the training tokens."""


@dataclass(frozen=True)
class Pools:
    """A random part of each group's training tokens, repeats included, and the tokenizer that made them."""

    tokens: dict[str, np.ndarray]
    encoder: Encoder
    vocab_size: int
    dtype: np.dtype
    end_token_id: int
    begin_token_id: int | None


def load_candidates(names: Sequence[str], own: Recipe, say: Callable[[str], None]) -> dict[str, Recipe]:
    """A recipe with only a tokenizer, mixture or dataset gets the home's filters. Any other counts whole."""
    stems, found = [Path(name).stem for name in names], {}
    for label, name in zip(stems if len(set(stems)) == len(stems) else names, names, strict=True):
        given = load_recipe(find_recipe(name))
        tables = given.model_fields_set - {"sources", "automation"}
        if tables and tables <= {"tokenizer", "mixture", "dataset"}:
            found[label] = own.model_copy(update={key: getattr(given, key) for key in {*tables, "mixture"}})
        else:
            found[label] = given if "tokenizer" in tables else given.model_copy(update={"tokenizer": own.tokenizer})
        if any(source not in own.sources for source in given.sources):
            say(f"The sources that {name} lists are not read. Every recipe is tried on the crawls of the home.")
    return found


def bring_up_to_date(builder: Builder) -> Plan:
    """The home's own recipe goes first, so that no other one trains the home's tokenizer or carries out a takedown."""
    builder.corpus.view().require(cross_crawl_deduplicated)
    outcome, plan = builder.build(goal := Goal(mixture_scores.name)), builder.corpus.plan()
    if next(next_tasks(plan, goal), None):
        outcome.raise_problems()
    plan.require(mixture_scores)
    return plan


def try_out(builder: Builder, name: str, recipe: Recipe) -> Plan:
    # A recipe that keeps more text must not make the home's tokenizer count as outgrown.
    pinned = recipe.tokenizer.model_copy(update={"retrain": False})
    trial = builder.corpus.under(recipe.model_copy(update={"tokenizer": pinned}))
    try:
        builder.launcher.load_models(trial)
        forget_errors(trial.plan())
        outcome, plan = builder.try_out(trial, Goal(mixture.name)), trial.plan()
        if plan.commits(mixture, Partition()) is None or plan.held.keys() - builder.corpus.plan().held.keys():
            outcome.raise_problems()
        plan.require(mixture)
    except DatapipeError as error:
        raise DatapipeError(f"{name}: {error}") from None
    return plan


def training_tokens(plan: Plan) -> dict[str, int]:
    """By group, in the order of the phases."""
    return {each.group: each.tokens for each in plan.summary(mixture_quotas).groups if each.tokens}


def diet_of(tokens: dict[str, int]) -> Diet:
    phases: dict[str, dict[str, float]] = {}
    for group, count in tokens.items():
        phases.setdefault(phase_of(group), {})[group] = count / sum(tokens.values())
    return list(phases.values())


def read_pools(plan: Plan, most_tokens: int, held_out: frozenset[str], folder: Path) -> Pools:
    (manifest,), model, special = plan.require(tokenizer), plan.summary(tokenizer), plan.summary(special_tokens)
    rates = {group: most_tokens / count for group, count in training_tokens(plan).items()}
    paths, excluded = (
        {group: folder / str(n) for n, group in enumerate(rates)},
        pl.Series(list(held_out), dtype=pl.String),
    )
    folder.mkdir()
    for chunk in chunks_of(plan.files, {stage: plan.require(stage) for stage in (tokenized, grouped, mixture)}):
        if not chunk.alive:
            continue
        rows = chunk.read(["split", "mixture.groups", "grouped.draw"]).with_row_index("place")
        copies = rows.filter(~pl.col("id").is_in(excluded.implode()), split="train").explode("groups")
        draws = uniform(redraw(copies["draw"].to_numpy(), np.arange(copies.height)))
        drawn = copies.filter(draws < copies["groups"].replace_strict(rates, return_dtype=pl.Float64).to_numpy())
        if drawn.height:
            tokens = chunk.read(["tokenized.tokens"])["tokens"]
            for (group,), own in drawn.partition_by("groups", as_dict=True).items():
                with paths[group].open("ab") as file:
                    file.writelines(tokens[place] for place in own["place"])
    codec, dtype = load_codec(plan.files.read_bytes(manifest.files["model"])), np.dtype(model.dtype)
    return Pools(
        tokens={group: np.memmap(path, dtype, "r") for group, path in paths.items() if path.exists()},
        encoder=Encoder(codec, special.end, special.begin),
        vocab_size=model.vocab_size,
        dtype=dtype,
        end_token_id=special.end.id,
        begin_token_id=special.begin.id if special.begin else None,
    )
