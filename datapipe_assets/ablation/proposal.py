"""Proposes weights for a recipe's groups, writes them out as a recipe, and tries them against the recipe's own."""

import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import fmean

import numpy as np
import tomli_w

from datapipe_assets.ablation import candidates
from datapipe_assets.ablation.comparison import Entrant, Experiment, contest
from datapipe_assets.ablation.regression import Choices, best_weights
from datapipe_assets.ablation.results import Comparison
from datapipe_assets.ablation.runs import Bench
from datapipe_assets.assets.grouped import grouped
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.mixture import Group, Mixture
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.runner.build import Builder
from datapipe_assets.stages.mix.groups import OTHER, Grouping

LEAST_RUNS = 8
_MARGIN = 0.999
"""Keeps weights within their bounds when they are rounded."""


class Proposal(Comparison):
    """The comparison is of the proposal with the recipe as it was given, on seeds that the regression did not see."""

    recipe: str
    weights: dict[str, float]
    runs: int
    correlation: float
    """Spearman's, between the runs' losses and what the regression predicts for them from the other runs."""


def propose(
    building: AbstractContextManager[Builder], recipe_name: str, experiment: Experiment, runs: int, output: Path
) -> Proposal:
    if runs < LEAST_RUNS:
        raise DatapipeError(f"A regression needs at least {LEAST_RUNS} runs.")
    if output.exists() or not output.absolute().parent.is_dir():
        raise DatapipeError(f"The proposal cannot be written to {output}: name a new file in a folder that exists.")
    with tempfile.TemporaryDirectory(prefix="datapipe-") as folder:
        with building as builder:
            ((name, recipe),) = candidates.load_candidates([recipe_name], builder.corpus.recipe, builder.say).items()
            if recipe.mixture.phases:
                raise DatapipeError(
                    f"{name} has phases. Put one phase's groups in a recipe of their own to weigh them."
                )
            targets = experiment.prepare(builder)
            given = candidates.training_tokens(candidates.try_out(builder, name, recipe))
            plan = candidates.try_out(builder, name, _each_group_once(recipe))
            pools, budget = experiment.pools(name, plan, targets, Path(folder, "pools")), sum(given.values())
            names = [group for group in given if group in pools.tokens]  # What the recipe leaves out stays out.
            choices = _choices(plan, names, budget, recipe.mixture)
        tried = choices.draw(100 * runs, np.random.default_rng(0))[:runs]
        if len(names) < 2 or len(tried) < runs or choices.most.sum() < 1.01:
            raise DatapipeError(
                f"{name} leaves nothing to choose. It needs two groups with documents, and a `token_budget` that "
                "`max_epochs` and `max_synthetic_share` let them meet in more than one way."
            )
        bench, losses = Bench.set_up(experiment.size, targets, experiment.threads), []
        for number, weights in enumerate(tried, 1):
            builder.say(f"{number}/{runs} Training on a random mixture.")
            losses.append(fmean(bench.run(pools, [dict(zip(names, weights, strict=True))], seed=0).values()))
        best, correlation = best_weights(choices, tried, np.array(losses))
        proposed = {group: float(f"{weight:.4g}") for group, weight in zip(names, best, strict=True)}
        output.write_text(_recipe_file(recipe, proposed, budget), encoding="utf-8")
        diets = {"as given": candidates.diet_of(given), "proposed": [proposed]}
        entrants = {label: Entrant(pools, diet, budget) for label, diet in diets.items()}
        found = contest(bench, entrants, range(1, experiment.seeds + 1), builder.say)
    proposal = Proposal(**dict(found), recipe=str(output), weights=proposed, runs=runs, correlation=correlation)
    return proposal.saved(builder.corpus.store)


def _each_group_once(recipe: Recipe) -> Recipe:
    groups = tuple(_with_weight(group, None) for group in recipe.mixture.groups)
    mixture = Mixture(groups=groups, max_epochs=recipe.mixture.max_epochs, max_synthetic_share=1)
    return recipe.model_copy(update={"mixture": mixture})


def _with_weight(group: Group, weight: float | None) -> Group:
    return Group.model_validate(group.model_dump(exclude_unset=True, exclude={"epochs"}) | {"weight": weight})


def _free_name(mixture: Mixture) -> str:
    name = "other"
    while name in {group.name for group in mixture.groups}:
        name += "_"
    return name


def _choices(plan: Plan, names: list[str], budget: int, mixture: Mixture) -> Choices:
    grouping, stock = Grouping(plan.recipe.mixture.curriculum[0]), plan.summary(grouped).stock()
    curve, numbers = grouping.epochs_of_band[stock.band], [grouping.names.index(name) for name in names]

    def by_group(tokens: np.ndarray) -> np.ndarray:
        return np.bincount(grouping.group_of_band[stock.band], tokens, len(grouping.names))[numbers]

    sizes = by_group(stock.tokens * curve)
    most = _MARGIN * mixture.max_epochs * by_group(stock.tokens * (curve > 0)) / budget
    synthetic = by_group(stock.tokens * curve * stock.is_synthetic) / sizes
    return Choices(sizes, most, synthetic, _MARGIN * mixture.max_synthetic_share)


def _recipe_file(recipe: Recipe, weights: dict[str, float], budget: int) -> str:
    groups = []
    for group in Grouping(recipe.mixture.curriculum[0]).groups:
        weight = weights.get(group.name, 0)
        if group.name == OTHER:
            groups += [Group(name=_free_name(recipe.mixture), weight=weight)] if weight else []
        elif weight or recipe.mixture.groups:  # A group without a weight still keeps its documents from later ones.
            groups.append(_with_weight(group, weight))
    limits = recipe.mixture.model_dump(include={"max_epochs", "max_synthetic_share"}, exclude_unset=True)
    whole = recipe.model_copy(update={"mixture": Mixture(groups=tuple(groups), token_budget=budget, **limits)})
    tables = whole.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    return f"# The weights were proposed by `datapipe ablate`.\n\n{tomli_w.dumps(tables)}"
