"""Compares recipes at equal tokens."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from datapipe_assets.ablation import candidates
from datapipe_assets.ablation.candidates import Diet, Pools
from datapipe_assets.ablation.results import Comparison, by_target, within_spread
from datapipe_assets.ablation.runs import Bench, require_torch
from datapipe_assets.ablation.sizes import Size
from datapipe_assets.ablation.targets import Targets, hold_out, read_targets
from datapipe_assets.commit.plan import Plan
from datapipe_assets.errors import DatapipeError
from datapipe_assets.runner.build import Builder

_LEAST_POOLED_TOKENS = 20_000_000
"""A large group is read in part, but with enough that a few books do not make up all of it."""


@dataclass(frozen=True)
class Experiment:
    size: Size
    seeds: int = 3
    targets: Sequence[str] = ()
    """Files. Without any, documents of each source are held out."""
    threads: int = 1

    def prepare(self, builder: Builder) -> Targets:
        require_torch()
        named = read_targets(self.targets) if self.targets else None
        plan = candidates.bring_up_to_date(builder)
        return named or hold_out(plan)

    def pools(self, name: str, plan: Plan, targets: Targets, folder: Path) -> Pools:
        most = max(2 * self.size.tokens, _LEAST_POOLED_TOKENS)
        pools = candidates.read_pools(plan, most, targets.held_out, folder)
        if (tokens := sum(map(len, pools.tokens.values()))) < 2 * self.size.batch * self.size.context:
            raise DatapipeError(f"{name} gives {tokens:,} tokens, too few to train on.")
        return pools


class Entrant(NamedTuple):
    pools: Pools
    diet: Diet
    dataset_tokens: int


def compare(building: AbstractContextManager[Builder], recipes: Sequence[str], experiment: Experiment) -> Comparison:
    """The home is held only until the tokens are copied, not while the models train."""
    if len(set(recipes)) < 2:
        raise DatapipeError("Name at least two different recipes or presets to compare.")
    with tempfile.TemporaryDirectory(prefix="datapipe-") as folder:
        with building as builder:
            given = candidates.load_candidates(recipes, builder.corpus.recipe, builder.say)
            targets, entrants = experiment.prepare(builder), {}
            for number, (name, recipe) in enumerate(given.items()):
                builder.say(f"Making the corpus of {name}.")
                plan = candidates.try_out(builder, name, recipe)
                pools, tokens = (
                    experiment.pools(name, plan, targets, Path(folder, str(number))),
                    candidates.training_tokens(plan),
                )
                entrants[name] = Entrant(pools, candidates.diet_of(tokens), sum(tokens.values()))
        bench = Bench.set_up(experiment.size, targets, experiment.threads)
        return contest(bench, entrants, range(experiment.seeds), builder.say).saved(builder.corpus.store)


def contest(bench: Bench, entrants: Mapping[str, Entrant], seeds: range, say: Callable[[str], None]) -> Comparison:
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in entrants}
    for number, (name, seed) in enumerate(product(entrants, seeds), 1):
        say(f"{number}/{len(entrants) * len(seeds)} Training on {name}: {bench.size.tokens:,} tokens, seed {seed}.")
        runs[name].append(bench.run(entrants[name].pools, entrants[name].diet, seed))
    tables = by_target(runs, bench.targets.overall)
    return Comparison(
        ranking={target: {name: fmean(values) for name, values in table.items()} for target, table in tables.items()},
        seeds=tables,
        within_spread={target: within_spread(table) for target, table in tables.items()},
        trained_tokens=bench.size.tokens,
        dataset_tokens={name: entrant.dataset_tokens for name, entrant in entrants.items()},
        parameters=bench.size.parameters,
        hardware=str(bench.hardware),
        unjudged=list(bench.targets.unjudged),
    )
