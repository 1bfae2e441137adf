import argparse
import json
import os

from datapipe_assets.cli.options import add_home, add_workers, open_plan, positive
from datapipe_assets.stages.ablate.sizes import SIZES, size_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipes", nargs="+", metavar="RECIPE", help="a file or preset whose [mixture] is a candidate")
    parser.add_argument("--size", type=str.lower, choices=SIZES, default="tiny", help="of the model (tiny)")
    parser.add_argument("--steps", type=positive, metavar="N", help="training steps (those of the size)")
    parser.add_argument("--json", action="store_true", help="write one JSON object")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.ablation import ablate
    from datapipe_assets.cli.printing import print_table, say
    from datapipe_assets.stages.ablate.ranking import OVERALL

    # Read when torch is imported.
    os.environ["OMP_NUM_THREADS"] = str(args.workers)
    found = ablate(open_plan(args), args.recipes, size_of(args.size, args.steps), say)
    if args.json:
        print(json.dumps(found._asdict(), indent=2, ensure_ascii=False))
        return
    names = list(found.ranking[OVERALL])
    rows = [
        [source, *(f"{ranked[name]:,.1f} ({list(ranked).index(name) + 1})" for name in names)]
        for source, ranked in found.ranking.items()
    ]
    print_table("Validation perplexity (rank)", ["source", *names], rows)
    if found.unjudged:
        say(f"Not judged, because no document of theirs is held out: {', '.join(found.unjudged)}.")
    print(f"Plot: {found.plot}")
