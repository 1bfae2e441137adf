from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from datapipe_assets.ablation.sizes import SIZES, size_of
from datapipe_assets.cli.options import add_home, add_workers, open_home, positive
from datapipe_assets.errors import DatapipeError

if TYPE_CHECKING:
    from datapipe_assets.ablation.results import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipes", nargs="+", metavar="RECIPE", help="a file or preset; two or more, or one to weigh")
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="FILE",
        help="text to judge by: a text file, a table, or TABLE#FIELD,FIELD; repeat it (held-out documents)",
    )
    parser.add_argument("--size", type=str.lower, choices=SIZES, default="tiny", help="of the model (tiny)")
    parser.add_argument("--steps", type=positive, metavar="N", help="training steps (those of the size)")
    parser.add_argument("--seeds", type=positive, default=3, metavar="N", help="runs for each recipe (3)")
    parser.add_argument("--propose", type=Path, metavar="FILE", help="write the recipe there, with the best weights")
    parser.add_argument("--runs", type=positive, default=32, metavar="N", help="random mixtures for --propose (32)")
    parser.add_argument("--json", action="store_true", help="write one JSON object")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.ablation.comparison import Experiment, compare
    from datapipe_assets.ablation.proposal import Proposal, propose
    from datapipe_assets.cli.printing import plain, print_table
    from datapipe_assets.cli.running import builder_for
    from datapipe_assets.corpus import Corpus

    if args.propose and len(args.recipes) > 1:
        raise DatapipeError("--propose weighs the groups of one recipe, so name only one.")
    experiment = Experiment(size_of(args.size, args.steps), args.seeds, args.target, args.workers)
    building = builder_for(Corpus(open_home(args)), args, quiet=True)
    found: Comparison
    if args.propose:
        found = propose(building, args.recipes[0], experiment, args.runs, args.propose)
    else:
        found = compare(building, args.recipes, experiment)
    if args.json:
        print(found.model_dump_json(indent=2))
        return
    _print(found)
    if isinstance(found, Proposal):
        print_table("Proposed weights", ["group", "weight"], found.weights.items())
        doubt = ", which is too weak to trust: use more --runs or --steps" if found.correlation < 0.5 else ""
        print(f"The regression ranks runs that it has not seen at a correlation of {found.correlation:.2f}{doubt}.")
        print(plain(f"Recipe: {found.recipe}"))


def _print(found: Comparison) -> None:
    from datapipe_assets.cli.printing import plain, print_table

    names = list(next(iter(found.ranking.values())))
    rows = [[each, *(found.cell(each, name) for name in names), found.verdict(each)] for each in found.ranking]
    print_table("Bits per byte ± the seeds' standard deviation", ["target", *map(plain, names), "best"], rows)
    print(f"Each model has {found.parameters:,} parameters and saw {found.trained_tokens:,} tokens ({found.hardware}).")
    for name, tokens in found.dataset_tokens.items():
        repeated = (
            f", so it was read {found.trained_tokens / tokens:.1f} times" if tokens < found.trained_tokens else ""
        )
        print(plain(f"The dataset of {name} has {tokens:,} tokens{repeated}."))
    if found.unjudged:
        print(plain(f"Not judged, because no document of theirs is held out: {', '.join(found.unjudged)}."))
    print(f"Plot: {found.plot}")
